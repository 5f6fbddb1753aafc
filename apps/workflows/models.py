import uuid
from typing import Any

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.accounts.models import User
from apps.core.fields import ExactJSONField
from apps.executions.models import Execution
from apps.safety import storage
from apps.scheduling.models import Task
from apps.wisunits.models import Version
from apps.workflows.graph import Mode


class Workflow(models.Model):
    """Its lock guards its steps and its blackboard, and is taken before any other."""

    class Status(models.TextChoices):
        RUNNING = "running", _("Running")
        PAUSED = "paused", _("Paused")
        COMPLETED = "completed", _("Completed")
        FAILED = "failed", _("Failed")
        TIMED_OUT = "timed_out", _("Timed out")
        CANCELLED = "cancelled", _("Cancelled")

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    workflow_id = models.CharField(max_length=150, unique=True)
    name = models.CharField(max_length=200)
    description = models.TextField(blank=True)
    owner = models.ForeignKey(User, models.PROTECT, related_name="workflows", db_index=False)
    # The request with its defaults, masked. If that hid anything, the sealed one is whole.
    definition = ExactJSONField()
    sealed_definition = models.TextField(blank=True)
    request_digest = models.CharField(max_length=64)
    mode = models.CharField(max_length=16, choices=Mode)
    timeout = models.PositiveIntegerField()
    blackboard_ttl = models.PositiveIntegerField()

    status = models.CharField(max_length=16, choices=Status, default=Status.RUNNING)
    error = models.TextField(blank=True)
    # The hash of its last checkpoint.
    head = models.CharField(max_length=64, blank=True)
    # When it must be looked at, even if none of its steps has ended.
    due_at = models.DateTimeField(null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    # Resuming starts its clock afresh.
    started_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True, blank=True)
    erased_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name = _("workflow")
        verbose_name_plural = _("workflows")
        ordering = ["-created_at"]
        indexes = [
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="workflow_due")
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def is_running(self) -> bool:
        return self.status == self.Status.RUNNING

    @property
    def is_paused(self) -> bool:
        return self.status == self.Status.PAUSED

    @property
    def can_resume(self) -> bool:
        return self.status not in (self.Status.RUNNING, self.Status.COMPLETED)

    @property
    def context(self) -> str:
        return f"workflow/{self.pk}"

    def whole_definition(self) -> dict[str, Any]:
        return dict(storage.reveal(self.definition, self.sealed_definition, context=self.context))


class Step(models.Model):
    """A task for an agent type, or a call of a unit's version. Once completed, a checkpoint."""

    class Status(models.TextChoices):
        PENDING = "pending", _("Not started")
        RUNNING = "running", _("Running")
        COMPLETED = "completed", _("Completed")
        FAILED = "failed", _("Failed")
        TIMED_OUT = "timed_out", _("Timed out")
        CANCELLED = "cancelled", _("Cancelled")

    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="steps", db_index=False)
    step_id = models.CharField(max_length=64)
    position = models.PositiveSmallIntegerField()
    # Those that it names, and those that it refers to.
    depends_on = ExactJSONField(default=list)
    agent_type = models.CharField(max_length=100, blank=True)
    version = models.ForeignKey(Version, models.PROTECT, null=True, blank=True, related_name="+")
    timeout = models.PositiveIntegerField()

    status = models.CharField(max_length=16, choices=Status, default=Status.PENDING)
    starts = models.PositiveIntegerField(default=0)
    task = models.OneToOneField(Task, models.PROTECT, null=True, blank=True, related_name="+")
    execution = models.OneToOneField(
        Execution, models.PROTECT, null=True, blank=True, related_name="+"
    )
    # For people, between the workflow's `started_at` and the step's end.
    waited_seconds = models.FloatField(default=0)
    error = models.TextField(blank=True)
    result = ExactJSONField(null=True, blank=True)
    sealed_result = models.TextField(blank=True)
    checkpoint = models.PositiveSmallIntegerField(null=True, blank=True)
    checkpoint_hash = models.CharField(max_length=64, blank=True)
    started_at = models.DateTimeField(null=True, blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name = _("step")
        verbose_name_plural = _("steps")
        ordering = ["position"]
        constraints = [
            models.UniqueConstraint(fields=["workflow", "step_id"], name="step_id_once"),
            models.UniqueConstraint(fields=["workflow", "checkpoint"], name="step_checkpoint_once"),
        ]
        indexes = [
            models.Index(fields=["status"], condition=Q(status="running"), name="step_running")
        ]

    def __str__(self) -> str:
        return self.step_id

    @property
    def is_running(self) -> bool:
        return self.status == self.Status.RUNNING

    @property
    def is_completed(self) -> bool:
        return self.status == self.Status.COMPLETED

    @property
    def fell_short(self) -> bool:
        return self.status in (self.Status.FAILED, self.Status.TIMED_OUT, self.Status.CANCELLED)

    @property
    def context(self) -> str:
        return f"workflow/{self.workflow_id}/{self.step_id}"

    def whole_result(self) -> Any:
        return storage.reveal(self.result, self.sealed_result, context=self.context)


class Blackboard(models.Model):
    workflow = models.OneToOneField(
        Workflow, models.CASCADE, primary_key=True, related_name="blackboard"
    )
    # The whole document, encrypted. Empty until its first change, and once it has expired.
    sealed = models.TextField(blank=True)
    version = models.PositiveIntegerField(default=0)
    # Set while its workflow is not running.
    expires_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name = _("blackboard")
        verbose_name_plural = _("blackboards")
        indexes = [
            models.Index(fields=["expires_at"], condition=~Q(sealed=""), name="blackboard_expiry")
        ]

    def __str__(self) -> str:
        return str(self.workflow)

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()

    @property
    def context(self) -> str:
        return f"blackboard/{self.pk}"
