"""The changes of a task's status that several services make. The caller holds its lock."""

from typing import Any

from django.utils import timezone

from apps.audit import services as audit
from apps.core import db, relay
from apps.core.access import Caller
from apps.runs.models import Run, RunStatus
from apps.scheduling import hooks, selectors
from apps.scheduling.models import Stage, Status, Task

_AS_ITS_RUN: dict[str, Status] = {
    RunStatus.SUCCEEDED: Status.COMPLETED,
    RunStatus.FAILED: Status.FAILED,
    RunStatus.STOPPED: Status.CANCELLED,
}


def move(
    task: Task,
    kind: str,
    actor: Caller,
    status: Status,
    facts: dict[str, Any] | None = None,
    **changes: Any,
) -> None:
    """Whatever `changes` does not keep of its place in a queue, its slot and its stage is gone."""
    idle = {"stage": "", "due_at": None, "line": None, "holder_id": None}
    db.change(task, status=status, **idle | changes)
    record(task, kind, actor, facts)


def record(task: Task, kind: str, actor: Caller, facts: dict[str, Any] | None = None) -> None:
    audit.record(
        f"task.{kind}",
        actor=actor,
        subject=("task", task.task_id),
        agent_id=task.agent_id or "",
        run_id=task.run_id,
        data={"title": task.title, "status": task.status} | (facts or {}),
    )


def enqueue(task: Task, kind: str, actor: Caller, **changes: Any) -> None:
    """It keeps the time that it has already waited."""
    move(task, kind, actor, Status.QUEUED, line=task.own_line, **changes)
    announce(task)


def announce(task: Task) -> None:
    if task.line:
        relay.stir(f"line/{task.line}")
    for hook in hooks.queued:
        hook(task)


def end(task: Task, status: Status, actor: Caller, reason: str) -> None:
    error = "" if status == Status.COMPLETED else reason
    if status != Status.COMPLETED and task.stage == Stage.REVIEW:
        db.change(task, result=None, sealed_result="", evidence=None)
    facts = {"text": reason, "attempts": task.attempts}
    move(task, status.value, actor, status, facts, error=error, finished_at=timezone.now())
    for hook in hooks.ended:
        hook(task)


def follow_run(run: Run, actor: Caller) -> None:
    """A task ends with its run, whoever ended that."""
    if run.task_id:
        end(selectors.of_run(run), _AS_ITS_RUN[run.status], actor, run.reason)
