"""A run from its start to its end, as its agent drives it."""

from collections.abc import Collection
from datetime import timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.accounts.models import User
from apps.agents import selectors as agents
from apps.agents.models import Agent
from apps.approvals import selectors as approval_selectors
from apps.approvals import services as approvals
from apps.approvals.models import Status
from apps.core import db, payloads, rows, sweeps
from apps.core.access import AGENT, SYSTEM, Caller
from apps.core.errors import Conflict, Forbidden, Invalid, NotAuthenticated
from apps.policy import grants
from apps.runs import checks, hooks, outputs, selectors
from apps.runs.models import (
    HOOKED,
    OPEN,
    Action,
    ActionStatus,
    Halt,
    Phase,
    PlanState,
    Run,
    RunStatus,
)
from apps.runs.services import evidence, gate, stream
from apps.safety import storage
from apps.trust import services as trust

NOTES = (
    *("step", "reasoning", "plan", "evidence", "checkpoint", "log", "usage"),
    *("phase", "options", "critique"),
)
_STEERING = ("plan", "evidence", "checkpoint")


@db.atomic()
def start(
    *,
    actor: Caller,
    title: str,
    task_type: str = "general",
    owner: str = "",
    key: str = "",
    conversation: str = "",
) -> Run:
    """Open a run, or return the one that this key or conversation already has."""
    actor.require(AGENT)
    agent = agents.locked_agent(actor, actor.name)
    if not agent.is_active:
        raise NotAuthenticated("This agent has been deactivated.")
    if key and (run := selectors.run_by_key(agent.pk, key)):
        return run
    current = Q(status__in=OPEN) | Q(blocks_conversation=True)
    if conversation and (run := agent.runs.filter(current, conversation=conversation).first()):
        return run
    if halt := Halt.on(agent.pk).first():
        message = f"{halt.thrown_by} has stopped all runs until further notice. {halt.reason}"
        raise Conflict(message.strip(), code="halted")
    if agent.task_types and task_type not in agent.task_types:
        raise Forbidden(f"This agent is limited to the task types {', '.join(agent.task_types)}.")
    earlier = agent.runs.filter(conversation=conversation).first() if conversation else None
    run = Run.objects.create(
        agent=agent,
        owner=_owner(agent, owner),
        title=payloads.shorten(storage.hide(title), 200),
        task_type=task_type,
        key=key,
        conversation=conversation,
        # The model still has the passage in its context.
        flagged=earlier.flagged if earlier else "",
    )
    facts = {"title": run.title, "owner": run.owner.username, "level": run.level}
    stream.record("run.started", run, actor, facts)
    return run


def report(
    *,
    actor: Caller,
    run_id: UUID,
    kind: str,
    text: str = "",
    progress: float | None = None,
    data: Any = None,
    lease: str = "",
) -> tuple[Run, int]:
    """Add the agent's note to the stream, and give its number."""
    actor.require(AGENT)
    known = selectors.bare_run(actor, run_id).secrets()
    text, whole, data = outputs.shown(text, known), data, outputs.shown(data, known)
    changes: dict[str, Any] = {} if progress is None else {"progress": progress}
    if kind == "step" and text:
        changes["step"] = payloads.shorten(text, 300)
    elif kind == "plan":
        changes["plan"] = steps_in(text, data)
    elif kind == "phase":
        if text not in Phase.values:
            raise Invalid(f"text: A phase is one of {', '.join(Phase.values)}.")
        changes["phase"] = text
    note = {"text": text, "progress": progress, "data": data}
    with db.atomic():
        run = selectors.locked_run(actor, run_id)
        require_open(run)
        if lease and not run.is_leased_to(actor.name, lease):
            raise lease_lapsed()
        if kind in _STEERING:
            require_attempt(run)
        stream.note_contact(run, actor)
        if kind == "usage":
            changes["input_tokens"] = run.input_tokens + data["input_tokens"]
            changes["output_tokens"] = run.output_tokens + data["output_tokens"]
            if cost := Decimal(str(data.get("cost") or 0)):
                changes["model_cost"] = run.model_cost + cost
                for charge in hooks.spent:
                    charge(run, run.agent_id, cost)
        seq = stream.record(kind, run, actor, note, about="note", **changes)
        for hook in hooks.noted:
            hook(run, hooks.Note(kind, text, data, whole), actor)
    return run, seq


def finish(*, actor: Caller, run_id: UUID, ok: bool, output: Any = None) -> Run:
    actor.require(AGENT)
    output = outputs.shown(output, selectors.bare_run(actor, run_id).secrets())
    with db.atomic():
        run = selectors.locked_run(actor, run_id)
        if run.task_id and run.is_open:
            message = f"This run is a task's. It ends by /tasks/{run.task_id}/complete or /fail."
            raise Conflict(message, code="run_has_task")
        require_agent_in_control(run)
        stream.note_contact(run, actor)
        if run.is_open:
            end(
                run,
                RunStatus.SUCCEEDED if ok else RunStatus.FAILED,
                actor,
                output=output,
                summary=payloads.gist(output),
            )
    return run


