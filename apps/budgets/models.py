"""Amounts are stored in millionths of a dollar, since SQLite has no exact decimals."""

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.accounts.models import User
from apps.agents.models import Agent


class Budget(models.Model):
    """What one agent, or all the runs of one owner, may spend in a day."""

    agent = models.OneToOneField(Agent, models.PROTECT, null=True, blank=True, related_name="+")
    owner = models.OneToOneField(User, models.PROTECT, null=True, blank=True, related_name="+")
    daily_micros = models.PositiveBigIntegerField()
    # The last day on which it was charged, and with how much. Earlier ones are `days`.
    day = models.DateField()
    spent_micros = models.PositiveBigIntegerField(default=0)
    set_by = models.CharField(max_length=150)
    set_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = _("budget")
        verbose_name_plural = _("budgets")
        constraints = [
            models.CheckConstraint(
                condition=Q(agent=None) ^ Q(owner=None), name="budget_has_one_holder"
            )
        ]

    def __str__(self) -> str:
        return self.owner.username if self.owner else str(self.agent_id)


class Day(models.Model):
    budget = models.ForeignKey(Budget, models.CASCADE, related_name="days", db_index=False)
    date = models.DateField()
    spent_micros = models.PositiveBigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["budget", "date"], name="budget_day")]

    def __str__(self) -> str:
        return self.date.isoformat()
