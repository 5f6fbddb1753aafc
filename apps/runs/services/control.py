"""A person's commands to a run. The hub enforces them by handing out no further action."""

import uuid
from datetime import timedelta
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.agents.models import Agent
from apps.approvals import selectors as approval_selectors
from apps.approvals import services as approvals
from apps.approvals.handlers import Handler
from apps.approvals.models import Approval, Status
from apps.core import db
from apps.core.access import SYSTEM, Caller, Role
from apps.core.errors import Conflict, Invalid
from apps.policy.verdict import Outcome
from apps.runs import checks, hooks, selectors
from apps.runs.models import AT_WORK, UNCLAIMED, ActionStatus, Message, Run, RunStatus
from apps.runs.services import gate, judging, lifecycle, messages, rollback, stream

COMMANDS = (
    "pause",
    "resume",
    "stop",
    "rollback",
    "feedback",
    "clear_flag",
    "take_over",
    "call",
    "finish",
    "hand_back",
)
# The kinds of request that a command can answer.
HAND_OVER, RUN_CHECK, INJECTION = "hand_over", checks.KIND, "injection"

# The live view renews it every ten seconds while it is visible and in use.
_WATCH = timedelta(seconds=25)


class AboutRun(Handler[Run]):
    """The base of the requests whose subject is a run."""

    def lock(self, approval: Approval) -> Run:
        return selectors.locked_run(SYSTEM, approval.run_id)

    def secrets(self, subject: Run) -> dict[str, str]:
        return subject.secrets()


@db.atomic()
def command(
    *,
    actor: Caller,
    run_id: uuid.UUID,
    command: str,
    message: str = "",
    tool: str = "",
    arguments: dict[str, Any] | None = None,
    action_ids: list[uuid.UUID] | None = None,
) -> Run:
    actor.require(Role.OPERATOR)
    run = selectors.locked_run(actor, run_id)
    if command != "call" and (tool or arguments is not None):
        raise Invalid("tool, arguments: They belong to the command call.")
    match command, run.status:
        case ("pause", "paused") | ("resume", "running") | ("stop", "stopped"):
            pass
        case "pause", "running":
            lifecycle.move("run.paused", run, RunStatus.PAUSED, actor, message)
        case "resume", "paused":
            approvals.close_open(RUN_CHECK, run.pk, Status.APPROVED, actor=actor)
            resume(run, actor, message)
        case "rollback", _:
            rollback.start(run, actor, message, action_ids)
        case "clear_flag", _ if run.is_open:
            approvals.close_open(INJECTION, run.pk, Status.APPROVED, actor=actor)
            clear_flag(run, actor)
        case "resume", "stopped" if run.blocks_conversation:
            stream.record("run.stop_lifted", run, actor, blocks_conversation=False)
        case "stop", _ if run.is_open:
            lifecycle.end(run, RunStatus.STOPPED, actor, message)
        case "feedback", _ if run.is_open:
            if not message.strip():
                raise Invalid(_("Write the feedback first."))
            messages.send(run, Message.Kind.FEEDBACK, actor, text=message)
        case "take_over", _ if run.is_open:
            if not _accept_hand_over(run, actor) and run.status == RunStatus.TAKEN_OVER:
                holder = _("%(name)s already has control.") % {"name": run.changed_by}
                raise Conflict(holder, code="run_taken_over")
            approvals.close_open(RUN_CHECK, run.pk, Status.APPROVED, actor=actor)
            take_over(run, actor, message)
        case "call", "taken_over":
            if _accept_hand_over(run, actor):
                take_over(run, actor, run.reason)
            _call_by_hand(run, actor, tool, arguments or {})
        case "finish", "taken_over":
            lifecycle.end(run, RunStatus.SUCCEEDED, actor, message)
        case "hand_back", "taken_over":
            _accept_hand_over(run, actor)
            hand_back(run, actor, message)
        case _:
            lifecycle.require_open(run)
            if run.status == RunStatus.TAKEN_OVER:
                raise Conflict(_("A person has control. Hand the run back."), code="run_taken_over")
            raise Conflict(_("Take the run over first."), code="run_not_taken_over")
    return run


