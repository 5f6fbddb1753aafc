from typing import Any

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from apps.accounts.models import Key, User
from apps.agents import arguments
from apps.agents.hints import Hints
from apps.core.fields import ExactJSONField
from apps.safety import storage


class Level(models.TextChoices):
    """How much an agent may do alone, least first."""

    APPROVE = "approve", pgettext_lazy("level", "Approve")
    SUPERVISE = "supervise", pgettext_lazy("level", "Supervise")
    CONFIRM = "confirm", pgettext_lazy("level", "Confirm")
    AUTO = "auto", pgettext_lazy("level", "Auto")


class AgentType(models.Model):
    """A pool of agents that can do the same tasks. Its lock orders who is given which."""

    id = models.CharField(primary_key=True, max_length=100)
    name = models.CharField(max_length=200, blank=True)
    description = models.TextField(blank=True)
    # What its agents may claim to do. Empty for anything.
    capabilities = models.JSONField(default=list, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = _("agent type")
        verbose_name_plural = _("agent types")
        ordering = ["id"]

    def __str__(self) -> str:
        return self.id


class Agent(models.Model):
    id = models.CharField(primary_key=True, max_length=100)
    name = models.CharField(max_length=200)
    type = models.CharField(max_length=100, db_index=True)
    description = models.TextField(blank=True)
    capabilities = models.JSONField(default=list, blank=True)
    max_concurrent_tasks = models.PositiveIntegerField(default=1)
    owner = models.ForeignKey(User, models.PROTECT, related_name="agents")
    may_name_owner = models.BooleanField(default=False)
    # Empty for any. Rules and trust go by task type, and it is the agent that names it.
    task_types = models.JSONField(default=list, blank=True)
    workspaces = models.JSONField(default=list, blank=True)
    level = models.CharField(max_length=16, choices=Level, default=Level.APPROVE)
    observe = models.BooleanField(default=False)
    is_active = models.BooleanField(default=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = _("agent")
        verbose_name_plural = _("agents")
        ordering = ["id"]

    def __str__(self) -> str:
        return self.id


class AgentKey(Key):
    PREFIX = "wha_"

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="keys")

    class Meta(Key.Meta):
        verbose_name = _("key")
        verbose_name_plural = _("keys")


class Tool(models.Model):
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="tools", db_index=False)
    name = models.CharField(max_length=200)
    # Masked, since a default or an example may be a real secret.
    definition = ExactJSONField()
    sealed_definition = models.TextField(blank=True)
    fingerprint = models.CharField(max_length=64)
    announced_at = models.DateTimeField(default=timezone.now)
    # All below was said of one definition, and does not loosen the next one.
    verified_by = models.CharField(max_length=150, blank=True)
    verified_at = models.DateTimeField(null=True, blank=True)
    overrides = models.JSONField(default=dict, blank=True)
    # Which arguments are commands, SQL or paths, where a person corrected the hub's guess.
    argument_kinds = models.JSONField(default=dict, blank=True)
    auto_classes = models.JSONField(default=list, blank=True)
    # Kept after a change, so that the next review can show the difference.
    last_verified_definition = ExactJSONField(null=True, blank=True)

    class Meta:
        verbose_name = _("tool")
        verbose_name_plural = _("tools")
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["agent", "name"], name="tool_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def verified(self) -> bool:
        return self.verified_at is not None

    @property
    def description(self) -> str:
        return str(self.definition.get("description") or "")

    @property
    def input_schema(self) -> dict[str, Any]:
        whole = storage.reveal(self.definition, self.sealed_definition, context="tool")
        return dict(whole.get("inputSchema") or {})

    @property
    def claims(self) -> Hints:
        """What the tool says of itself, as corrected by a person."""
        return Hints.read((self.definition.get("annotations") or {}) | self.overrides)

    @property
    def hints(self) -> Hints:
        """What the gate believes."""
        return self.claims if self.verified else Hints()

    @property
    def kinds(self) -> dict[str, str]:
        """What each argument is: the hub's guess from the definition, as corrected by a person."""
        declared = arguments.declared(self.definition)
        said = {k: v for k, v in self.argument_kinds.items() if k in declared or not declared}
        return arguments.guess(self.definition) | said
