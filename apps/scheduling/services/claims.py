"""An agent asks for work."""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Q
from django.utils import timezone

from apps.accounts.models import User
from apps.agents import selectors as agents
from apps.agents.models import Agent
from apps.core import db, relay, rows
from apps.core.access import AGENT, Caller
from apps.core.rows import Lookup
from apps.runs.models import Halt, Run
from apps.runs.services import attempts
from apps.safety import storage
from apps.scheduling import queues, selectors
from apps.scheduling.models import Presence, Stage, Status, Task, agent_line, type_line
from apps.scheduling.services import states
from apps.trust import selectors as trust

MAX_CLAIMED = 100

_HELD = Lookup(Task, "holder_id = %s AND (stage = 'offered' OR claim_key = %s) ORDER BY id")
_LOAD = "SELECT COUNT(*) FROM scheduling_task WHERE holder_id = %s"
_PRESENCE = Lookup(Presence, "agent_id = %s")
_LOCK_AGENT = Lookup(Agent, "id = %s", lock=True)
_PERSON = Lookup(User, "id = %s", only=("id", "username"))
_HALTS = Lookup(Halt, "agent_id IN ('', %s) LIMIT 1")


class Claimed(NamedTuple):
    tasks: list[Task]
    # Tasks were queued and its slots all taken, so the end of one of its own lets it have another.
    was_full: bool = False


def claim(
    *, actor: Caller, limit: int = 1, key: str = "", until: datetime | None = None
) -> Claimed:
    """Start up to `limit` tasks, each with its `run` and so its lease.

    The same `key` gives the same tasks, in case a reply was lost. If there are none, the agent
    counts as online `until` then.
    """
    actor.require(AGENT)
    with db.atomic():
        selectors.lock_type(agents.type_of(actor.name))
        agent = _LOCK_AGENT.all(actor.name)[0]
        held = _HELD.all(agent.pk, key or None)
        if again := [task for task in held if key and task.claim_key == key and not task.stage]:
            again = [task for task in map(selectors.settled, again) if task.holder_id == agent.pk]
            for run in filter(None, (task.run for task in again)):
                attempts.renew(run)
            return Claimed(again)
        due, was_full, lines = [], False, lines_of(agent.pk)
        own = [(_HALTS, agent.pk), (_PRESENCE, agent.pk), (queues.ANY_QUEUED, *lines)]
        rows.read_ahead(*own, *(_asking_to_start(held[0], agent) if held else ()))
        if agent.is_active and not _HALTS.first(agent.pk):
            due = [task for task in held if task.stage == Stage.OFFERED][:limit]
            if len(due) < limit and queues.ANY_QUEUED.first(*lines):
                room = min(limit - len(due), _free_slots(agent))
                was_full = room <= 0
                due += [] if was_full else queues.heads(lines, room, agent.task_types)
        # Runs are locked in the order of their ids, as everywhere.
        fresh = {t.pk: selectors.settled(t) for t in sorted(due, key=lambda t: str(t.run_id))}
        tasks = [fresh[task.pk] for task in due if fresh[task.pk].is_open]
        for task in {(task.owner_id, task.task_type): task for task in tasks}.values():
            rows.read_ahead(*_asking_to_start(task, agent))
        for task in tasks:
            _start(task, agent, actor, key)
        _note_presence(agent, until, was_served=bool(tasks))
    return Claimed(tasks, was_full)


def stop_waiting(agent_id: str, until: datetime) -> None:
    """Unless another claim of the agent waits longer."""
    with db.atomic():
        Presence.objects.filter(Q(waiting_until__lte=until), pk=agent_id).update(waiting_until=None)
        relay.stir("pool")


def lines_of(agent_id: str) -> list[str]:
    return [type_line(agents.type_of(agent_id)), agent_line(agent_id)]


def _asking_to_start(task: Task, agent: Agent) -> list[rows.Question]:
    standing = trust.asking_for_standing(agent.pk, task.owner_id, task.task_type)
    return [(_PERSON, task.owner_id), standing]


def _free_slots(agent: Agent) -> int:
    return int(agent.max_concurrent_tasks - rows.fetch(_LOAD, agent.pk)[0][0])


def _start(task: Task, agent: Agent, actor: Caller, key: str) -> None:
    if task.run:
        attempts.another(task.run, actor)
    else:
        task.run = _first_run(task, agent, actor)
    now, seconds = timezone.now(), task.timeout_seconds
    states.move(
        task,
        "started",
        actor,
        Status.RUNNING,
        {"attempt": task.run.attempt},
        holder_id=agent.pk,
        agent_id=agent.pk,
        run_id=task.run.pk,
        attempts=task.run.attempt,
        claim_key=key,
        started_at=now,
        due_at=now + timedelta(seconds=seconds) if seconds else None,
    )


def _first_run(task: Task, agent: Agent, actor: Caller) -> Run:
    band = task.score.band
    run = attempts.first(
        actor,
        agent=agent,
        owner=_PERSON.all(task.owner_id)[0],
        task_id=task.task_id,
        title=task.title,
        task_type=task.task_type,
        level_cap=band.level_cap,
        needs_plan=band.confirms_plan,
    )
    if secrets := storage.secrets_in(task.sealed_data, context=task.context):
        db.change(run, sealed_secrets=run.secrets_with(secrets))
    return run


def _note_presence(agent: Agent, until: datetime | None, *, was_served: bool) -> None:
    presence = _PRESENCE.first(agent.pk) or rows.insert(Presence(agent=agent))
    before, now = presence.waiting_until, timezone.now()
    # Another of its claims may be waiting longer than this one.
    others = before if before and before > (until or now) else None
    if was_served:
        db.change(presence, waiting_until=others, missed_offer=False, served_at=now)
    elif (waiting_until := others or until) != before or presence.missed_offer:
        db.change(presence, waiting_until=waiting_until, missed_offer=False)
        relay.stir("pool")
