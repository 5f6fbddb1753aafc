"""Messages to a run's agent."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.utils import timezone

from apps.core import db
from apps.core.access import AGENT, Caller
from apps.runs import selectors
from apps.runs.models import Action, Message, Run
from apps.runs.services import stream
from apps.safety import storage

_CALLS = (Message.Kind.CALL, Message.Kind.UNDO)


def send(
    run: Run,
    kind: Message.Kind,
    actor: Caller,
    *,
    text: str = "",
    data: dict[str, Any] | None = None,
    known: dict[str, str] | None = None,
) -> None:
    """The caller holds the run's lock."""
    message = Message(run=run, kind=kind, author=actor.name)
    known = run.secrets() | (known or {})
    kept = storage.protect([text, data or {}], context=message.context, known=known)
    message.content, message.sealed_content = kept.shown, kept.sealed
    message.save()
    facts = {"message_id": message.pk, "text": kept.shown[0]}
    stream.record(f"message.{kind}", run, actor, facts, has_messages=True)


def send_call(action: Action, actor: Caller) -> None:
    call = {"key": action.key, "tool": action.tool, "arguments": action.whole_arguments()}
    send(action.run, Message.Kind.CALL, actor, data=call, known=action.secrets())


def unacknowledged(run: Run) -> list[Message]:
    return list(run.messages.filter(acknowledged_at=None)) if run.has_messages else []


def mark_calls_sent(messages: Sequence[Message]) -> bool:
    """Whether any is a call that the agent has not been sent yet, and so must not wait."""
    fresh = [m.pk for m in messages if m.kind in _CALLS and not m.sent]
    if fresh:
        with db.atomic():
            Message.objects.filter(pk__in=fresh).update(sent=True)
    return bool(fresh)


@db.atomic()
def acknowledge(*, actor: Caller, run_id: UUID, message_ids: Sequence[int]) -> Run:
    actor.require(AGENT)
    run = selectors.locked_run(actor, run_id)
    stream.note_contact(run, actor)
    waiting = {message.pk for message in unacknowledged(run)}
    if done := sorted(waiting & set(message_ids)):
        run.messages.filter(pk__in=done).update(acknowledged_at=timezone.now())
        facts, more = {"message_ids": done}, len(done) < len(waiting)
        stream.record("message.acknowledged", run, actor, facts, about="note", has_messages=more)
    return run


def check_in(*, actor: Caller, run_id: UUID) -> Run:
    """The run, for an agent that only listens."""
    actor.require(AGENT)
    run = selectors.run(actor, run_id)
    if not run.acknowledged:
        with db.atomic():
            run = selectors.locked_run(actor, run_id)
            stream.note_contact(run, actor)
    return run
