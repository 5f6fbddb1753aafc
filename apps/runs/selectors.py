from collections.abc import Collection, Iterable
from operator import attrgetter
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet

from apps.approvals import selectors as approvals
from apps.approvals.models import Approval
from apps.audit.models import Event
from apps.core import db, rows
from apps.core.access import Caller, Role
from apps.core.planning import unindexed
from apps.core.rows import Lookup
from apps.runs.models import ASKED, Action, Load, Run, RunStatus
from apps.trust.models import Standing
from apps.wisunits.models import State, Unit

_RUN = Lookup(Run, "id = %s")
_CONVERSATION = Lookup(Run, "agent_id = %s AND conversation = %s ORDER BY created_at DESC LIMIT 20")
# The last condition is the index's own, without which SQLite would not use it.
_RUN_BY_KEY = Lookup(Run, """agent_id = %s AND "key" = %s AND NOT ("key" = '')""")
_LOCK_RUN = Lookup(Run, "id = %s", lock=True)
_LOCK_RUN_OF_ACTION = Lookup(Run, "id = (SELECT run_id FROM runs_action WHERE id = %s)", lock=True)
_ACTION = Lookup(Action, "id = %s")
_ACTION_BY_KEY = Lookup(Action, 'run_id = %s AND "key" = %s')
_ACTION_BY_ALIAS = Lookup(Action, "run_id = %s AND alias = %s")
_UNFINISHED = Lookup(
    Action, "run_id = %s AND status IN ('pending', 'approved', 'executing') ORDER BY created_at"
)
_MADE = Lookup(
    Action,
    "run_id = %s AND called_by = '' AND undoes_id IS NULL",
    only=("id", "run_id", "agent_id", "tool", "started_at", "approval_id"),
)
_LOCK_REQUESTS = Lookup(Approval, "run_id = %s AND status = 'pending'", lock=True)
_CONTESTED = Lookup(Action, "run_id = %s AND request_digest = %s AND contested > ''")


def _reachable(found: Run | None, reader: Caller, sought: type[Run | Action]) -> Run:
    if found is None or found.agent_id != _scope(reader).get("agent_id", found.agent_id):
        raise db.no_such(sought)
    return found


def _own_or_former(found: Run | None, reader: Caller) -> Run:
    if found and reader.is_agent and reader.name in found.former_agents:
        return found
    return _reachable(found, reader, Run)


def _scope(reader: Caller) -> dict[str, str]:
    if reader.is_agent:
        return {"agent_id": reader.name}
    reader.require(Role.VIEWER)
    return {}


def runs(reader: Caller, **filters: Any) -> QuerySet[Run]:
    state = Q(status=filters.pop("status")) if "status" in filters else Q()
    rest = Q(**filters) & Q(**_scope(reader))
    # Most runs succeed, so an agent narrows a list more than that status, and less than any other.
    if state == Q(status=RunStatus.SUCCEEDED):
        state = unindexed(state) if reader.is_agent or "agent_id" in filters else state
    elif state:
        rest = unindexed(rest)
    return Run.objects.select_related("agent", "owner").filter(state, rest)


def listed(reader: Caller, **filters: Any) -> QuerySet[Run]:
    """For lists. `asking` says that the run waits for a person."""
    asking = Exists(approvals.pending(run_id=OuterRef("pk")))
    return runs(reader, **filters).defer("output").annotate(asking=asking)


def with_standings(found: list[Run]) -> list[Run]:
    """Reads at once what their levels depend on."""
    standings = Standing.objects.filter(
        agent__in={run.agent_id for run in found},
        owner__in={run.owner_id for run in found},
        task_type__in={run.task_type for run in found},
    )
    whose = attrgetter("agent_id", "owner_id", "task_type")
    known = {whose(standing): standing for standing in standings}
    for run in found:
        run.standing = known.get(whose(run)) or Standing()
    return found


def run(reader: Caller, run_id: UUID) -> Run:
    return db.find(runs(reader), pk=run_id)


def bare_run(actor: Caller, run_id: UUID) -> Run:
    """Quickly, for work that is done before the lock is taken."""
    return _reachable(_RUN.first(run_id), actor, Run)


def locked_run(actor: Caller, run_id: UUID | None) -> Run:
    return _reachable(_LOCK_RUN.first(run_id), actor, Run)


def run_to_ask_in(agent: Caller, run_id: UUID, *, lock: bool = False) -> Run:
    """Also for an agent that has lost the run's task to another, and must be told so."""
    return _own_or_former((_LOCK_RUN if lock else _RUN).first(run_id), agent)


def run_by_key(agent_id: str, key: str) -> Run | None:
    return _RUN_BY_KEY.first(agent_id, key)


def conversation(agent: Caller, name: str) -> list[Run]:
    """Its latest runs, newest first."""
    return _CONVERSATION.all(agent.name, name)


