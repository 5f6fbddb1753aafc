import uuid
from typing import Any

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.approvals.models import Approval
from apps.core.fields import ExactJSONField
from apps.runs.models import Action
from apps.safety import storage
from apps.wisunits.models import Unit, Version


class Tally(models.Model):
    """The sums of one hour of a version's feedback, so that no trigger has to count calls."""

    version = models.ForeignKey(Version, models.PROTECT, related_name="+", db_index=False)
    hour = models.DateTimeField()
    # An evolution has ended since, so it starts no other.
    is_spent = models.BooleanField(default=False)
    # It changed, and nobody has looked at what follows from that.
    is_new = models.BooleanField(default=True)
    calls = models.IntegerField(default=0)
    successes = models.IntegerField(default=0)
    ratings = models.IntegerField(default=0)
    rating_sum = models.IntegerField(default=0)
    low_ratings = models.IntegerField(default=0)
    # Those that failed, or were rated low, or both.
    bad = models.IntegerField(default=0)

    class Meta:
        indexes = [
            models.Index(fields=["version", "hour"], name="tally_version"),
            models.Index(fields=["id"], condition=Q(is_new=True), name="tally_new"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["version", "hour"], condition=Q(is_spent=False), name="tally_once"
            )
        ]

    def __str__(self) -> str:
        return f"{self.version_id} at {self.hour}"


class Call(models.Model):
    """One piece of feedback on a version: a use, a rating, or both."""

    class Source(models.TextChoices):
        REPORTED = "reported", _("Reported")
        EXECUTION = "execution", _("Execution")
        RUN = "run", _("Run")
        REVIEW = "review", _("Rating of a run")
        CORRECTION = "correction", _("Correction")

    version = models.ForeignKey(Version, models.PROTECT, related_name="+", db_index=False)
    tally = models.ForeignKey(Tally, models.PROTECT, related_name="+", db_index=False)
    source = models.CharField(max_length=16, choices=Source)
    agent_id = models.CharField(max_length=100, blank=True)
    run_id = models.UUIDField(null=True, blank=True)
    # Null for a rating alone.
    success = models.BooleanField(null=True, blank=True)
    milliseconds = models.PositiveIntegerField(null=True, blank=True)
    score = models.PositiveSmallIntegerField(null=True, blank=True)
    comment = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = _("call of a unit")
        verbose_name_plural = _("calls of units")
        indexes = [
            models.Index(fields=["version", "created_at"], name="call_version"),
            models.Index(fields=["version", "id"], condition=~Q(comment=""), name="call_comment"),
            models.Index(fields=["run_id"], condition=Q(run_id__isnull=False), name="call_run"),
        ]

    def __str__(self) -> str:
        return f"{self.source} call of {self.version_id}"


class Case(models.Model):
    """An input and the output that is right for it, beside a unit's own examples."""

    unit = models.ForeignKey(Unit, models.PROTECT, related_name="cases", db_index=False)
    input_digest = models.CharField(max_length=64)
    # Masked. If that hid anything, `sealed` has both whole.
    input = ExactJSONField(null=True, blank=True)
    expected = ExactJSONField(null=True, blank=True)
    sealed = models.TextField(blank=True)
    author = models.CharField(max_length=150)
    author_type = models.CharField(max_length=16)
    # No agent or model is shown it, so that a candidate cannot merely repeat its answer.
    is_held_out = models.BooleanField(default=False)
    is_removed = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = _("test case")
        verbose_name_plural = _("test cases")
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["unit", "input_digest"], name="case_once")]

    def __str__(self) -> str:
        return f"Case {self.pk} of {self.unit_id}"

    @property
    def context(self) -> str:
        return f"case/{self.unit_id}"

    def whole(self) -> tuple[Any, Any]:
        given, expected = storage.reveal(
            [self.input, self.expected], self.sealed, context=self.context
        )
        return given, expected

    def secrets(self) -> dict[str, str]:
        return storage.secrets_in(self.sealed, context=self.context)


class Correction(models.Model):
    """A person edited or rejected an action of a run that had loaded this version."""

    action = models.ForeignKey(Action, models.PROTECT, related_name="+", db_index=False)
    version = models.ForeignKey(Version, models.PROTECT, related_name="+")
    # Whether it has been counted against the version.
    is_blamed = models.BooleanField(default=False)
    case = models.ForeignKey(Case, models.PROTECT, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = _("correction")
        verbose_name_plural = _("corrections")
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(fields=["action", "version"], name="correction_once")
        ]

    def __str__(self) -> str:
        return f"Correction {self.pk}"


class Trigger(models.TextChoices):
    FEEDBACK_LOW = "feedback_low", _("Low ratings")
    SUCCESS_RATE_LOW = "success_rate_low", _("Low success rate")
    USAGE_HIGH = "usage_high", _("Heavy use")
    MANUAL = "manual", _("Started by a person")


class Status(models.TextChoices):
    IN_PROGRESS = "in_progress", _("In progress")
    COMPLETED = "completed", _("Completed")
    FAILED = "failed", _("Failed")


class Stage(models.TextChoices):
    AWAITING_CANDIDATE = "awaiting_candidate", _("Awaiting a candidate")
    VERIFYING = "verifying", _("Verifying")
    AWAITING_APPROVAL = "awaiting_approval", _("Awaiting approval")
    ROLLING_OUT = "rolling_out", _("Rolling out")
    DONE = "done", _("Done")


class Evolution(models.Model):
    """The way from one version of a unit to the next. The registry's lock guards it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    unit = models.ForeignKey(Unit, models.PROTECT, related_name="evolutions")
    base = models.ForeignKey(Version, models.PROTECT, related_name="+", db_index=False)
    trigger = models.CharField(max_length=32, choices=Trigger)
    reason = models.TextField(blank=True)
    started_by = models.CharField(max_length=150)
    status = models.CharField(max_length=16, choices=Status, default=Status.IN_PROGRESS)
    stage = models.CharField(max_length=32, choices=Stage, default=Stage.AWAITING_CANDIDATE)
    # The one that is being verified, approved or rolled out, or that was released or withdrawn.
    candidate = models.ForeignKey(
        "Candidate", models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    approval = models.ForeignKey(
        Approval, models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    # What the current version made of each case, by the case's key. Masked.
    baseline = ExactJSONField(default=dict)
    is_measured = models.BooleanField(default=False)
    model_tries = models.PositiveSmallIntegerField(default=0)
    # Why it failed.
    error = models.TextField(blank=True)
    # Set while a worker has it, which renews it.
    held_until = models.DateTimeField(null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    moved_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = _("evolution")
        verbose_name_plural = _("evolutions")
        ordering = ["-created_at"]
        indexes = [models.Index(fields=["status", "stage"], name="evolution_status")]
        constraints = [
            models.UniqueConstraint(
                fields=["unit"], condition=Q(status="in_progress"), name="evolution_one_per_unit"
            )
        ]

    def __str__(self) -> str:
        return f"Evolution of {self.unit_id}"

    @property
    def is_open(self) -> bool:
        return self.status == Status.IN_PROGRESS


class Candidate(models.Model):
    evolution = models.ForeignKey(Evolution, models.PROTECT, related_name="candidates")
    version = models.OneToOneField(Version, models.PROTECT, related_name="+")
    # `comparison.Row`s, masked. Null until it has been compared.
    rows = ExactJSONField(null=True, blank=True)
    # Why nothing could be compared, if so.
    untested = models.CharField(max_length=16, blank=True)
    refusal = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = _("candidate")
        verbose_name_plural = _("candidates")
        ordering = ["id"]

    def __str__(self) -> str:
        return f"Candidate {self.pk}"
