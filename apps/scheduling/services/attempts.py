"""What an agent does with its lease, and what happens when an attempt fails."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.utils import timezone

from apps.approvals import services as approvals
from apps.approvals.handlers import Terms
from apps.approvals.models import Approval, Audience
from apps.approvals.models import Status as Answer
from apps.core import db, payloads
from apps.core.access import AGENT, SYSTEM, Caller
from apps.core.errors import Conflict
from apps.runs import outputs
from apps.runs import selectors as runs
from apps.runs.models import Message, Run, RunStatus
from apps.runs.services import attempts, control, gate, lifecycle, messages, stream
from apps.safety import storage
from apps.scheduling import evidence, selectors
from apps.scheduling.models import Stage, Status, Task
from apps.scheduling.services import protocol, states

REVIEW = "task_result"

_LONGEST_BACK_OFF_SECONDS = 300
_ERROR_LENGTH = 10_000


@db.atomic()
def heartbeat(*, actor: Caller, task_id: str, lease: str) -> Task:
    task, run = _locked(actor, task_id)
    _require_lease(task, run, actor, lease)
    stream.note_contact(run, actor)
    attempts.renew(run)
    return task


@db.atomic()
def park(*, actor: Caller, task_id: str, lease: str) -> Task:
    """For the hub's own agents, while they wait: the lease holds until the next heartbeat."""
    task, run = _locked(actor, task_id)
    _require_lease(task, run, actor, lease)
    attempts.renew(run, parked=True)
    return task


def complete(
    *,
    actor: Caller,
    task_id: str,
    lease: str,
    result: Any = None,
    evidence: Sequence[dict[str, Any]] = (),
) -> Task:
    """Hand in the result. Without the evidence that its band needs, it goes to a person."""
    is_large = len(payloads.dumps([result, evidence])) > gate.SCANNED_UNDER_LOCK
    scanned = _scan(*_seen(actor, task_id), result, evidence) if is_large else None
    with db.atomic():
        task, run = _locked(actor, task_id)
        return _hand_in(task, actor, lease, scanned or _scan(task, run.secrets(), result, evidence))


def complete_together(*, actor: Caller, given: Sequence[dict[str, Any]]) -> list[Task | None]:
    """`complete` for several, in one commit. None stands for one that has to go by itself."""
    actor.require(AGENT)
    done: list[Task | None] = []
    with db.impatient():
        names = {each["task_id"] for each in given}
        held = {run.task_id: run for run in runs.lock_runs(selectors.run_ids(names))}
        selectors.read_ahead(held)
        lifecycle.read_ahead_to_end(held.values())
        for each in given:
            run, lease = held.pop(each["task_id"], None), each["lease"]
            result, claims = each.get("result"), each.get("evidence", ())
            is_small = len(payloads.dumps([result, claims])) <= gate.SCANNED_UNDER_LOCK
            is_running = run and run.status == RunStatus.RUNNING
            if run and is_small and is_running and run.is_leased_to(actor.name, lease):
                task = selectors.of_run(run)
                done.append(
                    _hand_in(task, actor, lease, _scan(task, run.secrets(), result, claims))
                )
            else:
                done.append(None)
    return done


def fail(*, actor: Caller, task_id: str, lease: str, error: str = "", retry: bool = True) -> Task:
    _task, known = _seen(actor, task_id)
    error = payloads.shorten(storage.hide(outputs.fitted(error), known), _ERROR_LENGTH)
    with db.atomic():
        task, run = _locked(actor, task_id)
        if task.handed_in == f"fail {lease}":
            return task
        _require_lease(task, run, actor, lease)
        lifecycle.require_agent_in_control(run)
        db.change(task, handed_in=f"fail {lease}")
        count_failure(task, run, actor, error or "The agent gave no reason.", retry=retry)
        return selectors.of_run(run)


@db.atomic()
def release(*, actor: Caller, task_id: str, lease: str) -> Task:
    """Give the task back, as an agent that shuts down does. It costs no retry."""
    task, run = _locked(actor, task_id)
    if task.handed_in != f"release {lease}":
        _require_lease(task, run, actor, lease)
        attempts.end(run, actor, "attempt.released")
        states.enqueue(task, "released", actor, handed_in=f"release {lease}")
    return task


def count_failure(task: Task, run: Run, actor: Caller, error: str, *, retry: bool = True) -> None:
    """The caller holds the run's lock."""
    db.change(task, failures=task.failures + 1)
    attempts.end(run, actor, "attempt.failed", error)
    if not retry or task.failures > task.max_retries:
        lifecycle.end(run, RunStatus.FAILED, actor, error)
        return
    pause = timedelta(seconds=min(2 ** (task.failures - 1), _LONGEST_BACK_OFF_SECONDS))
    changes = {"stage": Stage.BACKING_OFF, "due_at": timezone.now() + pause, "error": error}
    states.move(task, "attempt_failed", actor, Status.QUEUED, {"text": error}, **changes)


