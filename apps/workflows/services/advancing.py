"""Moving a workflow on. Any number of processes may do so at once, and any may die midway.

Each move is one transaction that takes the workflow's lock and then at most one task's. A task
that ends holds its own lock, so it only sends word, after it has committed.
"""

import logging
import threading
from contextlib import suppress
from datetime import datetime, timedelta
from uuid import UUID

from celery import shared_task
from django.db import transaction
from django.db.models import Q
from django.utils import timezone, translation
from kombu.exceptions import OperationalError as BrokerError

from apps.core import db, sweeps, threads
from apps.executions.models import Execution
from apps.scheduling.models import Task
from apps.workflows import graph, selectors
from apps.workflows.models import Step, Workflow
from apps.workflows.services import states, steps

logger = logging.getLogger(__name__)

_SOONEST_SECONDS = 1
# A call that has not come about by then was lost with its process.
_SUBMIT_SECONDS, _EXECUTE_SECONDS = 5, 20
_without_broker = threading.Semaphore(2)


def advance(pk: UUID, *, call_units: bool = False) -> None:
    """Make every move that can be made. Calls of units are slow, so most callers leave them."""
    # The errors that are stored are read by everyone.
    with translation.override(None):
        while True:
            for step in selectors.ended_unnoticed().filter(workflow=pk):
                steps.collect(step)
            move = _move(pk, call_units)
            if isinstance(move, steps.Call):
                try:
                    steps.make(move)
                except steps.NoRoom:
                    return
            elif not move:
                return


@shared_task(name="workflows.advance")
def advance_in_background(pk: str) -> None:
    sweeps.attempt(lambda: advance(UUID(pk), call_units=True))


def advance_what_is_due() -> None:
    """Keeps the deadlines, and makes up for word that was lost."""
    rows = Workflow.objects.order_by()
    sweeps.each(rows.filter(due_at__lte=timezone.now()).order_by("due_at"), advance)
    sweeps.each(rows.filter(pk__in=selectors.ended_unnoticed().values("workflow")), advance)


def task_ended(task: Task) -> None:
    if task.task_id.startswith(steps.TASK_PREFIX):
        _send_word(Q(task=task.pk))


def execution_finished(execution: Execution) -> None:
    _send_word(Q(execution=execution.pk))


def _send_word(whose: Q) -> None:
    def send() -> None:
        running = Step.objects.filter(whose, status=Step.Status.RUNNING)
        for pk in running.values_list("workflow", flat=True):
            _queue(pk)

    transaction.on_commit(send, robust=True)


def _queue(pk: UUID) -> None:
    try:
        advance_in_background.delay(str(pk))
    except BrokerError as error:
        # If there is no thread for it, the next sweep asks again.
        if _without_broker.acquire(blocking=False):
            logger.warning("Workflow %s goes on without the broker: %s", pk, error)
            threads.start("workflow", lambda: _advance_here(pk))


def _advance_here(pk: UUID) -> None:
    try:
        advance(pk, call_units=True)
    finally:
        _without_broker.release()


@db.atomic()
def _move(pk: UUID, call_units: bool) -> steps.Call | bool:
    """One move. If there is none, it notes when to look again and returns False."""
    workflow = selectors.locked(pk)
    if workflow.is_paused:
        db.change(workflow, due_at=None)
        return False
    every = {s.step_id: s for s in workflow.steps.defer("result", "sealed_result")}
    # Before any clock is read, so that work which has ended never counts as late.
    if selectors.ended_unnoticed().filter(workflow=pk).exists():
        return True
    left = {step: _step_seconds_left(step) for step in every.values() if step.is_running}
    for step, seconds in left.items():
        if _stop_if_due(workflow, step, seconds):
            return True
    soonest = [seconds for seconds in left.values() if seconds is not None]
    if workflow.is_running:
        order = graph.in_mode({name: s.depends_on for name, s in every.items()}, workflow.mode)
        soonest.append(_workflow_seconds_left(workflow, every, order))
        if _end_if_due(workflow, list(every.values()), soonest[-1]):
            return True
        if ready := _next_ready(every, order):
            if ready.agent_type or call_units:
                with suppress(steps.NoRoom):
                    return steps.start(workflow, ready) or True
            else:
                transaction.on_commit(lambda: _queue(pk), robust=True)
            soonest.append(0)
    pause = timedelta(seconds=max(min(soonest, default=0), _SOONEST_SECONDS))
    db.change(workflow, due_at=timezone.now() + pause if soonest else None)
    return False


def _workflow_seconds_left(workflow: Workflow, every: dict[str, Step], order: graph.Graph) -> float:
    """At least this many: waits for people cost queries, and are added only when they matter."""
    if (left := workflow.timeout - _seconds_since(workflow.started_at)) > 0:
        return left
    # Branches that wait side by side hold the workflow up only once.
    return left + graph.heaviest_path(order, {name: states.waited(s) for name, s in every.items()})


def _step_seconds_left(step: Step) -> float | None:
    """None for code that is running, which the sandbox stops."""
    assert step.started_at
    if step.execution_id:
        return None
    to_call = _SUBMIT_SECONDS if step.agent_type else _EXECUTE_SECONDS
    left = (step.timeout if step.task_id else to_call) - _seconds_since(step.started_at)
    return left if left > 0 else left + states.waited(step)


def _seconds_since(moment: datetime) -> float:
    return (timezone.now() - moment).total_seconds()


def _stop_if_due(workflow: Workflow, step: Step, left: float | None) -> bool:
    if step.task_id and not workflow.is_running:
        is_late = workflow.status == Workflow.Status.TIMED_OUT
        status = Step.Status.TIMED_OUT if is_late else Step.Status.CANCELLED
        steps.stop(workflow, step, status, workflow.error)
    elif left is None or left > 0:
        return False
    elif step.task_id:
        reason = f"The watchdog stopped it after {step.timeout} seconds."
        steps.stop(workflow, step, Step.Status.TIMED_OUT, reason)
    else:
        steps.cut_off(workflow, step)
    return True


def _end_if_due(workflow: Workflow, every: list[Step], left: float) -> bool:
    short = [step for step in every if step.fell_short]
    if all(step.is_completed for step in every):
        states.end(workflow, Workflow.Status.COMPLETED)
    # Steps at work may finish first, since stopping one would leave its actions in doubt.
    elif short and (left <= 0 or not any(step.is_running for step in every)):
        first = min(short, key=lambda step: step.finished_at or workflow.started_at)
        is_late = first.status == Step.Status.TIMED_OUT
        status = Workflow.Status.TIMED_OUT if is_late else Workflow.Status.FAILED
        states.end(workflow, status, error=f"Step {first.step_id}: {first.error}")
    elif left <= 0:
        error = f"The workflow timed out after {workflow.timeout} seconds."
        states.end(workflow, Workflow.Status.TIMED_OUT, error=error)
    return not workflow.is_running


def _next_ready(every: dict[str, Step], order: graph.Graph) -> Step | None:
    """Tasks come first, since they start at once."""
    if any(step.fell_short for step in every.values()):
        return None
    ready = [
        every[name]
        for name, needs in order.items()
        if every[name].status == Step.Status.PENDING and all(every[n].is_completed for n in needs)
    ]
    return min(ready, key=lambda step: not step.agent_type, default=None)
