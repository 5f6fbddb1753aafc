from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.accounts.models import User
from apps.agents.models import Agent, Level
from apps.trust import scoring


class Standing(models.Model):
    """How far an agent is trusted with one owner's runs of one task type."""

    agent = models.ForeignKey(Agent, models.PROTECT, related_name="standings", db_index=False)
    owner = models.ForeignKey(User, models.PROTECT, related_name="+")
    task_type = models.CharField(max_length=100)
    # Empty while the agent's own level holds.
    level = models.CharField(max_length=16, choices=Level, blank=True)
    # The tools that an earned level covers. Null for a level that was set, which covers all.
    tools = models.JSONField(null=True, blank=True)
    # What the other tools had before it was earned. Empty for the agent's own level.
    level_elsewhere = models.CharField(max_length=16, choices=Level, blank=True)
    # For `auto`: [tool, fingerprint, class] of the destructive calls that a person authorised.
    authorised = models.JSONField(default=list, blank=True)
    # The terms and evidence of the newest offer.
    offer = models.JSONField(default=dict, blank=True)
    # The window's `Evidence` as it was summed at `summed_at`, with the runs since then added.
    sums = models.JSONField(default=dict, blank=True)
    summed_at = models.DateTimeField(null=True, blank=True)
    finished_runs = models.PositiveIntegerField(default=0)
    # A unit that these runs rely on changed, so `auto` is `confirm` until this many have finished.
    relearning_until = models.PositiveIntegerField(default=0)
    relearning_unit = models.CharField(max_length=32, blank=True)
    no_offer_before = models.PositiveIntegerField(default=0)
    no_spot_check_before = models.PositiveIntegerField(default=0)
    # An admin set the level knowing the record, so only new bad evidence lowers it.
    vouched_for = models.BooleanField(default=False)
    active_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-active_at"]
        constraints = [
            models.UniqueConstraint(fields=["agent", "owner", "task_type"], name="standing_once")
        ]

    def __str__(self) -> str:
        return f"{self.agent_id}, {self.task_type}"

    @property
    def runs_to_relearn(self) -> int:
        return max(0, self.relearning_until - self.finished_runs)

    def in_force(self, agent: Agent, tool: str | None = None) -> str:
        level = self.level_for(agent, tool)
        return Level.CONFIRM.value if level == Level.AUTO and self.runs_to_relearn else level

    def level_for(self, agent: Agent, tool: str | None = None) -> str:
        if not self.level:
            return agent.level
        if tool is None or self.tools is None or tool in self.tools:
            return self.level
        return min(self.level, self.level_elsewhere or agent.level, key=scoring.rank)


class Outcome(models.Model):
    """One finished run as evidence. The runs app fills it in; nothing here is the agent's say."""

    run_id = models.UUIDField(primary_key=True)
    standing = models.ForeignKey(Standing, models.CASCADE, related_name="outcomes", db_index=False)
    title = models.CharField(max_length=200)
    finished_at = models.DateTimeField(default=timezone.now)
    finished_well = models.BooleanField()
    actions = models.PositiveIntegerField(default=0)
    decided = models.PositiveIntegerField(default=0)
    approved_unedited = models.PositiveIntegerField(default=0)
    coverage = models.FloatField(null=True, blank=True)
    # `Calls`, for making an offer.
    calls = models.JSONField(default=dict)
    rating = models.PositiveSmallIntegerField(null=True, blank=True)
    quality = models.FloatField(null=True, blank=True)
    # The mean of its `Check`s.
    verified = models.FloatField(null=True, blank=True)
    comment = models.TextField(blank=True)
    reviewed_by = models.CharField(max_length=150, blank=True)
    # Worked out from the fields above, so that the database can add them up.
    succeeded = models.BooleanField()
    run_quality = models.FloatField(null=True, blank=True)

    class Meta:
        ordering = ["-finished_at"]
        indexes = [models.Index(fields=["standing", "finished_at"], name="outcome_window")]

    def __str__(self) -> str:
        return self.title

    def work_out(self) -> None:
        self.succeeded = self.finished_well and (self.rating is None or self.rating >= 3)
        self.run_quality = scoring.run_quality(
            quality=self.quality,
            rating=self.rating,
            verified=self.verified,
            decided=self.decided,
            approved=self.approved_unedited,
        )


class Check(models.Model):
    """What the hub's own verification made of something that a run wrote."""

    run_id = models.UUIDField()
    subject_id = models.CharField(max_length=64)
    score = models.FloatField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run_id", "subject_id"], name="check_once")]

    def __str__(self) -> str:
        return f"{self.score:.2f}"


class Reading(models.Model):
    """The score and its factors at one moment, for the chart."""

    standing = models.ForeignKey(Standing, models.CASCADE, related_name="readings")
    created_at = models.DateTimeField(default=timezone.now)
    score = models.FloatField()
    factors = models.JSONField()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.score:.3f}"


_CAUSES = {
    "promoted": _("%(by)s accepted the offer, at a score of %(score).2f."),
    "set": _("%(by)s set it by hand."),
    "score": _("The score fell to %(score).2f, below the %(needs).2f that the level needs."),
    "rated_1": _("%(by)s rated a run 1 out of 5."),
    "credential": _("A call that ran alone returned a credential."),
    "vulnerability": _("A run reported a vulnerability."),
}


class LevelChange(models.Model):
    standing = models.ForeignKey(Standing, models.CASCADE, related_name="changes")
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    before = models.CharField(max_length=16, choices=Level)
    after = models.CharField(max_length=16, choices=Level)
    cause = models.CharField(max_length=16)
    facts = models.JSONField(default=dict)
    run_id = models.UUIDField(null=True, blank=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.before} to {self.after}"

    @property
    def reason(self) -> str:
        return str(_CAUSES[self.cause] % self.facts)

    @property
    def is_demotion(self) -> bool:
        return self.cause not in ("promoted", "set")
