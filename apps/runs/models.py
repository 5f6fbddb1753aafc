import uuid
from typing import Any

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from apps.accounts.models import User
from apps.agents.models import Agent, Level
from apps.approvals.models import Approval, Priority
from apps.core import outages, payloads
from apps.core.fields import ExactJSONField
from apps.policy import reasons
from apps.safety import storage
from apps.trust import scoring
from apps.trust import selectors as trust
from apps.trust.models import Standing
from apps.wisunits.models import Unit, Version


class RunStatus(models.TextChoices):
    RUNNING = "running", _("Running")
    PAUSED = "paused", _("Paused")
    TAKEN_OVER = "taken_over", _("Taken over")
    SUCCEEDED = "succeeded", _("Succeeded")
    FAILED = "failed", _("Failed")
    STOPPED = "stopped", _("Stopped")


class ActionStatus(models.TextChoices):
    PENDING = "pending", _("Waiting")
    APPROVED = "approved", _("Approved")
    EXECUTING = "executing", _("Executing")
    SUCCEEDED = "succeeded", _("Succeeded")
    FAILED = "failed", _("Failed")
    UNKNOWN = "unknown", _("Outcome unknown")
    REJECTED = "rejected", _("Rejected")
    EXPIRED = "expired", _("Expired")
    CANCELLED = "cancelled", _("Cancelled")
    DENIED = "denied", _("Denied")


class Phase(models.TextChoices):
    PLAN = "plan", pgettext_lazy("phase", "Plan")
    IMPLEMENT = "implement", pgettext_lazy("phase", "Implement")
    TEST = "test", pgettext_lazy("phase", "Test")
    REFINE = "refine", pgettext_lazy("phase", "Refine")


class PlanState(models.TextChoices):
    PENDING = "pending"
    CONFIRMED = "confirmed"


OPEN = (RunStatus.RUNNING, RunStatus.PAUSED, RunStatus.TAKEN_OVER)
# A task's run that is between attempts is in no agent's hands.
AT_WORK = Q(status__in=OPEN) & (Q(task_id="") | ~Q(lease=""))
UNCLAIMED = (ActionStatus.PENDING, ActionStatus.APPROVED)
ASKED = Q(approval__isnull=False)
# Starts the name of a conversation that is seen through a hook, which cannot call tools itself.
HOOKED = "hook:"


def leases_are_excused() -> bool:
    """No heartbeat is stored while the database is away, so afterwards each gets a lease's time."""
    return outages.seen_within(settings.WISHUB_LEASE_SECONDS)


