import uuid
from typing import Any

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.core.access import Caller
from apps.core.fields import ExactJSONField
from apps.safety import storage
from apps.wisunits.models import Unit, Version


class Execution(models.Model):
    """One time that a version's code ran, with all that is needed to run it again."""

    class Status(models.TextChoices):
        PENDING = "pending", _("Pending")
        RUNNING = "running", _("Running")
        SUCCEEDED = "succeeded", _("Succeeded")
        FAILED = "failed", _("Failed")

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    unit = models.ForeignKey(Unit, models.PROTECT, related_name="executions", db_index=False)
    version = models.ForeignKey(Version, models.PROTECT, related_name="executions")
    status = models.CharField(max_length=16, choices=Status, default=Status.PENDING)
    actor = models.CharField(max_length=150)
    actor_type = models.CharField(max_length=16)
    run_id = models.UUIDField(null=True, blank=True, db_index=True)
    timeout = models.FloatField()
    # The policy in force, which may be stricter than the unit's.
    egress = models.CharField(max_length=16)
    sandbox = models.CharField(max_length=16, blank=True)

    # Masked. If that hid anything, `sealed_given` has the whole.
    script = models.TextField(blank=True)
    inputs = ExactJSONField(null=True, default=None)
    args = ExactJSONField(default=list)
    stdin = models.TextField(blank=True)
    sealed_given = models.TextField(blank=True)

    # Likewise, with `sealed_result`.
    outputs = ExactJSONField(null=True, default=None)
    error = models.TextField(blank=True)
    logs = models.TextField(blank=True)
    requests = ExactJSONField(default=list)
    sealed_result = models.TextField(blank=True)

    error_code = models.CharField(max_length=32, blank=True)
    milliseconds = models.FloatField(null=True, blank=True)
    seed = models.PositiveIntegerField(null=True, blank=True)
    clock = ExactJSONField(default=list)

    replay_of = models.ForeignKey(
        "self", models.PROTECT, null=True, blank=True, related_name="replays"
    )
    # Of a replay that has ended: which of `status`, `outputs`, `error` and `requests` differ.
    differences = ExactJSONField(null=True, default=None)

    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    finished_at = models.DateTimeField(null=True, blank=True)
    erased_at = models.DateTimeField(null=True, blank=True)
    # Renewed by the process that has it, until it ends.
    held_until = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name = _("execution")
        verbose_name_plural = _("executions")
        ordering = ["-created_at"]
        indexes = [
            models.Index(fields=["unit", "created_at"], name="execution_unit"),
            models.Index(fields=["actor", "created_at"], name="execution_actor"),
            models.Index(
                fields=["held_until"], name="execution_held", condition=Q(held_until__isnull=False)
            ),
        ]

    def __str__(self) -> str:
        return f"{self.unit_id} at {self.created_at:%Y-%m-%d %H:%M:%S}"

    @property
    def has_ended(self) -> bool:
        return self.status in (self.Status.SUCCEEDED, self.Status.FAILED)

    @property
    def is_same(self) -> bool | None:
        return None if self.differences is None else not self.differences

    @property
    def context(self) -> str:
        return f"execution:{self.pk}"

    def is_by(self, caller: Caller) -> bool:
        return (self.actor_type, self.actor) == (caller.type, caller.name)

    def whole_given(self) -> list[Any]:
        """Inputs, arguments and standard input."""
        shown = [self.inputs, self.args, self.stdin]
        return list(storage.reveal(shown, self.sealed_given, context=self.context))

    def whole_result(self) -> list[Any]:
        """Outputs, error, logs and requests."""
        shown = [self.outputs, self.error, self.logs, self.requests]
        return list(storage.reveal(shown, self.sealed_result, context=self.context))

    def whole_outputs(self) -> Any:
        return self.whole_result()[0]
