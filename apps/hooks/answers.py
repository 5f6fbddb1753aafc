"""Answers in the form that Claude Code reads."""

from typing import Any

from apps.core import links
from apps.hooks import notes
from apps.runs.models import Action, ActionStatus, Run, RunStatus

Json = dict[str, Any]


def context(event: str, text: str) -> Json:
    return _specific(event, additionalContext=text) if text else {}


def go_ahead(action: Action, text: str) -> Json:
    """`allow` skips the user's own prompt, so only a person's yes to this very call earns it."""
    if not action.decided_by:
        return context("PreToolUse", text)
    fields: Json = {"additionalContext": text} if text else {}
    if action.edited:
        fields["updatedInput"] = action.whole_arguments()
    reason = f"Approved in WisHub by {action.decided_by}."
    return _specific(
        "PreToolUse", permissionDecision="allow", permissionDecisionReason=reason, **fields
    )


def deny(reason: str) -> Json:
    return _specific("PreToolUse", permissionDecision="deny", permissionDecisionReason=reason)


def stop(reason: str) -> Json:
    return {"continue": False, "stopReason": notes.fitted(reason)}


def why_stopped(run: Run) -> str:
    """Empty unless a stop holds for the run's conversation."""
    if not run.blocks_conversation:
        return ""
    return f"{run.changed_by} stopped this session in WisHub. {run.reason}".strip()


def why_waiting(action: Action) -> str:
    run = action.run
    if action.approval_id and action.status == ActionStatus.PENDING:
        why = f"it waits for a person's approval at {links.page('request', action.approval_id)}"
    else:
        state = "is paused" if run.status == RunStatus.PAUSED else "has been taken over"
        why = f"the session {state} in WisHub, at {links.page('run', run.pk)}"
    return (
        f"This call is pending and has not run: {why} . Tell the user. To go on waiting, repeat "
        "the call with exactly the same input. Do not look for another way to do the same thing."
    )


def why_refused(action: Action) -> str:
    match action.status:
        case ActionStatus.REJECTED:
            why = f"{action.decided_by} rejected it in WisHub. They said: {action.comment}"
        case ActionStatus.DENIED:
            why = f"WisHub denied it. {action.comment}"
        case ActionStatus.EXPIRED:
            why = "its request in WisHub expired. Repeat the call to ask again."
        case ActionStatus.CANCELLED:
            why = f"its request in WisHub was cancelled. {action.comment}"
        case _:
            return "WisHub has already let a call with this id through, and will not do so twice."
    return f"This call has not run: {why}"


def _specific(event: str, **fields: Any) -> Json:
    return {"hookSpecificOutput": {"hookEventName": event, **fields}}