def actions(reader: Caller, **filters: Any) -> QuerySet[Action]:
    found = Action.objects.filter(**filters).order_by("created_at")
    if scope := _scope(reader):
        # In a task's run, an earlier attempt's may have been another agent's.
        return found.filter(Q(**scope) | Q(run__agent_id=reader.name))
    return found


def brief(found: QuerySet[Action]) -> QuerySet[Action]:
    """For lists, which show an action's summary and preview."""
    return found.defer("arguments", "sealed_arguments", "output", "sealed_result", "error")


def action(reader: Caller, action_id: UUID) -> Action:
    return db.find(actions(reader).select_related("run"), pk=action_id)


def locked_action(actor: Caller, action_id: UUID) -> Action:
    """The action, read after its run was locked. Use `action.run`, which is the locked copy."""
    locked = _LOCK_RUN_OF_ACTION.first(action_id)
    found = _ACTION.first(action_id)
    if found is None or locked is None:
        raise db.no_such(Action)
    is_its_own = actor.is_agent and found.agent_id == actor.name
    found.run = locked if is_its_own else _reachable(locked, actor, Action)
    return found


def action_by_key(run: Run, key: str) -> Action | None:
    found = _ACTION_BY_KEY.first(run.pk, key)
    if found is None and run.attempt > 1:
        found = _ACTION_BY_ALIAS.first(run.pk, key)
    if found:
        found.run = run
    return found


def unfinished_actions(run: Run) -> list[Action]:
    found = _UNFINISHED.all(run.pk)
    for action in found:
        action.run = run
    return found


def locked_requests(run: Run) -> list[Approval]:
    """Those that are open."""
    return _LOCK_REQUESTS.all(run.pk)


def own_calls(run: Run) -> list[Action]:
    """Those that its agent thought of, each with only its tool, its start and its request."""
    return [action for action in _MADE.all(run.pk) if action.agent_id == run.agent_id]


def lock_runs(run_ids: Iterable[UUID]) -> list[Run]:
    return rows.read_ahead_for_each(_LOCK_RUN, run_ids)


def read_ahead_to_end(run_ids: Collection[UUID]) -> None:
    lookups: list[Lookup[Any]] = [_UNFINISHED, _MADE, _LOCK_REQUESTS]
    for lookup in lookups:
        rows.read_ahead_for_each(lookup, run_ids)


def asking_by_key(run: Run, key: str) -> rows.Question:
    return _ACTION_BY_KEY, run.pk, key


def asking_by_id(action_id: UUID) -> rows.Question:
    return _ACTION, action_id


def actions_by_id(action_ids: Iterable[UUID]) -> dict[UUID, Action]:
    return {action.pk: action for action in rows.read_ahead_for_each(_ACTION, action_ids)}


def action_in(run: Run, action_id: UUID) -> Action:
    """The caller holds the run's lock."""
    if (found := _ACTION.first(action_id)) is None or found.run_id != run.pk:
        raise db.no_such(Action)
    found.run = run
    return found


def contested_repeats(action: Action) -> list[Action]:
    """The same call in the same run, where a person rejected or edited it."""
    return _CONTESTED.all(action.run_id, action.request_digest)


def events(run_id: UUID, *, after: int = 0) -> QuerySet[Event]:
    """The caller has made sure that its reader may see the run."""
    return Event.objects.filter(run_id=run_id, seq__gt=after).order_by("seq")


def earlier_decisions(action: Action) -> QuerySet[Action]:
    """What people said to this agent's other calls of the tool, newest first."""
    # As a range, the tool stays in the ordering. Otherwise PostgreSQL reads all actions by time,
    # hoping to meet one soon, and for a tool that has always run alone it never does.
    same_tool = Action.objects.filter(
        ASKED, agent_id=action.agent_id, tool__range=[action.tool] * 2
    )
    answered = same_tool.filter(approval__status__in=["approved", "rejected"])
    return (
        answered.exclude(pk=action.pk).select_related("approval").order_by("-tool", "-created_at")
    )


def loads_of(unit: Unit) -> QuerySet[Load]:
    """The runs that were given the unit, newest first. The caller has checked who reads this."""
    return _loads().filter(unit=unit).select_related("run__agent").defer("run__output").reverse()


def loads_in(run: Run) -> QuerySet[Load]:
    """Oldest first."""
    return _loads().filter(run=run).select_related("unit__namespace")


def held_versions(run: Run) -> dict[str, UUID]:
    """The version that the run stays at, by unit: its first, unless that draft was turned down."""
    loads = run.loads.exclude(version__state=State.DISCARDED).order_by("-id")
    return dict(loads.values_list("unit", "version"))


def _loads() -> QuerySet[Load]:
    unread = ("version__document", "version__files", "version__findings")
    return Load.objects.select_related("version").defer(*unread).order_by("id")
