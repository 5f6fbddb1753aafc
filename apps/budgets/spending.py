"""The gate's side of budgets. Their rows are locked after the run's, and before its standing."""

from datetime import timedelta
from decimal import Decimal
from functools import lru_cache

from django.db.models import Q

from apps.budgets import selectors
from apps.budgets.amounts import dollars, micros
from apps.budgets.models import Budget, Day
from apps.core import db
from apps.core.rows import Lookup
from apps.policy import matching
from apps.runs.models import Action, ActionStatus, Run

_LOCKED = Lookup(Budget, "agent_id = %s OR owner_id = %s ORDER BY id", lock=True)
_MOST_MICROS = 2**62


def shortfall(action: Action) -> dict[str, str] | None:
    """The lock is held until the action is stored, which is what reserves its estimate."""
    # A call that is said to be free fits always, and one that names no cost unless it is overspent.
    if action.is_undo or action.estimated_cost == 0 or not _any_is_set(matching.held()):
        return None
    # One that is judged again, after an edit or a change to its tool, has its share already.
    if action.approval_id or action.status == ActionStatus.APPROVED:
        return None
    estimate = micros(action.estimated_cost or Decimal(0))
    for budget in _LOCKED.all(action.agent_id, action.run.owner_id):
        if estimate > (left := selectors.use_of(budget, besides=action.pk).left):
            return {
                "holder": str(budget),
                "daily": str(dollars(budget.daily_micros)),
                "left": str(dollars(max(left, 0))),
                "estimate": str(dollars(estimate)) if estimate else "",
            }
    return None


def charge(run: Run, agent_id: str, cost: Decimal) -> None:
    day = selectors.today()
    for budget in _LOCKED.all(agent_id, run.owner_id):
        if budget.day < day:
            Day.objects.create(budget=budget, date=budget.day, spent_micros=budget.spent_micros)
            budget.days.filter(date__lt=day - timedelta(days=selectors.DAYS_KEPT)).delete()
            db.change(budget, day=day, spent_micros=0)
        db.change(budget, spent_micros=min(budget.spent_micros + micros(cost), _MOST_MICROS))


def used_up(run: Run) -> Budget | None:
    """A budget that leaves this run nothing to ask a model with."""
    over_it = Budget.objects.filter(Q(agent=run.agent_id) | Q(owner=run.owner_id))
    return next((budget for budget in over_it if selectors.use_of(budget).left <= 0), None)


@lru_cache(maxsize=1)
def _any_is_set(_book: matching.Matcher) -> bool:
    """Setting a budget renews the rule book, which the gate has just read. So this is no query."""
    return Budget.objects.exists()
