"""Undoing a run: its undo calls go back to its agent, newest first."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef

from apps.audit import erasing
from apps.core import db
from apps.core.access import Caller
from apps.runs.models import UNCLAIMED, Action, ActionStatus, Message, Run, RunStatus
from apps.runs.services import gate, judging, lifecycle, messages, stream

_UNDER_WAY = (*UNCLAIMED, ActionStatus.EXECUTING, ActionStatus.SUCCEEDED, ActionStatus.UNKNOWN)


@dataclass(frozen=True)
class Plan:
    undoable: list[Action]
    # Writes that named no undo, or whose outcome nobody knows.
    lasting: list[Action]


def plan(run: Run, *, since: datetime | None = None) -> Plan:
    taken_care_of = Exists(Action.objects.filter(undoes=OuterRef("pk"), status__in=_UNDER_WAY))
    may_have_happened = [ActionStatus.SUCCEEDED, ActionStatus.EXECUTING, ActionStatus.UNKNOWN]
    done = run.actions.filter(~taken_care_of, status__in=may_have_happened, undoes=None)
    if since:
        done = done.filter(started_at__gt=since)
    actions = list(done.defer("output").order_by("-started_at", "-created_at"))
    return Plan(
        undoable=[action for action in actions if action.undo],
        lasting=[a for a in actions if not a.undo and a.is_write],
    )


def start(
    run: Run,
    actor: Caller,
    reason: str,
    confirmed: Collection[UUID] | None = None,
    *,
    only: Action | None = None,
) -> None:
    """`confirmed` names the actions whose undo the person saw. The caller holds the run's lock."""
    if actor.type == "person":
        erasing.require_whole(run.erased_at)
    if run.is_open:
        lifecycle.end(run, RunStatus.STOPPED, actor, reason)
    facts = send_undos(run, Plan([only], []) if only else plan(run), actor, confirmed)
    stream.record("run.rolled_back", run, actor, facts, rolled_back=True)


def send_undos(
    run: Run, steps: Plan, actor: Caller, confirmed: Collection[UUID] | None = None
) -> dict[str, Any]:
    """Returns what is being undone and what cannot be, for an event."""
    sent, lasting = [], steps.lasting
    for done in steps.undoable:
        call = done.whole_result()["undo"]
        undo = gate.draft(run, key=f"undo-{run.last_seq}-{done.pk.hex}", undoes=done, **call)
        verdict = judging.judge(undo, judging.examine(undo, call["arguments"]))
        gate.admit(undo, verdict, actor)
        if undo.status == ActionStatus.DENIED:
            lasting.append(done)
            continue
        if actor.type == "person" and (confirmed is None or done.pk in confirmed):
            if undo.approval is None:
                db.change(undo, decided_by=actor.name)
            gate.answer_as(actor, undo)
        data = call | {"key": undo.key, "undoes": str(done.pk)}
        messages.send(run, Message.Kind.UNDO, actor, data=data, known=undo.secrets())
        sent.append(done)
    return {"undoing": _named(sent), "cannot_undo": _named(lasting)}


def _named(actions: list[Action]) -> list[dict[str, str]]:
    return [{"action_id": str(a.pk), "tool": a.tool, "summary": a.summary} for a in actions]
