from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import Count, Min, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.agents.models import Agent, AgentType
from apps.core import payloads, rows
from apps.core.access import SYSTEM, Caller, Role
from apps.core.errors import Invalid, NotFound
from apps.core.rows import Lookup
from apps.runs import selectors as runs
from apps.runs.models import Halt, Run
from apps.scheduling.models import OPEN, Presence, Status, Task

_TASK = Lookup(Task, "task_id = %s")
_RUN_OF = Lookup(Task, "task_id = %s", only=("id", "task_id", "run_id"))
_LOCK_TYPE = Lookup(AgentType, "id = %s", lock=True)
_LOCK_RUN = Lookup(Run, "id = (SELECT run_id FROM scheduling_task WHERE task_id = %s)", lock=True)
_LARGE = ("data", "sealed_data", "result", "sealed_result", "sealed_checkpoint")


def tasks(reader: Caller, **filters: Any) -> QuerySet[Task]:
    found = Task.objects.select_related("owner").filter(**filters)
    if reader.is_agent:
        return found.filter(agent_id=reader.name)
    reader.require(Role.VIEWER)
    return found


def brief(found: QuerySet[Task]) -> QuerySet[Task]:
    return found.defer(*_LARGE)


def task(reader: Caller, task_id: str) -> Task:
    reader.require(Role.VIEWER, "agent")
    found = stored(task_id)
    if found is None or (reader.is_agent and found.agent_id != reader.name):
        raise no_such(task_id)
    return found


def stored(task_id: str) -> Task | None:
    return _TASK.first(task_id)


def asking_by_id(task_id: str) -> rows.Question:
    return _TASK, task_id


def read_ahead(task_ids: Iterable[str]) -> list[Task]:
    return rows.read_ahead_for_each(_TASK, task_ids)


def run_ids(task_ids: Collection[str]) -> list[UUID]:
    found = rows.read_ahead_for_each(_RUN_OF, task_ids)
    return [task.run_id for task in found if task.run_id]


def of_run(run: Run) -> Task:
    """The caller holds the run's lock, or only reads."""
    found = _TASK.all(run.task_id)[0]
    found.run = run
    return found


def with_locked_run(task_id: str) -> Task | None:
    """The task if it has a run, whose lock guards it."""
    if (run := _LOCK_RUN.first(task_id)) is None:
        return None
    _TASK.hold(task_id)
    return of_run(run)


def locked(found: Task) -> Task:
    """The task afresh, under whichever lock guards it."""
    lock_type(found.agent_type_id)
    return with_locked_run(found.task_id) or _TASK.all(found.task_id)[0]


def settled(found: Task) -> Task:
    """For one who read the task under its type's lock: with a run, it may have changed since."""
    return of_run(runs.locked_run(SYSTEM, found.run_id)) if found.run_id else found


def lock_type(type_id: str) -> AgentType:
    if (kind := _LOCK_TYPE.first(type_id)) is None:
        raise unknown_type(type_id)
    return kind


def no_such(task_id: str) -> NotFound:
    message = _("There is no task %(id)s.") % {"id": payloads.shorten(task_id, 150)}
    return NotFound(message, code="SCH_001")


def unknown_type(type_id: str) -> Invalid:
    known = ", ".join(AgentType.objects.values_list("pk", flat=True)[:20]) or "—"
    message = _("There is no agent type called %(id)s. The types are: %(known)s.")
    return Invalid(message % {"id": type_id, "known": known}, code="SCH_002")


@dataclass(frozen=True)
class Member:
    agent: Agent
    load: int
    is_online: bool
    is_halted: bool


@dataclass(frozen=True)
class Pool:
    type: AgentType
    members: list[Member]
    counts: dict[str, int]
    oldest_queued_at: Any

    @property
    def online(self) -> int:
        return sum(member.is_online for member in self.members)

    @property
    def capacity(self) -> int:
        usable = [m for m in self.members if m.is_online and not m.is_halted]
        return sum(member.agent.max_concurrent_tasks for member in usable)


def pools(reader: Caller, types: list[AgentType]) -> list[Pool]:
    reader.require(Role.VIEWER)
    names = [kind.pk for kind in types]
    agents = Agent.objects.filter(type__in=names, is_active=True).annotate(load=Count("held"))
    waiting = Presence.objects.filter(agent__type__in=names, waiting_until__gt=timezone.now())
    asking = set(waiting.values_list("pk", flat=True))
    halted = set(Halt.objects.values_list("agent_id", flat=True))
    members = [
        Member(a, a.load, a.pk in asking or a.load > 0, bool(halted & {"", a.pk}))
        for a in agents.order_by("pk")
    ]
    unfinished = Task.objects.filter(agent_type__in=names, status__in=OPEN).order_by()
    sums = unfinished.values_list("agent_type", "status").annotate(Count("pk"), Min("queued_at"))
    found = {(kind, status): (count, oldest) for kind, status, count, oldest in sums}
    return [
        Pool(
            kind,
            [member for member in members if member.agent.type == kind.pk],
            {str(status): found.get((kind.pk, status), (0,))[0] for status in OPEN},
            found.get((kind.pk, Status.QUEUED), (0, None))[1],
        )
        for kind in types
    ]
