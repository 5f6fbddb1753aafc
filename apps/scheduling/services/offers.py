"""Giving queued tasks to online agents. An offer holds a slot until a claim collects it."""

import heapq
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from django.utils import timezone

from apps.core import db, rows
from apps.core.access import SYSTEM
from apps.scheduling import queues, selectors
from apps.scheduling.models import Presence, Stage, Status, Task, type_line
from apps.scheduling.services import states

OFFER = timedelta(seconds=5)

# Up to so many tasks from the head of a queue, of these task types if any are named.
NextUp = Callable[[int, Sequence[str]], list[Task]]

# By hand, since the ORM took longer to build it than the rest of a submission takes. Of two
# agents with the same load, the one that is asking starts sooner.
_FREE = """
    SELECT load, id, slots, task_types FROM (
        SELECT a.id, a.max_concurrent_tasks AS slots, a.task_types, p.served_at,
            COALESCE(p.waiting_until > %s, FALSE) AS is_waiting,
            (SELECT COUNT(*) FROM scheduling_task t WHERE t.holder_id = a.id) AS load
        FROM agents_agent a JOIN scheduling_presence p ON p.agent_id = a.id
        WHERE a.type = %s AND a.is_active AND NOT p.missed_offer
            AND NOT EXISTS (SELECT 1 FROM runs_halt h WHERE h.agent_id IN ('', a.id))
    ) AS present
    WHERE (is_waiting OR load > 0) AND load < slots
    ORDER BY load, is_waiting DESC, served_at
"""


@dataclass(order=True)
class Free:
    load: int
    turn: int
    agent_id: str
    slots: int
    task_types: list[str]


def dispatch_line(task: Task, *, most: int = 1) -> list[Task]:
    """Offer the head of the queue that this task belongs in. The caller holds its type's lock."""
    return give(free_for(task), partial(queues.heads, [task.own_line]), most)


def free_for(task: Task) -> list[Free]:
    agents = _with_free_slots(task.agent_type_id)
    return [agent for agent in agents if task.for_agent_id in (None, agent.agent_id)]


def give(agents: list[Free], next_up: NextUp, most: int) -> list[Task]:
    """Each task goes to the least loaded of these agents."""
    offered: list[Task] = []
    most = min(most, sum(agent.slots - agent.load for agent in agents))
    # The next tasks for agents that take the same task types, read once.
    heads: dict[tuple[str, ...], Iterator[Task]] = {}
    taken: set[str] = set()
    while agents and len(offered) < most:
        agent = heapq.heappop(agents)
        if (kinds := tuple(agent.task_types)) not in heads:
            heads[kinds] = iter(next_up(most, kinds))
        if (head := next((t for t in heads[kinds] if t.task_id not in taken), None)) is None:
            continue
        taken.add(head.task_id)
        if (task := selectors.settled(head)).line:
            _offer(task, agent.agent_id)
            offered.append(task)
            agent.load += 1
        else:
            del heads[kinds]
        if agent.load < agent.slots:
            heapq.heappush(agents, agent)
    return offered


def take_back(task: Task) -> None:
    """Its agent never came for it, which costs the task no attempt."""
    Presence.objects.filter(pk=task.holder_id).update(missed_offer=True, waiting_until=None)
    earlier = task.run.agent_id if task.run else None
    states.enqueue(task, "offer_lapsed", SYSTEM, agent_id=earlier)


def serve_the_waiting() -> None:
    """For when the hint that a task had joined a queue was lost."""
    waiting = Presence.objects.filter(waiting_until__gt=timezone.now())
    for type_id in waiting.values_list("agent__type", flat=True).distinct():
        if queues.heads([type_line(type_id)], 1) and _with_free_slots(type_id):
            with db.atomic():
                selectors.lock_type(type_id)
                give(_with_free_slots(type_id), partial(queues.heads, [type_line(type_id)]), 100)


def _offer(task: Task, agent_id: str) -> None:
    states.move(
        task,
        "offered",
        SYSTEM,
        Status.RUNNING,
        stage=Stage.OFFERED,
        holder_id=agent_id,
        agent_id=agent_id,
        due_at=timezone.now() + OFFER,
    )


def _with_free_slots(type_id: str) -> list[Free]:
    """The type's online agents, least loaded first."""
    found = rows.fetch(_FREE, timezone.now(), type_id)
    return [
        Free(load, turn, agent_id, slots, json.loads(task_types))
        for turn, (load, agent_id, slots, task_types) in enumerate(found)
    ]