class Run(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="runs", db_index=False)
    owner = models.ForeignKey(User, models.PROTECT, related_name="runs")
    title = models.CharField(max_length=200)
    task_type = models.CharField(max_length=100, default="general")
    key = models.CharField(max_length=200, blank=True)
    conversation = models.CharField(max_length=200, blank=True)
    status = models.CharField(max_length=16, choices=RunStatus, default=RunStatus.RUNNING)
    # Who last changed the status, and why.
    changed_by = models.CharField(max_length=150, blank=True)
    changed_at = models.DateTimeField(default=timezone.now)
    reason = models.TextField(blank=True)
    # False from a person's command until the agent has been told of it.
    acknowledged = models.BooleanField(default=True)
    # A stop that still holds for the rest of the conversation.
    blocks_conversation = models.BooleanField(default=False)
    rolled_back = models.BooleanField(default=False)
    halted = models.BooleanField(default=False)
    taken_over_at = models.DateTimeField(null=True, blank=True)
    # The passage of a result that showed signs of prompt injection, until a person clears it.
    flagged = models.TextField(blank=True)
    # What the checks on results carry from one to the next.
    memory = models.JSONField(default=dict, blank=True)
    # Secrets from its arguments, so that they are masked wherever the run repeats them.
    sealed_secrets = models.TextField(blank=True)
    watched_until = models.DateTimeField(null=True, blank=True)
    step = models.CharField(max_length=300, blank=True)
    progress = models.FloatField(null=True, blank=True)
    plan = models.JSONField(default=list, blank=True)
    plan_state = models.CharField(max_length=16, choices=PlanState, blank=True)
    phase = models.CharField(max_length=16, choices=Phase, blank=True)
    output = ExactJSONField(null=True, blank=True)
    summary = models.CharField(max_length=200, blank=True)
    input_tokens = models.PositiveBigIntegerField(default=0)
    output_tokens = models.PositiveBigIntegerField(default=0)
    model_cost = models.DecimalField(max_digits=22, decimal_places=6, default=0)
    last_seq = models.PositiveIntegerField(default=0)
    # These save the gate two queries for what is nearly never there.
    has_messages = models.BooleanField(default=False)
    has_contested = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    active_at = models.DateTimeField(default=timezone.now)
    erased_at = models.DateTimeField(null=True, blank=True)

    # Of a task's run. The lease is here so that the gate checks it without another query.
    task_id = models.CharField(max_length=200, blank=True)
    attempt = models.PositiveIntegerField(default=0)
    lease = models.CharField(max_length=64, blank=True)
    # Null beside a lease: it is parked, and does not lapse.
    lease_until = models.DateTimeField(null=True, blank=True)
    former_agents = models.JSONField(default=list, blank=True)
    level_cap = models.CharField(max_length=16, choices=Level, blank=True)
    needs_plan = models.BooleanField(default=False)

    # A list sets it, to spare `level` a query for each run.
    standing: Standing | None = None

    class Meta:
        verbose_name = _("run")
        verbose_name_plural = _("runs")
        ordering = ["-created_at"]
        indexes = [
            models.Index(fields=["agent", "created_at"], name="run_agent"),
            models.Index(fields=["status", "changed_at"], name="run_status"),
            models.Index(fields=["status", "created_at", "agent"], name="run_listed"),
            models.Index(fields=["agent", "conversation", "created_at"], name="run_conversation"),
            models.Index(
                fields=["lease_until"], condition=Q(lease_until__isnull=False), name="run_lease"
            ),
        ]
        constraints = [
            models.UniqueConstraint(fields=["agent", "key"], condition=~Q(key=""), name="run_key"),
            models.UniqueConstraint(
                fields=["agent", "conversation"],
                condition=~Q(conversation="") & Q(status__in=[str(status) for status in OPEN]),
                name="run_one_open_per_conversation",
            ),
        ]

    def __str__(self) -> str:
        return self.title

    @property
    def is_open(self) -> bool:
        return self.status in OPEN

    @property
    def is_hooked(self) -> bool:
        return self.conversation.startswith(HOOKED)

    @property
    def is_watched(self) -> bool:
        return self.watched_until is not None and self.watched_until > timezone.now()

    @property
    def level(self) -> str:
        standing = self.standing or trust.standing_of(self.agent_id, self.owner_id, self.task_type)
        return self.capped(standing.in_force(self.agent))

    @property
    def plan_obstacle(self) -> str:
        """Why it may not write yet: its plan is `pending` or `missing`. Empty if it may."""
        if self.plan_state == PlanState.PENDING:
            return "pending"
        return "missing" if self.needs_plan and not self.plan_state else ""

    def capped(self, level: str) -> str:
        return min(level, self.level_cap or level, key=scoring.rank)

    def is_leased_to(self, agent_id: str, lease: str) -> bool:
        """The sweep may run late, so the clock decides."""
        is_current = self.lease_until is None or self.lease_until > timezone.now()
        is_current = is_current or leases_are_excused()
        return bool(lease) and (self.agent_id, self.lease) == (agent_id, lease) and is_current

    def secrets(self) -> dict[str, str]:
        return dict(storage.reveal({}, self.sealed_secrets, context=f"run/{self.pk}"))

    def secrets_with(self, more: dict[str, str]) -> str:
        """`sealed_secrets` with these added, the newest hundred kept."""
        known = self.secrets()
        for mask, secret in more.items():
            # A short or many-word one could be sent as a password just to hide it in a later call.
            if secret not in known.values() and len(secret) >= 8 and len(secret.split()) == 1:
                is_free = mask not in known
                known[mask if is_free else f"[masked:secret:{self.last_seq + len(known)}]"] = secret
        return storage.seal(dict(list(known.items())[-100:]), context=f"run/{self.pk}")


