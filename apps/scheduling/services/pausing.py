"""A paused task stands in no queue and has no lease. Only a restore pauses one."""

from django.utils import timezone

from apps.core import db
from apps.core.access import SYSTEM, Caller, Role
from apps.runs.models import Run, RunStatus
from apps.runs.services import attempts, control
from apps.scheduling import selectors
from apps.scheduling.models import Stage, Status, Task
from apps.scheduling.services import offers, states, submitting

RESTORED = "The hub was restored from a backup. Check what has happened since, then resume."


def pause(task: Task, actor: Caller) -> None:
    """The caller holds its lock. An attempt that is cut off costs it no retry."""
    if task.run and task.run.lease:
        attempts.end(task.run, actor, "attempt.released", RESTORED)
    # It stays pending if it has yet to be scored.
    status = Status.PENDING if task.stage == Stage.SCORING else Status.QUEUED
    earlier = task.run.agent_id if task.run else None
    states.move(
        task, "paused", actor, status, {"text": RESTORED}, stage=Stage.PAUSED, agent_id=earlier
    )


@db.atomic()
def resume(*, actor: Caller, task_id: str) -> Task:
    """Its run is resumed with it, unless a person or a check has paused that."""
    actor.require(Role.OPERATOR)
    task = selectors.locked(selectors.task(actor, task_id))
    if task.stage != Stage.PAUSED:
        return task
    _let_go(task, actor)
    if (run := task.run) and _was_paused_with_it(run):
        control.resume(run, actor, "")
    offers.dispatch_line(task)
    return selectors.task(actor, task_id)


def follow_run(run: Run, actor: Caller) -> None:
    """A task is resumed with its run."""
    if run.task_id and (task := selectors.of_run(run)).stage == Stage.PAUSED:
        _let_go(task, actor)


def _was_paused_with_it(run: Run) -> bool:
    return (run.status, run.changed_by, run.reason) == (RunStatus.PAUSED, SYSTEM.name, RESTORED)


def _let_go(task: Task, actor: Caller) -> None:
    if task.status == Status.PENDING:
        due_at = timezone.now() + submitting.SCORING
        states.move(task, "resumed", actor, Status.PENDING, stage=Stage.SCORING, due_at=due_at)
    else:
        states.enqueue(task, "resumed", actor)
