import uuid

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from apps.agents.models import Agent


class Effect(models.TextChoices):
    ALLOW = "allow", pgettext_lazy("effect", "Allow")
    CONFIRM = "confirm", pgettext_lazy("effect", "Confirm")
    APPROVE = "approve", pgettext_lazy("effect", "Full approval")
    DENY = "deny", pgettext_lazy("effect", "Deny")


class Rule(models.Model):
    """A standing policy. An empty field matches everything."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    name = models.CharField(max_length=200, unique=True)
    effect = models.CharField(max_length=16, choices=Effect)
    tool = models.CharField(max_length=200, blank=True)
    # Text, so that a rule in git can be there before its agent is.
    agent_id = models.CharField(max_length=100, blank=True)
    task_type = models.CharField(max_length=100, blank=True)
    condition = models.TextField(blank=True)
    stages = models.JSONField(default=list, blank=True)
    escalation_group = models.CharField(max_length=100, blank=True)
    enabled = models.BooleanField(default=True)
    changed_by = models.CharField(max_length=150)
    changed_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = _("rule")
        verbose_name_plural = _("rules")
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class RuleBook(models.Model):
    """One row. It locks the rules, and its stamp tells each process when to read them again."""

    stamp = models.UUIDField(default=uuid.uuid4)

    def __str__(self) -> str:
        return str(self.stamp)


class Grant(models.Model):
    """A narrow permission that a person gave with an approval."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="grants", db_index=False)
    tool = models.CharField(max_length=200)
    fingerprint = models.CharField(max_length=64, blank=True)
    call_class = models.CharField(max_length=300, blank=True)
    # The class as shown may be masked or cut, and then stands for more than one.
    class_digest = models.CharField(max_length=64)
    max_risk = models.PositiveSmallIntegerField()
    triggers = models.JSONField(default=list, blank=True)
    max_cost = models.DecimalField(max_digits=16, decimal_places=6)
    # Exactly one of these is set at first. A run's grant gets its expiry when the run ends.
    run_id = models.UUIDField(null=True, blank=True, db_index=True)
    expires_at = models.DateTimeField(null=True, blank=True)
    approval_id = models.UUIDField()
    granted_by = models.CharField(max_length=150)
    created_at = models.DateTimeField(default=timezone.now)
    revoked_by = models.CharField(max_length=150, blank=True)

    class Meta:
        verbose_name = _("grant")
        verbose_name_plural = _("grants")
        ordering = ["-created_at"]
        indexes = [models.Index(fields=["agent", "tool", "expires_at"], name="grant_tool")]

    def __str__(self) -> str:
        return f"{self.tool} for {self.agent_id}"

    @property
    def is_active(self) -> bool:
        return self.expires_at is None or self.expires_at > timezone.now()
