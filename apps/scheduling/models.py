from typing import Any

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from apps.accounts.models import User
from apps.agents.models import Agent, AgentType
from apps.core.fields import ExactJSONField
from apps.runs.models import Run
from apps.safety import storage
from apps.scheduling import scoring


class Priority(models.TextChoices):
    """Most pressing first."""

    CRITICAL = "critical", pgettext_lazy("priority", "Critical")
    HIGH = "high", _("High")
    MEDIUM = "medium", pgettext_lazy("priority", "Medium")
    LOW = "low", _("Low")


class Status(models.TextChoices):
    PENDING = "pending", _("Pending")
    QUEUED = "queued", _("Queued")
    RUNNING = "running", _("Running")
    COMPLETED = "completed", _("Completed")
    FAILED = "failed", _("Failed")
    CANCELLED = "cancelled", _("Cancelled")


class Stage(models.TextChoices):
    """What a task waits for, other than its turn or its agent's work."""

    SCORING = "scoring", _("The model is scoring it")
    BACKING_OFF = "backing_off", _("Waiting to retry")
    OFFERED = "offered", _("Waiting for its agent to take it")
    REVIEW = "review", _("A person is checking the result")
    PAUSED = "paused", _("Paused by a restore")


OPEN = (Status.PENDING, Status.QUEUED, Status.RUNNING)


class Task(models.Model):
    """`data`, `result` and `error` are masked; the `sealed_*` hold them whole."""

    task_id = models.CharField(max_length=150)
    agent_type = models.ForeignKey(AgentType, models.PROTECT, related_name="tasks", db_index=False)
    # Set when one agent was called by name.
    for_agent = models.ForeignKey(
        Agent, models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    owner = models.ForeignKey(User, models.PROTECT, related_name="tasks", db_index=False)
    title = models.CharField(max_length=200)
    task_type = models.CharField(max_length=100, default="general")
    data = ExactJSONField()
    sealed_data = models.TextField(blank=True)
    request_digest = models.CharField(max_length=64)
    priority = models.CharField(max_length=16, choices=Priority, default=Priority.MEDIUM)
    timeout_seconds = models.PositiveIntegerField(null=True, blank=True)
    max_retries = models.PositiveSmallIntegerField(default=3)
    # Those of its score.
    reasons = ExactJSONField(default=list)

    status = models.CharField(max_length=16, choices=Status, default=Status.QUEUED)
    stage = models.CharField(max_length=16, choices=Stage, blank=True)
    # When the stage ends or, for a task at work, when its time may be up.
    due_at = models.DateTimeField(null=True, blank=True)
    # The queue that it stands in. Null otherwise, which keeps it out of that index.
    line = models.CharField(max_length=110, null=True, blank=True)  # noqa: DJ001
    # Whose slot it takes up.
    holder = models.ForeignKey(
        Agent, models.PROTECT, null=True, blank=True, related_name="held", db_index=False
    )
    agent = models.ForeignKey(
        Agent, models.PROTECT, null=True, blank=True, related_name="tasks", db_index=False
    )
    run = models.OneToOneField(Run, models.PROTECT, null=True, blank=True, related_name="+")
    attempts = models.PositiveIntegerField(default=0)
    # Since it was submitted, or a person last had it tried again.
    failures = models.PositiveIntegerField(default=0)
    claim_key = models.CharField(max_length=200, blank=True)
    # The last lease that was handed in, and how, so that a lost reply can be asked for again.
    handed_in = models.CharField(max_length=80, blank=True)

    # Where the run stood at its last checkpoint, and the agent's own data.
    checkpoint = ExactJSONField(null=True, blank=True)
    sealed_checkpoint = models.TextField(blank=True)
    has_evidence = models.BooleanField(default=False)
    # The items as they were weighed when the result came.
    evidence = ExactJSONField(null=True, blank=True)
    result = ExactJSONField(null=True, blank=True)
    sealed_result = models.TextField(blank=True)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    queued_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True, blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)
    erased_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name = _("task")
        verbose_name_plural = _("tasks")
        ordering = ["-id"]
        # Not on the field, where PostgreSQL would get a second index for LIKE.
        constraints = [models.UniqueConstraint(fields=["task_id"], name="task_name")]
        indexes = [
            models.Index(fields=["holder"], condition=Q(holder__isnull=False), name="task_holder"),
            models.Index(
                fields=["line", "priority", "queued_at", "id"],
                condition=Q(line__isnull=False),
                name="task_line",
            ),
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="task_due"),
            models.Index(fields=["status", "id"], name="task_status"),
            models.Index(fields=["agent_type", "status", "id"], name="task_type_status"),
        ]

    def __str__(self) -> str:
        return self.title

    @property
    def is_open(self) -> bool:
        return self.status in OPEN

    @property
    def score(self) -> scoring.Score:
        return scoring.Score(tuple(scoring.Reason(**reason) for reason in self.reasons))

    @property
    def own_line(self) -> str:
        return agent_line(self.for_agent_id) if self.for_agent_id else type_line(self.agent_type_id)

    @property
    def context(self) -> str:
        return f"task/{self.task_id}"

    def whole_data(self) -> dict[str, Any]:
        return dict(storage.reveal(self.data, self.sealed_data, context=self.context))

    def whole_result(self) -> Any:
        return storage.reveal(self.result, self.sealed_result, context=self.context)

    def whole_checkpoint(self) -> dict[str, Any] | None:
        if self.checkpoint is None:
            return None
        data = storage.reveal(None, self.sealed_checkpoint, context=self.context)
        return {"seq": self.checkpoint["seq"], "text": self.checkpoint["text"], "data": data}


class Presence(models.Model):
    """Whether an agent is asking for work. Only a hint: a claim finds its task without it."""

    agent = models.OneToOneField(Agent, models.CASCADE, primary_key=True, related_name="presence")
    waiting_until = models.DateTimeField(null=True, blank=True)
    # It left a task that it was given, and gets no other until it claims again.
    missed_offer = models.BooleanField(default=False)
    # Its turn among agents with the same load.
    served_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.agent_id


def type_line(type_id: str) -> str:
    return f"type/{type_id}"


def agent_line(agent_id: str) -> str:
    return f"agent/{agent_id}"
