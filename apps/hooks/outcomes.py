"""What became of the calls that were let through."""

from typing import Any

from apps.core import db
from apps.core.access import Caller
from apps.hooks.conversations import Conversation
from apps.runs import selectors
from apps.runs.models import Action, ActionStatus, Run
from apps.runs.services import gate, results, stream

_UNREPORTED = (
    "Claude Code reported no result before the turn ended. That is what happens when a call is "
    "refused there or interrupted."
)


def record(
    conversation: Conversation, call_id: str, *, interrupted: bool = False, **result: Any
) -> None:
    actor = conversation.actor
    if (action := _claimed_by(conversation, call_id)) is None:
        return
    if interrupted or action.status == ActionStatus.CANCELLED:
        with db.atomic():
            action = selectors.locked_action(actor, action.pk)
            if action.status == ActionStatus.CANCELLED:
                # It was taken for refused, and ran after all.
                db.change(action, status=ActionStatus.UNKNOWN, decided_by="", comment="")
            if interrupted:
                # A person who presses Esc twice is not an agent going round in circles.
                db.change(action.run, memory=action.run.memory | {"error": "", "failures": {}})
    results.report(actor=actor, action_id=action.pk, claim=call_id, **result)


@db.atomic()
def settle_unreported(actor: Caller, run: Run) -> None:
    """A call that is refused in Claude Code's own prompt causes no event at all."""
    run = selectors.locked_run(actor, run.pk)
    for action in run.actions.filter(status=ActionStatus.EXECUTING):
        if action.risk["dimensions"]["reversibility"]:
            # Or its result was lost. For a write that matters, so a person says which.
            db.change(action, status=ActionStatus.UNKNOWN)
            stream.record_action("action.unknown", action, actor)
        else:
            gate.end_unrun(action, ActionStatus.CANCELLED, actor, _UNREPORTED)


def _claimed_by(conversation: Conversation, call_id: str) -> Action | None:
    for run in conversation.runs:
        action = selectors.action_by_key(run, call_id)
        if action is None or action.claim != call_id:
            action = run.actions.filter(claim=call_id).first()
        if action and action.started_at:
            return action
    return None