def end(
    run: Run,
    status: RunStatus,
    actor: Caller,
    reason: str = "",
    *,
    counts: bool = True,
    **changes: Any,
) -> None:
    """The caller holds the run's lock. `counts` makes the run evidence for its agent's trust."""
    why = "The run was stopped." if status == RunStatus.STOPPED else "The run ended."
    why = f"{why} {storage.hide(reason, run.secrets())}".strip()
    for action in selectors.unfinished_actions(run):
        if action.status == ActionStatus.EXECUTING:
            db.change(action, status=ActionStatus.UNKNOWN)
            stream.record_action("action.unknown", action, actor)
        else:
            gate.end_unrun(action, ActionStatus.CANCELLED, actor, why)
    for approval in selectors.locked_requests(run):
        # A tripped check is for a person to dismiss.
        if actor.type == "person" or approval.kind != checks.KIND:
            approvals.close(approval, Status.CANCELLED, actor=actor, comment=why)
    # A task that a person has had tried again has no lease until its next attempt.
    may_have_ended = run.attempt > 1 or bool(run.task_id and not run.lease)
    blocks = status == RunStatus.STOPPED and bool(run.conversation)
    if run.task_id:
        changes |= {"lease": "", "lease_until": None}
    if run.plan_state == PlanState.PENDING:
        changes["plan_state"] = ""
    move(f"run.{status}", run, status, actor, reason, blocks_conversation=blocks, **changes)
    if counts:
        evidence.record(run, again=may_have_ended)
    grants.end_with_run(run.pk)
    for hook in hooks.ended:
        hook(run, actor)


def read_ahead_to_end(runs: Collection[Run]) -> None:
    """Read at once what `end` reads for each of these. The caller holds their locks."""
    ids = [run.pk for run in runs]
    selectors.read_ahead_to_end(ids)
    lookups: list[rows.Lookup[Any]] = [grants.OF_RUN, trust.CHECKS, *hooks.read_at_end]
    for lookup in lookups:
        rows.read_ahead_for_each(lookup, ids)


def move(
    kind: str,
    run: Run,
    status: RunStatus,
    actor: Caller,
    reason: str = "",
    *,
    facts: dict[str, Any] | None = None,
    **changes: Any,
) -> None:
    """Change the run's status. The caller holds its lock."""
    reason = storage.hide(reason, run.secrets())
    stream.record(
        kind,
        run,
        actor,
        {"status": status, "text": reason} | (facts or {}),
        status=status,
        changed_by=actor.name,
        changed_at=timezone.now(),
        reason=reason,
        acknowledged=actor.type != "person",
        **changes,
    )


def lease_lapsed(**details: Any) -> Conflict:
    message = "This lease has lapsed, so the task is no longer yours."
    return Conflict(message, code="lease_lapsed", details=details or None)


def require_attempt(run: Run) -> None:
    """For a request that need not name its lease: one must at least be in force."""
    if run.task_id and not run.is_leased_to(run.agent_id, run.lease):
        raise lease_lapsed()


def require_agent_in_control(run: Run) -> None:
    if run.status == RunStatus.TAKEN_OVER:
        raise Conflict("A person has control of this run.", code="run_taken_over")


def require_open(run: Run) -> None:
    if not run.is_open:
        raise Conflict(_("The run has ended."), code="run_ended", details={"status": run.status})


def end_idle() -> None:
    @db.atomic()
    def end_if_idle(run_id: UUID) -> None:
        run = selectors.locked_run(SYSTEM, run_id)
        if not _idle().filter(pk=run_id).exists():
            return
        if run.conversation:
            end(run, RunStatus.SUCCEEDED, SYSTEM, "The conversation went quiet.")
        else:
            end(run, RunStatus.FAILED, SYSTEM, "The agent went silent.")

    sweeps.each(_idle(), end_if_idle)


def _idle() -> QuerySet[Run]:
    def quiet_for(seconds: int) -> Q:
        return Q(active_at__lt=timezone.now() - timedelta(seconds=seconds))

    busy = Exists(Action.objects.filter(run=OuterRef("pk"), status=ActionStatus.EXECUTING))
    conversation = ~Q(conversation="") & quiet_for(settings.WISHUB_CONVERSATION_IDLE_SECONDS)
    waiting = Exists(approval_selectors.pending(run_id=OuterRef("pk")))
    # A hook hears nothing of a call that its user refused, so that one would seem to run for ever.
    hooked = Q(conversation__startswith=HOOKED)
    idle = (conversation & (hooked | ~busy)) | quiet_for(settings.WISHUB_RUN_IDLE_SECONDS)
    return Run.objects.filter(idle, ~waiting, status=RunStatus.RUNNING, task_id="")


def _owner(agent: Agent, name: str) -> User:
    if not name or name == agent.owner.username:
        return agent.owner
    if not agent.may_name_owner:
        raise Forbidden("An operator must allow this agent to name another owner.")
    if not (user := User.objects.filter(username=name, is_active=True).first()):
        raise Invalid(f"owner: There is no person called {name}.")
    return user


def steps_in(text: str, data: Any) -> list[str]:
    steps = data.get("steps") if isinstance(data, dict) else data
    if not isinstance(steps, list):
        steps = [line for line in text.splitlines() if line.strip()]
    return [payloads.shorten(str(step), 500) for step in steps[:100]]
