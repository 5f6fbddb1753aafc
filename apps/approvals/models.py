import uuid

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.agents.models import Agent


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


class Approval(models.Model):
    """A question put to people. The handler of its kind knows what it is about."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    kind = models.CharField(max_length=32)
    subject_id = models.CharField(max_length=150)
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="approvals", db_index=False)
    run_id = models.UUIDField(null=True, blank=True, db_index=True)
    title = models.CharField(max_length=300)
    summary = models.CharField(max_length=200, blank=True)
    # Requests that share a likeness are offered for one answer.
    likeness = models.CharField(max_length=64, blank=True)
    audience = models.CharField(max_length=16, choices=Audience)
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
            models.Index(fields=["agent", "status"], name="approval_agent"),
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
