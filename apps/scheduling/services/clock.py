"""What time does to tasks: leases lapse, attempts time out, and pauses and offers end."""

from datetime import timedelta
from uuid import UUID

from django.db.models import Value
from django.db.models.functions import Concat
from django.utils import timezone

from apps.agents.models import Agent
from apps.core import db, sweeps
from apps.core.access import SYSTEM
from apps.runs import selectors as runs
from apps.runs.models import Run, leases_are_excused
from apps.runs.services.attempts import waited_for_people
from apps.scheduling import selectors
from apps.scheduling.models import Stage, Task, agent_line
from apps.scheduling.services import attempts, offers, states, submitting

_SOONEST = timedelta(seconds=1)
_ENDS_WITH: dict[str, str] = {Stage.SCORING: "scored", Stage.BACKING_OFF: "requeued"}


def lapse_leases() -> None:
    @db.atomic()
    def lapse(run_id: UUID) -> None:
        run = runs.locked_run(SYSTEM, run_id)
        if run.lease_until and run.lease_until <= timezone.now():
            error = f"{run.agent_id} stopped sending heartbeats, and its lease lapsed."
            attempts.count_failure(selectors.of_run(run), run, SYSTEM, error)

    if not leases_are_excused():
        sweeps.each(Run.objects.filter(lease_until__lte=timezone.now()).order_by(), lapse)


def end_what_is_due() -> None:
    @db.atomic()
    def end(pk: int) -> None:
        task = selectors.locked(selectors.brief(Task.objects.all()).get(pk=pk))
        if task.due_at is None or task.due_at > timezone.now():
            return
        if task.stage == Stage.OFFERED:
            offers.take_back(task)
        elif task.stage:
            states.enqueue(task, _ENDS_WITH[task.stage], SYSTEM)
        else:
            _time_out(task)
            return
        offers.dispatch_line(task)

    sweeps.each(Task.objects.filter(due_at__lte=timezone.now()).order_by("due_at"), end)


def cancel_stranded() -> None:
    """No other agent may take a task that waits for one that has been deactivated."""
    gone = Agent.objects.filter(is_active=False).values(line=Concat(Value(agent_line("")), "pk"))
    stranded = Task.objects.filter(line__in=gone).order_by()

    @db.atomic()
    def cancel(pk: int) -> None:
        task = selectors.locked(selectors.brief(Task.objects.all()).get(pk=pk))
        if stranded.filter(pk=pk).exists():
            reason = f"{task.for_agent_id} was deactivated."
            submitting.cancel(actor=SYSTEM, task_id=task.task_id, reason=reason)

    sweeps.each(stranded, cancel)


def _time_out(task: Task) -> None:
    assert task.run
    assert task.started_at
    now, seconds = timezone.now(), task.timeout_seconds or 0
    worked = now - task.started_at - waited_for_people(task.run, task.started_at)
    if (left := timedelta(seconds=seconds) - worked) > timedelta():
        db.change(task, due_at=now + max(left, _SOONEST))
    else:
        attempts.count_failure(task, task.run, SYSTEM, f"It timed out after {seconds} seconds.")
