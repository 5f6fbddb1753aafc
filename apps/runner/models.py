import uuid
from typing import Any

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from apps.core.fields import ExactJSONField
from apps.runs.models import Run
from apps.safety import storage


class McpServer(models.Model):
    class Status(models.TextChoices):
        PENDING = "pending", pgettext_lazy("MCP server", "Not reached yet")
        READY = "ready", pgettext_lazy("MCP server", "Ready")
        FAILED = "failed", _("Failed")

    name = models.CharField(primary_key=True, max_length=24)
    transport = models.CharField(max_length=8)
    # For people: the masked command, or the URL's origin. `sealed` has the whole.
    address = models.TextField()
    secret_names = models.JSONField(default=list, blank=True)
    sealed = models.TextField()
    # New with each change, so that what an earlier connection found is not stored.
    revision = models.UUIDField(default=uuid.uuid4)
    status = models.CharField(max_length=16, choices=Status, default=Status.PENDING)
    error = models.TextField(blank=True)
    # The server's own name for each of its tools, by the name that the agent announced.
    tools = ExactJSONField(default=dict, blank=True)
    checked_at = models.DateTimeField(null=True, blank=True)
    # When to ask it for its tools. Whoever does moves this on, in case they die meanwhile.
    check_at = models.DateTimeField(null=True, blank=True, default=timezone.now)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = _("MCP server")
        verbose_name_plural = _("MCP servers")
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def seal(self, target: dict[str, Any]) -> None:
        self.sealed = storage.seal(target, context=f"mcp_server/{self.pk}")

    def unseal(self) -> dict[str, Any]:
        """`command` and `env`, or `url` and `headers`."""
        return dict(storage.reveal({}, self.sealed, context=f"mcp_server/{self.pk}"))


class Checkpoint(models.Model):
    """Where the hosted agent is in a task's run. The run's lock guards it."""

    class Status(models.TextChoices):
        DUE = "due", pgettext_lazy("hosted task", "About to start")
        WORKING = "working", pgettext_lazy("hosted task", "Working")
        WAITING = "waiting", pgettext_lazy("hosted task", "Waiting for a person")
        IDLE = "idle", pgettext_lazy("hosted task", "Idle")

    run = models.OneToOneField(Run, models.PROTECT, primary_key=True, related_name="+")
    status = models.CharField(max_length=16, choices=Status, default=Status.DUE)
    lease = models.CharField(max_length=64, blank=True)
    # Names the one thread that may write here, until `held_until` unless it renews that.
    turn = models.UUIDField(null=True, blank=True)
    held_until = models.DateTimeField(null=True, blank=True)
    # While it waits: the last of the run's events that it has taken into account.
    seen_seq = models.PositiveIntegerField(default=0)
    steps = models.PositiveIntegerField(default=0)
    # The conversation holds tool results whole, so all of it is encrypted.
    sealed = models.TextField(blank=True)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = _("checkpoint")
        verbose_name_plural = _("checkpoints")
        ordering = ["-updated_at"]
        indexes = [
            models.Index(fields=["status"], condition=~Q(status="idle"), name="checkpoint_active")
        ]

    def __str__(self) -> str:
        return str(self.pk)

    @property
    def context(self) -> str:
        return f"checkpoint/{self.pk}"
