import uuid

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.agents.models import Agent
from apps.approvals.stages import ANY_ONE, Stage


class Status(models.TextChoices):
    PENDING = "pending", _("Pending")
    APPROVED = "approved", _("Approved")
    REJECTED = "rejected", _("Rejected")
    EXPIRED = "expired", _("Expired")
    CANCELLED = "cancelled", _("Cancelled")


class Priority(models.TextChoices):
    URGENT = "urgent", _("Urgent")
    HIGH = "high", _("High")
    NORMAL = "normal", _("Normal")
    LOW = "low", _("Low")


class Audience(models.TextChoices):
    """The role that answers."""

    OPERATOR = "operator", _("Confirmation")
    APPROVER = "approver", _("Full approval")


DECIDED = ~models.Q(status="pending")
UNUSUAL = ~models.Q(kind="action")


class Approval(models.Model):
    """A question put to people. The handler of its kind knows what it is about."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    kind = models.CharField(max_length=32)
    subject_id = models.CharField(max_length=150)
    # Null for a request that no agent is behind, such as the review of a unit.
    agent = models.ForeignKey(
        Agent, models.PROTECT, null=True, blank=True, related_name="approvals", db_index=False
    )
    run_id = models.UUIDField(null=True, blank=True)
    title = models.CharField(max_length=300)
    summary = models.CharField(max_length=200, blank=True)
    # Kept for a handler whose subject does not itself remember what was asked.
    record = models.JSONField(default=dict, blank=True)
    # Requests that share a likeness are offered for one answer.
    likeness = models.CharField(max_length=64, blank=True)
    audience = models.CharField(max_length=16, choices=Audience)
    # Empty for the default, which is any one person of the audience.
    stages = models.JSONField(default=list, blank=True)
    stage = models.PositiveSmallIntegerField(default=0)
    owner = models.CharField(max_length=150, blank=True)
    escalation_group = models.CharField(max_length=100, blank=True)
    # The current stage's group and excluded owner, copied out for the inbox's query.
    group = models.CharField(max_length=100, blank=True)
    excluded = models.CharField(max_length=150, blank=True)
    priority = models.CharField(max_length=16, choices=Priority, default=Priority.NORMAL)
    status = models.CharField(max_length=16, choices=Status, default=Status.PENDING)
    revision = models.PositiveIntegerField(default=1)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    deadline = models.DateTimeField()
    escalated = models.BooleanField(default=False)
    edited = models.BooleanField(default=False)
    decided_by = models.CharField(max_length=150, blank=True)
    decided_at = models.DateTimeField(null=True, blank=True)
    comment = models.TextField(blank=True)
    sealed_comment = models.TextField(blank=True)

    class Meta:
        verbose_name = _("request")
        verbose_name_plural = _("requests")
        ordering = ["-created_at"]
        indexes = [
            models.Index(fields=["status", "deadline"], name="approval_due"),
            models.Index(fields=["run_id", "status"], name="approval_run"),
            models.Index(fields=["agent", "status", "created_at"], name="approval_agent"),
            models.Index(fields=["agent", "created_at"], name="approval_agent_time"),
            models.Index(
                fields=["status", "created_at"], condition=DECIDED, name="approval_decided"
            ),
            models.Index(fields=["kind", "created_at"], condition=UNUSUAL, name="approval_kind"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["kind", "subject_id"],
                condition=models.Q(status="pending"),
                name="approval_one_open_per_subject",
            )
        ]

    def __str__(self) -> str:
        return self.title

    @property
    def is_pending(self) -> bool:
        return self.status == Status.PENDING

    @property
    def chain(self) -> list[Stage]:
        return list(self.stages) or [ANY_ONE]

    @property
    def current_stage(self) -> Stage:
        return self.chain[self.stage]

    @property
    def votes_cast(self) -> "list[Vote]":
        return list(self.votes.all()) if self.stages else []

    @property
    def takes_votes(self) -> bool:
        return self.is_pending and bool(self.stages)

    def enter(self, stage: int) -> None:
        self.stage, self.group = stage, self.chain[stage]["group"]
        self.excluded = self.owner if self.chain[stage]["exclude_owner"] else ""


class Vote(models.Model):
    """A yes to the current revision. An edit deletes the votes, which the audit log keeps."""

    approval = models.ForeignKey(Approval, models.CASCADE, related_name="votes", db_index=False)
    voter = models.CharField(max_length=150)
    stage = models.PositiveSmallIntegerField()
    comment = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["approval", "voter"], name="vote_once")]

    def __str__(self) -> str:
        return self.voter
