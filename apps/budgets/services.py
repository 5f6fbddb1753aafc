from decimal import Decimal
from typing import Any

from django.db.models import Sum
from django.db.models.functions import Coalesce
from django.utils import timezone

from apps.audit import services as audit
from apps.budgets import selectors
from apps.budgets.amounts import dollars, micros
from apps.budgets.models import Budget
from apps.core import db
from apps.core.access import Caller
from apps.policy import rules
from apps.runs.models import Action, ActionStatus, Run


def set_budget(*, actor: Caller, daily_usd: Decimal, **whose: str) -> Budget:
    """`whose` is `agent_id` or `person`."""
    with rules.changing(actor):
        holder = selectors.holder(actor, **whose)
        terms = {"daily_micros": micros(daily_usd), "set_by": actor.name, "set_at": timezone.now()}
        if budget := db.locked(Budget.objects.filter(**holder)).first():
            db.change(budget, **terms)
        else:
            so_far = {"day": selectors.today(), "spent_micros": _spent_today(**holder)}
            budget = Budget.objects.create(**holder, **terms, **so_far)
        _record("budget.set", budget, actor)
    return budget


def remove_budget(*, actor: Caller, **whose: str) -> Budget:
    with rules.changing(actor):
        budget = db.find(db.locked(Budget.objects.all()), pk=selectors.budget(actor, **whose).pk)
        _record("budget.removed", budget, actor)
        Budget.objects.filter(pk=budget.pk).delete()
    return budget


def _spent_today(agent: Any = None, owner: Any = None) -> int:
    since = selectors.midnight(selectors.today())
    runs = Run.objects.filter(**{"agent": agent} if agent else {"owner": owner})
    calls = Action.objects.filter(**{"agent": agent} if agent else {"run__owner": owner})
    calls = calls.filter(created_at__gte=since)
    sums = [
        runs.filter(created_at__gte=since).aggregate(usd=Sum("model_cost")),
        calls.filter(status=ActionStatus.FAILED).aggregate(usd=Sum("cost")),
        calls.filter(status=ActionStatus.SUCCEEDED).aggregate(
            usd=Sum(Coalesce("cost", "estimated_cost"))
        ),
    ]
    return sum(micros(round(each["usd"] or Decimal(0), 6)) for each in sums)


def _record(kind: str, budget: Budget, actor: Caller) -> None:
    facts = {"holder": str(budget), "daily_usd": str(dollars(budget.daily_micros))}
    subject = ("budget", budget.pk)
    audit.record(kind, actor=actor, subject=subject, agent_id=budget.agent_id or "", data=facts)
