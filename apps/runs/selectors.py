from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from apps.audit.models import Event
from apps.core import db
from apps.core.access import Caller, Role
from apps.runs.models import Action, Run


def _scope(reader: Caller) -> dict[str, str]:
    if reader.is_agent:
        return {"agent_id": reader.name}
    reader.require(Role.VIEWER)
    return {}


def runs(reader: Caller, **filters: Any) -> QuerySet[Run]:
    return Run.objects.select_related("agent", "owner").filter(**filters).filter(**_scope(reader))


def run(reader: Caller, run_id: UUID) -> Run:
    return db.find(runs(reader), pk=run_id)


def locked_run(actor: Caller, **lookup: Any) -> Run:
    return db.find(db.locked(Run.objects.select_related("agent")), **lookup, **_scope(actor))


def actions(reader: Caller, **filters: Any) -> QuerySet[Action]:
    return Action.objects.filter(**filters, **_scope(reader)).order_by("created_at")


def brief(rows: QuerySet[Action]) -> QuerySet[Action]:
    """For lists, which show an action's summary and preview."""
    return rows.defer("arguments", "sealed_arguments", "output", "sealed_result", "error")


def action(reader: Caller, action_id: UUID) -> Action:
    return db.find(actions(reader).select_related("run"), pk=action_id)


def locked_action(actor: Caller, action_id: UUID | str) -> Action:
    """The action, read after its run was locked. Use `action.run`, which is the locked copy."""
    owning = db.locked(Run.objects.select_related("agent")).order_by()
    for locked in owning.filter(actions=action_id, **_scope(actor)):
        return locked.actions.get(pk=action_id)
    return db.find(Action.objects.none())


def events(run_id: UUID, *, after: int = 0) -> QuerySet[Event]:
    """The caller has made sure that its reader may see the run."""
    return Event.objects.filter(run_id=run_id, seq__gt=after).order_by("seq")


def earlier_decisions(action: Action) -> QuerySet[Action]:
    """What people said to this agent's other calls of the tool, newest first."""
    same_tool = Action.objects.filter(agent_id=action.agent_id, tool=action.tool)
    answered = same_tool.filter(approval__status__in=["approved", "rejected"])
    return answered.exclude(pk=action.pk).select_related("approval").order_by("-created_at")