def resume(run: Run, actor: Caller, message: str) -> None:
    lifecycle.move("run.resumed", run, RunStatus.RUNNING, actor, message)
    gate.judge_held(run)
    for hook in hooks.resumed:
        hook(run, actor)


def clear_flag(run: Run, actor: Caller) -> None:
    if run.flagged:
        stream.record("run.flag_cleared", run, actor, flagged="")


def take_over(run: Run, actor: Caller, reason: str) -> None:
    unfinished = run.actions.filter(status__in=[*UNCLAIMED, ActionStatus.EXECUTING])
    snapshot = {
        "seq": run.last_seq,
        "status": run.status,
        "step": run.step,
        "progress": run.progress,
        "plan": run.plan,
        "open_actions": {str(pk): status for pk, status in unfinished.values_list("pk", "status")},
    }
    kind = "run.handed_over" if actor.is_agent else "run.taken_over"
    lifecycle.move(
        kind,
        run,
        RunStatus.TAKEN_OVER,
        actor,
        reason,
        facts={"snapshot": snapshot},
        taken_over_at=run.taken_over_at or timezone.now(),
    )


def hand_back(run: Run, actor: Caller, note: str) -> None:
    by_hand = run.actions.exclude(called_by="").filter(created_at__gte=run.taken_over_at)
    calls = []
    secrets: dict[str, str] = {}
    for action in by_hand.order_by("created_at"):
        call = {"tool": action.tool, "arguments": action.whole_arguments(), "status": action.status}
        result = action.whole_result()
        calls.append(call | {"output": result["output"], "error": result["error"]})
        secrets |= action.secrets()
    data = {"calls": calls}
    messages.send(run, Message.Kind.HAND_BACK, actor, text=note, data=data, known=secrets)
    lifecycle.move("run.handed_back", run, RunStatus.RUNNING, actor, note, taken_over_at=None)
    if approval_selectors.pending(kind=RUN_CHECK, run_id=run.pk).exists():
        lifecycle.move("run.paused", run, RunStatus.PAUSED, SYSTEM, "A check tripped.")
    else:
        gate.judge_held(run)


@db.atomic()
def watch(*, actor: Caller, run_id: uuid.UUID, watching: bool = True) -> Run:
    """Note that an operator has the live view in front of them, or has left it."""
    actor.require(Role.OPERATOR)
    run = selectors.locked_run(actor, run_id)
    if run.is_open:
        until = timezone.now() + _WATCH if watching else None
        if watching and not run.is_watched:
            stream.record("run.watched", run, actor, about="note", watched_until=until)
        else:
            db.change(run, watched_until=until)
    return run


def stop_all(agent: Agent, actor: Caller) -> None:
    for run in db.locked(agent.runs.filter(AT_WORK).order_by("pk")):
        lifecycle.end(run, RunStatus.STOPPED, actor, "The agent was deactivated.")


def _accept_hand_over(run: Run, actor: Caller) -> bool:
    return approvals.close_open(HAND_OVER, run.pk, Status.APPROVED, actor=actor)


def _call_by_hand(run: Run, actor: Caller, tool: str, arguments: dict[str, Any]) -> None:
    if not run.agent.tools.filter(name=tool).exists():
        message = _("The agent has announced no tool called %(names)s.")
        raise Invalid(message % {"names": f"“{tool}”"})
    key = f"by-hand-{uuid.uuid4().hex}"
    action = gate.draft(run, key=key, tool=tool, arguments=arguments, called_by=actor.name)
    verdict = judging.judge(action, judging.examine(action, arguments))
    if verdict.outcome == Outcome.DENY:
        raise Invalid(action.basis, code="call_refused")
    gate.admit(action, verdict, actor)
    if action.approval is None:
        messages.send_call(action, actor)
    else:
        gate.answer_as(actor, action)
