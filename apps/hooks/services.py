"""What the hub does with each of Claude Code's events."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from apps.core.access import AGENT, Caller
from apps.core.errors import Conflict
from apps.core.waiting import Hold
from apps.hooks import answers, calls, catalogue, notes, outcomes
from apps.hooks.conversations import Conversation
from apps.runs.models import UNCLAIMED, ActionStatus
from apps.runs.services import lifecycle

Event = dict[str, Any]


@dataclass(frozen=True)
class Reply:
    answer: answers.Json = field(default_factory=dict)
    # Set while the answer is only "pending".
    waiting_for: UUID | None = None
    hold: Hold | None = None


def handle(
    *,
    actor: Caller,
    event: Event,
    wait: float = 0,
    resolved_paths: dict[str, str] | None = None,
    waiting_for: UUID | None = None,
    withdraw: bool = False,
) -> Reply:
    actor.require(AGENT)
    name = event["hook_event_name"]
    if name == "SessionStart":
        catalogue.announce_built_ins(actor)
    if name != "PreToolUse" and name not in _REPORTS:
        return Reply()
    conversation = Conversation(actor, event["session_id"], event["cwd"])
    if name != "PreToolUse":
        return Reply(_REPORTS[name](conversation, event))
    call = calls.Call(
        event["tool_use_id"],
        event["tool_name"],
        event["tool_input"],
        resolved_paths or {},
        waiting_for,
    )
    if withdraw:
        calls.withdraw(conversation, call)
        return Reply(answers.deny("This call has not run: it was withdrawn."))
    return _before_call(conversation, call, wait)


def _before_call(conversation: Conversation, call: calls.Call, wait: float) -> Reply:
    try:
        action = calls.ask(conversation, call)
    except Conflict as conflict:
        if conflict.code != "halted":
            raise
        reason = notes.fitted(f"This call has not run: {conflict.message}")
        return Reply(answers.deny(reason) | answers.stop(conflict.message))
    if action.status == ActionStatus.EXECUTING:
        return Reply(answers.go_ahead(action, notes.after(notes.on_approval(action), conversation)))
    if action.status not in UNCLAIMED:
        answer = answers.deny(notes.after(answers.why_refused(action), conversation))
        stopped = answers.why_stopped(action.run)
        return Reply(answer | answers.stop(stopped) if stopped else answer)
    reason = answers.why_waiting(action)
    if not wait:
        # Only now is the answer sure to reach the model, so only now are messages used up.
        return Reply(answers.deny(notes.after(reason, conversation)), action.pk)
    # A held request is run again unchanged, so it must be able to name the action that it joined.
    is_named = action.key == call.id or action.pk == call.waiting_for
    hold = Hold((f"run/{action.run_id}", f"action/{action.pk}"), wait) if is_named else None
    return Reply(answers.deny(reason), action.pk, hold)


def _after_call(conversation: Conversation, event: Event) -> answers.Json:
    name, call_id = event["hook_event_name"], event["tool_use_id"]
    if name == "PostToolUse":
        outcomes.record(conversation, call_id, ok=True, output=event.get("tool_response"))
    else:
        interrupted = event["is_interrupt"]
        outcomes.record(
            conversation, call_id, ok=False, error=event["error"], interrupted=interrupted
        )
    answer = answers.context(name, notes.after("", conversation))
    stopped = answers.why_stopped(run) if (run := conversation.current) else ""
    return answer | answers.stop(stopped) if stopped else answer


def _prompted(conversation: Conversation, event: Event) -> answers.Json:
    # After a stop the user may still talk. It is the calls that are refused.
    with suppress(Conflict):
        actor, run = conversation.actor, conversation.run(event["prompt"])
        outcomes.settle_unreported(actor, run)
        lifecycle.report(actor=actor, run_id=run.pk, kind="step", text=event["prompt"])
    return answers.context("UserPromptSubmit", notes.after("", conversation))


def _turn_ended(conversation: Conversation, event: Event) -> answers.Json:
    if run := conversation.current:
        if not event.get("background_tasks"):
            outcomes.settle_unreported(conversation.actor, run)
        if text := event["last_assistant_message"]:
            with suppress(Conflict):
                lifecycle.report(actor=conversation.actor, run_id=run.pk, kind="log", text=text)
    # Any context here would make the model go on, so messages wait for the next prompt.
    return {}


def _session_ended(conversation: Conversation, event: Event) -> answers.Json:
    if run := conversation.current:
        outcomes.settle_unreported(conversation.actor, run)
        # A run that a person has taken over is theirs to end.
        with suppress(Conflict):
            lifecycle.finish(actor=conversation.actor, run_id=run.pk, ok=True)
    return {}


_REPORTS = {
    "PostToolUse": _after_call,
    "PostToolUseFailure": _after_call,
    "UserPromptSubmit": _prompted,
    "Stop": _turn_ended,
    "SessionEnd": _session_ended,
}
