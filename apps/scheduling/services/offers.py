"""Giving queued tasks to online agents. An offer holds a slot until a claim collects it."""

import heapq
from datetime import timedelta
from typing import Any

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from apps.agents.models import Agent
from apps.core import db
from apps.core.access import SYSTEM
from apps.runs.models import Halt
from apps.scheduling import queues, selectors
from apps.scheduling.models import Presence, Stage, Status, Task, type_line
from apps.scheduling.services import states

OFFER = timedelta(seconds=5)


def dispatch(type_id: str, *, most: int, agent_id: str | None = None, line: str = "") -> list[Task]:
    """Offer the head of the type's queue, or of one agent's. The caller holds the type's lock."""
    free = _with_free_slots(type_id)
    rows = (free.filter(pk=agent_id) if agent_id else free).values_list(
        "load", "is_waiting", "presence__served_at", "pk", "max_concurrent_tasks", "task_types"
    )
    # Of two with the same load, the one that is asking starts sooner.
    agents: list[tuple[Any, ...]] = [
        (load, not is_waiting, *rest) for load, is_waiting, *rest in rows
    ]
    heapq.heapify(agents)
    offered: list[Task] = []
    while agents and len(offered) < most:
        load, is_silent, served_at, agent, slots, task_types = heapq.heappop(agents)
        if not (next_up := queues.heads([line or type_line(type_id)], 1, task_types)):
            if task_types:
                continue
            break
        if (task := selectors.settled(next_up[0])).line:
            changes = {"holder_id": agent, "agent_id": agent, "due_at": timezone.now() + OFFER}
            states.move(task, "offered", SYSTEM, Status.RUNNING, stage=Stage.OFFERED, **changes)
            offered.append(task)
            load += 1
        if load < slots:
            heapq.heappush(agents, (load, is_silent, served_at, agent, slots, task_types))
    return offered


def dispatch_line(task: Task, *, most: int = 1) -> list[Task]:
    return dispatch(task.agent_type_id, most=most, agent_id=task.for_agent_id, line=task.own_line)


def take_back(task: Task) -> None:
    """Its agent never came for it, which costs the task no attempt."""
    Presence.objects.filter(pk=task.holder_id).update(missed_offer=True, waiting_until=None)
    earlier = task.run.agent_id if task.run else None
    states.enqueue(task, "offer_lapsed", SYSTEM, agent_id=earlier)


def serve_the_waiting() -> None:
    """For when the hint that a task had joined a queue was lost."""
    waiting = Presence.objects.filter(waiting_until__gt=timezone.now())
    for type_id in waiting.values_list("agent__type", flat=True).distinct():
        if queues.heads([type_line(type_id)], 1) and _with_free_slots(type_id).exists():
            with db.atomic():
                selectors.lock_type(type_id)
                dispatch(type_id, most=100)


def _with_free_slots(type_id: str) -> QuerySet[Any]:
    halted = Halt.objects.filter(Q(agent_id="") | Q(agent_id=OuterRef("pk")))
    present = Agent.objects.filter(
        ~Exists(halted), type=type_id, is_active=True, presence__missed_offer=False
    )
    is_waiting = Q(
        presence__waiting_until__isnull=False, presence__waiting_until__gt=timezone.now()
    )
    counted = present.annotate(load=Count("held"), is_waiting=is_waiting).order_by()
    return counted.filter(Q(is_waiting=True) | Q(load__gt=0), load__lt=F("max_concurrent_tasks"))
