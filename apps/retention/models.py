import uuid

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.core import crypto


class Scope(models.TextChoices):
    RUN = "run", _("Run")
    TASK = "task", _("Task")
    WORKFLOW = "workflow", _("Workflow")
    EXECUTION = "execution", _("Execution")
    AGENT = "agent", _("Agent")
    PERSON = "person", _("Person")


class Erasure(models.Model):
    """An admin's request to erase payloads. A large one is carried out a batch at a time."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    scope = models.CharField(max_length=16, choices=Scope)
    target = models.CharField(max_length=150)
    reason = models.TextField()
    requested_by = models.CharField(max_length=150)
    # So that a row which was merely written into the database is not carried out.
    signature = models.CharField(max_length=64)
    # The preview, as it was when it was requested.
    counts = models.JSONField(default=dict)
    # The last id that was dealt with, by model.
    progress = models.JSONField(default=dict)
    # Work that was unfinished when its turn came.
    skipped = models.PositiveIntegerField(default=0)
    error = models.CharField(max_length=200, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True, blank=True, db_index=True)

    class Meta:
        verbose_name = _("erasure")
        verbose_name_plural = _("erasures")
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return f"{self.scope} {self.target}"

    @property
    def status(self) -> str:
        return "failed" if self.error else "completed" if self.finished_at else "running"

    def expected_signature(self) -> str:
        terms = [self.scope, self.target, self.reason, self.requested_by]
        return crypto.digest(["erasure", str(self.pk), self.created_at.isoformat(), *terms])


class Horizon(models.Model):
    """How far along the audit log pruning has come. There is one row."""

    position = models.PositiveBigIntegerField(default=0)
    reached = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return f"Pruned up to entry {self.position}"
