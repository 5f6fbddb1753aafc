"""The run of a task, from one attempt to the next. The caller holds the run's lock."""

import secrets
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone

from apps.approvals.models import Approval
from apps.audit.models import Event
from apps.core import db, rows, threads
from apps.core.access import SYSTEM, Caller
from apps.runs.models import UNCLAIMED, Action, ActionStatus, Message, Run, RunStatus
from apps.runs.services import gate, lifecycle, repeats, rollback, stream

_NEVER_RAN = (ActionStatus.CANCELLED, ActionStatus.EXPIRED, ActionStatus.DENIED)
_HELD = ("run.paused", "run.taken_over", "run.handed_over")
_LET_GO = ("run.resumed", "run.handed_back")


def first(agent: Caller, /, **fields: Any) -> Run:
    """The caller holds the agent's lock, as whoever starts a run must."""
    run = rows.add(rows.new(Run, attempt=1, **_new_lease(), **fields))
    facts = {"title": run.title, "owner": run.owner.username, "level": run.level}
    stream.record("run.started", run, agent, facts | {"task_id": run.task_id})
    return run


def another(run: Run, agent: Caller) -> None:
    former, not_undone = run.former_agents, []
    if agent.name != run.agent_id:
        # They were judged by the other agent's tools and level.
        for action in run.actions.filter(status__in=UNCLAIMED).order_by("created_at"):
            gate.end_unrun(action, ActionStatus.CANCELLED, SYSTEM, "Another agent has the task.")
            not_undone += [action.undoes] if action.undoes else []
        calls = run.messages.filter(kind__in=[Message.Kind.CALL, Message.Kind.UNDO])
        calls.filter(acknowledged_at=None).update(acknowledged_at=timezone.now())
        former = sorted({*former, run.agent_id} - {agent.name})
    unsettled = [*_NEVER_RAN, ActionStatus.UNKNOWN, ActionStatus.FAILED]
    for action in run.actions.filter(attempt__gt=0, status__in=unsettled):
        if action.status in _NEVER_RAN or _is_safe_to_repeat(action):
            repeats.set_aside(action)
    attempt = run.attempt + 1
    changes = {"agent_id": agent.name, "attempt": attempt, "former_agents": former}
    db.change(run, **changes, **_new_lease())
    stream.record("attempt.started", run, agent, {"attempt": attempt})
    rollback.send_undos(run, rollback.Plan(not_undone, []), SYSTEM)


def end(run: Run, actor: Caller, kind: str, reason: str = "") -> None:
    """Take the lease back. What the agent was doing may or may not have happened."""
    for action in run.actions.filter(status=ActionStatus.EXECUTING):
        db.change(action, status=ActionStatus.UNKNOWN)
        stream.record_action("action.unknown", action, actor)
    facts = {"attempt": run.attempt, "text": reason}
    stream.record(kind, run, actor, facts, lease="", lease_until=None)


def reopen(run: Run, person: Caller) -> None:
    """A person wants another try, which is also their word that failed calls may be made again."""
    for action in run.actions.filter(status=ActionStatus.FAILED):
        repeats.set_aside(action)
    lifecycle.move("run.reopened", run, RunStatus.RUNNING, person, memory={}, halted=False)


def renew(run: Run, *, parked: bool = False) -> None:
    db.change(run, lease_until=None if parked else threads.lease_end())


def forgive_outage() -> None:
    """For a server that starts: while none was there, no agent could send a heartbeat."""
    with db.atomic():
        Run.objects.filter(lease_until__lte=timezone.now()).update(lease_until=threads.lease_end())


def waited_for_people(run: Run, since: datetime) -> timedelta:
    """How long since then it has had an open request, or was paused or taken over."""
    now = timezone.now()
    asked = Approval.objects.filter(run_id=run.pk).values_list("created_at", "decided_at")
    spans = [(start, end or now) for start, end in asked]
    held_since = None
    moves = Event.objects.filter(run_id=run.pk, kind__in=_HELD + _LET_GO).order_by("seq")
    for kind, at in moves.values_list("kind", "created_at"):
        if kind in _HELD:
            held_since = held_since or at
        elif held_since:
            spans.append((held_since, at))
            held_since = None
    if held_since and run.status != RunStatus.RUNNING:
        spans.append((held_since, now))
    waited, counted_to = timedelta(), since
    for start, end in sorted(spans):
        if end > counted_to:
            waited += end - max(start, counted_to)
            counted_to = end
    return waited


def _is_safe_to_repeat(action: Action) -> bool:
    if not action.is_write:
        return True
    tool = action.agent.tools.filter(name=action.tool, fingerprint=action.fingerprint).first()
    if tool is None or not tool.verified:
        return False
    return (tool.definition.get("annotations") or {}).get("idempotentHint") is True


def _new_lease() -> dict[str, Any]:
    return {"lease": secrets.token_hex(16), "lease_until": threads.lease_end()}