class Action(models.Model):
    """One tool call. `arguments`, `output` and `error` are masked; `sealed_*` hold them whole."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    run = models.ForeignKey(Run, models.PROTECT, related_name="actions", db_index=False)
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="actions", db_index=False)
    key = models.CharField(max_length=200)
    # The latest attempt of its task that asked for it, and the key under which that one did.
    # Zero where it answers no later attempt.
    attempt = models.PositiveIntegerField(default=0)
    alias = models.CharField(max_length=200, blank=True)
    tool = models.CharField(max_length=200)
    # Of the tool and the arguments as the agent sent them. An edit leaves it alone.
    request_digest = models.CharField(max_length=64)
    arguments = ExactJSONField()
    sealed_arguments = models.TextField(blank=True)
    # With `preview`, it lets a list leave the large columns unread.
    summary = models.CharField(max_length=200, blank=True)
    original_arguments = ExactJSONField(null=True, blank=True)
    # The person who had it called by hand.
    called_by = models.CharField(max_length=150, blank=True)
    undoes = models.ForeignKey(
        "self", models.PROTECT, null=True, blank=True, related_name="undos", db_index=False
    )

    estimated_cost = models.DecimalField(max_digits=16, decimal_places=6, null=True, blank=True)
    confidence = models.FloatField(null=True, blank=True)
    rationale = models.TextField(blank=True)
    declared_risk = ExactJSONField(default=dict)
    # The folder that its relative paths and commands start from, if the agent knows it.
    cwd = models.TextField(blank=True)
    # Where its paths really lead. Only the gate reads them, so there is no masked copy.
    sealed_paths = models.TextField(blank=True)
    priority = models.CharField(max_length=16, choices=Priority, default=Priority.NORMAL)
    timeout_seconds = models.FloatField(null=True, blank=True)

    # The definition that it was judged under; empty for a tool never announced.
    fingerprint = models.CharField(max_length=64, blank=True)
    call_class = models.CharField(max_length=300, blank=True)
    level = models.CharField(max_length=16, blank=True)
    risk = ExactJSONField(default=dict)
    verdict = ExactJSONField(default=dict)
    approval = models.ForeignKey(
        Approval, models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    # The outcome that put it before a person who then rejected or edited it.
    contested = models.CharField(max_length=16, blank=True)

    status = models.CharField(max_length=16, choices=ActionStatus, default=ActionStatus.PENDING)
    decided_by = models.CharField(max_length=150, blank=True)
    comment = models.TextField(blank=True)
    claim = models.CharField(max_length=200, blank=True)
    claim_by = models.DateTimeField(null=True, blank=True)
    output = ExactJSONField(null=True, blank=True)
    preview = models.CharField(max_length=200, blank=True)
    error = models.TextField(blank=True)
    undo = ExactJSONField(null=True, blank=True)
    sealed_result = models.TextField(blank=True)
    output_truncated = models.BooleanField(default=False)
    cost = models.DecimalField(max_digits=16, decimal_places=6, null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    started_at = models.DateTimeField(null=True, blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)
    erased_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name = _("action")
        verbose_name_plural = _("actions")
        constraints = [models.UniqueConstraint(fields=["run", "key"], name="action_key")]
        indexes = [
            models.Index(fields=["run", "created_at"], name="action_run"),
            models.Index(fields=["run", "request_digest", "contested"], name="action_repeat"),
            models.Index(fields=["agent", "tool", "created_at"], name="action_tool"),
            models.Index(fields=["status", "created_at"], name="action_status"),
            # An action that runs alone is in none of these three.
            models.Index(
                fields=["undoes"], condition=Q(undoes__isnull=False), name="action_undoes"
            ),
            models.Index(fields=["approval"], condition=ASKED, name="action_approval"),
            models.Index(
                fields=["agent", "tool", "created_at"], condition=ASKED, name="action_asked"
            ),
            models.Index(
                fields=["agent"],
                condition=Q(estimated_cost__isnull=False, finished_at=None),
                name="action_reserving",
            ),
        ]

    def __str__(self) -> str:
        return self.tool

    @property
    def edited(self) -> bool:
        return self.original_arguments is not None

    @property
    def is_undo(self) -> bool:
        return self.undoes_id is not None

    @property
    def is_write(self) -> bool:
        return bool(self.risk["dimensions"]["reversibility"])

    @property
    def basis(self) -> str:
        """Why the gate decided as it did."""
        return reasons.sentence(self.verdict["code"], self.verdict["facts"])

    @property
    def context(self) -> str:
        return f"action/{self.pk}"

    def keep_arguments(
        self, arguments: dict[str, Any], known: dict[str, str] | None = None
    ) -> dict[str, str]:
        """Set the arguments in all their stored forms, and return the secrets in them."""
        kept = storage.protect(arguments, context=self.context, known=known)
        self.arguments, self.sealed_arguments = kept.shown, kept.sealed
        self.summary = payloads.gist(kept.shown)
        return kept.secrets

    def whole_arguments(self) -> dict[str, Any]:
        return dict(storage.reveal(self.arguments, self.sealed_arguments, context=self.context))

    def whole_result(self) -> dict[str, Any]:
        shown = [self.output, self.error, self.undo]
        output, error, undo = storage.reveal(shown, self.sealed_result, context=self.context)
        return {"output": output, "error": error, "undo": undo}

    def resolved_paths(self) -> dict[str, str]:
        return dict(storage.reveal({}, self.sealed_paths, context=self.context))

    def secrets(self) -> dict[str, str]:
        return storage.secrets_in(self.sealed_arguments, context=self.context)


class Question(models.Model):
    """What an agent asked a person. The answer is its approval's comment."""

    run = models.ForeignKey(Run, models.PROTECT, related_name="questions", db_index=False)
    key = models.CharField(max_length=200)
    digest = models.CharField(max_length=64)
    text = models.TextField()
    options = models.JSONField(default=list, blank=True)
    approval = models.OneToOneField(Approval, models.PROTECT, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "key"], name="question_key")]

    def __str__(self) -> str:
        return self.text


