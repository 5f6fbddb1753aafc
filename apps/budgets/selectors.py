from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Any
from uuid import UUID

from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.accounts.models import User
from apps.agents import selectors as agents
from apps.budgets.models import Budget
from apps.core import db
from apps.core.access import Caller, Role
from apps.core.errors import NotFound

DAYS_KEPT = 30
_NO_ACTION = UUID(int=0)

# The first two conditions repeat those of the index `action_reserving`, or SQLite would not use it.
# A call that is held with its run has not been judged yet, and has no approval.
_RESERVED = """
    SELECT SUM(CAST(ROUND(a.estimated_cost * 1000000) AS BIGINT))
    FROM runs_action a JOIN runs_run r ON r.id = a.run_id
    WHERE a.estimated_cost IS NOT NULL AND a.finished_at IS NULL
    AND (a.status IN ('approved', 'executing')
        OR (a.status = 'pending' AND a.approval_id IS NOT NULL)
        OR (a.status = 'unknown' AND a.started_at >= %s))
    AND a.id <> %s AND """


@dataclass(frozen=True)
class Use:
    """A budget as it stands today, in millionths of a dollar."""

    budget: Budget
    spent: int
    reserved: int

    @property
    def left(self) -> int:
        """Below zero when calls cost more than was estimated, or the budget was lowered."""
        return self.budget.daily_micros - self.spent - self.reserved


def today() -> date:
    return timezone.now().astimezone(UTC).date()


def midnight(day: date) -> datetime:
    return datetime.combine(day, time(), UTC)


def use_of(budget: Budget, *, besides: UUID = _NO_ACTION) -> Use:
    """What is reserved is read from the open calls, so no way of ending one can leak it."""
    day = today()
    whose = "a.agent_id = %s" if budget.agent_id else "r.owner_id = %s"
    since: Any = connection.ops.adapt_datetimefield_value(midnight(day))
    with connection.cursor() as cursor:
        cursor.execute(_RESERVED + whose, [since, besides.hex, budget.agent_id or budget.owner_id])
        reserved = int(cursor.fetchone()[0] or 0)
    # Another server's clock may have reached tomorrow first.
    return Use(budget, budget.spent_micros if budget.day >= day else 0, reserved)


def budgets(reader: Caller) -> QuerySet[Budget]:
    reader.require(Role.VIEWER)
    return Budget.objects.select_related("owner", "agent").order_by("id")


def holder(reader: Caller, *, agent_id: str = "", person: str = "") -> dict[str, Any]:
    """The field of a budget that names this agent or person."""
    if agent_id:
        return {"agent": agents.agent(reader, agent_id)}
    reader.require(Role.VIEWER)
    return {"owner": db.find(User.objects.all(), username=person)}


def budget(reader: Caller, **whose: str) -> Budget:
    if found := Budget.objects.filter(**holder(reader, **whose)).first():
        return found
    raise NotFound(_("No budget is set."), code="no_budget")


def over_agent(reader: Caller, agent_id: str) -> list[Use]:
    """Its own budget and its owner's."""
    owner_id, rows = agents.agent(reader, agent_id).owner_id, budgets(reader)
    return [use_of(row) for row in rows.filter(agent=agent_id) | rows.filter(owner=owner_id)]


def history(budget: Budget) -> list[tuple[date, int]]:
    """What was spent on each day since it was first set, as far back as is kept."""
    spent = {day.date: day.spent_micros for day in budget.days.all()}
    spent[budget.day] = budget.spent_micros
    days = [today() - timedelta(days=ago) for ago in reversed(range(DAYS_KEPT))]
    return [(day, spent.get(day, 0)) for day in days if day >= min(spent)]