def _seen(actor: Caller, task_id: str) -> tuple[Task, dict[str, str]]:
    """The task and its run's secrets, for scanning before the lock is taken."""
    actor.require(AGENT)
    task = selectors.stored(task_id)
    if task is None or task.run_id is None:
        raise _never_held(actor, task_id)
    return task, runs.bare_run(SYSTEM, task.run_id).secrets()


def _scan(
    task: Task, known: dict[str, str], result: Any, evidence: Sequence[dict[str, Any]]
) -> tuple[storage.Kept, Any]:
    kept = storage.protect(result, context=task.context, known=known)
    return kept, outputs.shown(list(evidence), known) if evidence else []


def _hand_in(task: Task, actor: Caller, lease: str, scanned: tuple[storage.Kept, Any]) -> Task:
    run, (kept, claims) = task.run, scanned
    assert run
    if task.handed_in == f"complete {lease}":
        return task
    _require_lease(task, run, actor, lease)
    lifecycle.require_agent_in_control(run)
    for claim in claims if isinstance(claims, list) else ():
        note = {"text": claim.pop("text", ""), "progress": None, "data": claim}
        stream.record("evidence", run, actor, note, about="note")
        task.has_evidence = True
    weighed = protocol.weigh(task, kept.shown)
    db.change(
        task,
        result=kept.shown,
        sealed_result=kept.sealed,
        has_evidence=task.has_evidence,
        evidence=[asdict(item) for item in weighed.items],
        handed_in=f"complete {lease}",
    )
    if weighed.suffices(task.score.band.evidence_level) and not run.plan_obstacle:
        _accept(task, run, actor)
        return selectors.of_run(run)
    _ask_for_review(task, run, actor)
    return task


def _locked(actor: Caller, task_id: str) -> tuple[Task, Run]:
    actor.require(AGENT)
    task = selectors.with_locked_run(task_id)
    if not (task and task.run and actor.name in (task.run.agent_id, *task.run.former_agents)):
        raise _never_held(actor, task_id)
    return task, task.run


def _never_held(actor: Caller, task_id: str) -> Conflict:
    task = selectors.task(actor, task_id)
    details = {"status": task.status}
    return Conflict("Claim the task first.", code="lease_lapsed", details=details)


def _require_lease(task: Task, run: Run, actor: Caller, lease: str) -> None:
    if run.is_leased_to(actor.name, lease):
        return
    details = {"status": task.status}
    if task.status == Status.CANCELLED:
        message = f"{run.changed_by} cancelled the task. {task.error}".strip()
        raise Conflict(message, code="task_cancelled", details=details)
    raise lifecycle.lease_lapsed(**details)


def _accept(task: Task, run: Run, actor: Caller, comment: str = "") -> None:
    shown = {"output": outputs.clip(task.result), "summary": payloads.gist(task.result)}
    lifecycle.end(run, RunStatus.SUCCEEDED, actor, comment, **shown)


def _ask_for_review(task: Task, run: Run, actor: Caller) -> None:
    attempts.end(run, actor, "attempt.in_review")
    states.move(task, "in_review", actor, Status.PENDING, stage=Stage.REVIEW)
    record = {
        "task_id": task.task_id,
        "needs": task.score.band.evidence_level,
        "items": task.evidence,
        "lacks_plan": bool(run.plan_obstacle),
        "result": outputs.clip(task.result, 20_000),
    }
    terms = Terms(task.title, Audience.OPERATOR, payloads.gist(task.result), record=record)
    about: dict[str, Any] = {"subject_id": run.pk, "agent_id": run.agent_id, "run_id": run.pk}
    approvals.open_request(REVIEW, terms, actor=actor, **about)


class ResultApproval(control.AboutRun):
    """Approving accepts the result as it is. Rejecting fails the attempt, and says why."""

    def settle(self, subject: Run, approval: Approval, actor: Caller) -> None:
        run, task = subject, selectors.of_run(subject)
        if approval.status == Answer.APPROVED:
            _accept(task, run, actor, approval.comment)
            return
        db.change(task, result=None, sealed_result="", evidence=None)
        if approval.status == Answer.EXPIRED:
            error = "The result lacked evidence, and nobody checked it before the deadline."
            count_failure(task, run, actor, error, retry=False)
        else:
            messages.send(run, Message.Kind.FEEDBACK, actor, text=approvals.whole_comment(approval))
            count_failure(task, run, actor, f"{actor.name} refused the result: {approval.comment}")

    def describe(self, approvals: Sequence[Approval]) -> dict[UUID, dict[str, Any]]:
        return {a.pk: a.record | {"level": _level_of(a.record["items"])} for a in approvals}


def _level_of(items: list[dict[str, Any]]) -> int:
    return evidence.Weighed([evidence.Item(**item) for item in items]).level