class Message(models.Model):
    """Something to tell an agent, in every reply until it acknowledges."""

    class Kind(models.TextChoices):
        FEEDBACK = "feedback"
        CALL = "call"
        HAND_BACK = "hand_back"
        UNDO = "undo"
        PLAN = "plan"
        BACKTRACK = "backtrack"

    run = models.ForeignKey(Run, models.PROTECT, related_name="messages")
    kind = models.CharField(max_length=16, choices=Kind)
    author = models.CharField(max_length=150)
    # [text, data], masked, and whole when that differs.
    content = ExactJSONField()
    sealed_content = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    sent = models.BooleanField(default=False)
    acknowledged_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.kind} from {self.author}"

    @property
    def context(self) -> str:
        return f"message/{self.run_id}"

    def whole_content(self) -> dict[str, Any]:
        text, data = storage.reveal(self.content, self.sealed_content, context=self.context)
        return {"text": text, "data": data}


class Load(models.Model):
    """A version of a unit that a run was given."""

    run = models.ForeignKey(Run, models.PROTECT, related_name="loads", db_index=False)
    unit = models.ForeignKey(Unit, models.PROTECT, related_name="+", db_index=False)
    version = models.ForeignKey(Version, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = _("loaded unit")
        verbose_name_plural = _("loaded units")
        indexes = [models.Index(fields=["unit", "id"], name="load_unit")]
        constraints = [models.UniqueConstraint(fields=["run", "version"], name="load_once")]

    def __str__(self) -> str:
        return str(self.version)


class Halt(models.Model):
    """A stop switch that is on. Its agent is empty for the whole hub."""

    agent_id = models.CharField(max_length=100, blank=True, unique=True)
    thrown_by = models.CharField(max_length=150)
    reason = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["agent_id"]

    def __str__(self) -> str:
        return self.agent_id or "The whole hub"

    @classmethod
    def on(cls, agent_id: str) -> "models.QuerySet[Halt]":
        """The switches that hold this agent: its own and the hub's."""
        return cls.objects.filter(agent_id__in=["", agent_id])
