"""A later attempt at a task asks for what an earlier one did. The caller holds the run's lock."""

from apps.approvals import selectors as approval_selectors
from apps.approvals import services as approvals
from apps.approvals.handlers import Terms
from apps.approvals.models import Approval, Audience, Priority
from apps.core import db
from apps.core.access import Caller
from apps.runs.models import UNCLAIMED, Action, ActionStatus
from apps.runs.services import stream

OUTCOME = "outcome"

# A call that failed and then worked should answer with what worked.
_PREFERRED = (ActionStatus.SUCCEEDED, ActionStatus.UNKNOWN, *UNCLAIMED, ActionStatus.FAILED)


def earlier(asked: Action) -> Action | None:
    """An earlier attempt's write with this tool and arguments that has not answered this one."""
    run = asked.run
    same = run.actions.filter(
        request_digest=asked.request_digest,
        attempt__range=(1, run.attempt - 1),
        status__in=_PREFERRED,
        undoes=None,
    )
    fitting = [
        action
        for action in same.order_by("created_at")
        if (action.is_write or asked.is_write)
        # A yes was for one folder.
        and (action.status not in UNCLAIMED or action.cwd == asked.cwd)
    ]
    return min(fitting, key=lambda action: _PREFERRED.index(action.status), default=None)


def adopt(action: Action, key: str, actor: Caller) -> None:
    """One whose outcome is unknown has not answered yet, so it holds up the call under any key."""
    if action.attempt != action.run.attempt and action.status != ActionStatus.UNKNOWN:
        db.change(action, attempt=action.run.attempt, alias=key)
        if action.status not in UNCLAIMED:
            stream.record_action("action.replayed", action, actor)


def ask_what_happened(action: Action, actor: Caller) -> None:
    if request_about(action) is None:
        approvals.open_request(
            OUTCOME,
            Terms(action.tool, Audience.OPERATOR, action.summary),
            actor=actor,
            subject_id=action.pk,
            agent_id=actor.name,
            run_id=action.run_id,
            priority=Priority.HIGH,
        )


def request_about(action: Action) -> Approval | None:
    return approval_selectors.pending(kind=OUTCOME, subject_id=str(action.pk)).first()


def set_aside(action: Action) -> None:
    """It answers no later request, and its key is free for a new action."""
    if action.attempt:
        db.change(action, attempt=0, alias="", key=f"{action.key[:160]}~{action.pk.hex}")
