"""A piece of work: a workflow, task, run, execution or generation, with all that belongs to it.

Payloads are copied from a task to its run and from step to step, so a piece is erased whole.
"""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import Q, QuerySet

from apps.approvals import selectors as approvals
from apps.audit.models import Event
from apps.executions.models import Execution
from apps.generation.models import Generation
from apps.runs.models import UNCLAIMED, ActionStatus, Run
from apps.scheduling.models import Task
from apps.workflows.models import Step, Workflow
from apps.workflows.services.steps import TASK_PREFIX

Root = Workflow | Task | Run | Execution | Generation

# Events about these have no payload, and say who was allowed what.
_POLICY = ("grant", "standing")
_HEX_IN_TASK_ID = 16


@dataclass(frozen=True)
class Piece:
    root: Root
    task_ids: list[str]
    run_ids: list[UUID]
    execution_ids: list[UUID]

    @property
    def name(self) -> str:
        root = self.root
        own = root.workflow_id if isinstance(root, Workflow) else getattr(root, "task_id", "")
        return f"{root._meta.model_name}/{own or root.pk}"[:150]

    @property
    def executions(self) -> QuerySet[Execution]:
        return Execution.objects.filter(pk__in=self.execution_ids)

    @property
    def generations(self) -> QuerySet[Generation]:
        if isinstance(self.root, Generation):
            return Generation.objects.filter(pk=self.root.pk)
        return Generation.objects.filter(run__in=self.run_ids)

    def events(self) -> list[QuerySet[Event]]:
        """One query for each index."""
        found: list[QuerySet[Event]] = [Event.objects.filter(run_id=pk) for pk in self.run_ids]
        subjects = [("task", task_id) for task_id in self.task_ids]
        if isinstance(self.root, Workflow):
            subjects.append(("workflow", self.root.workflow_id))
        found += [
            Event.objects.filter(subject_type=kind, subject_id=name, run_id=None)
            for kind, name in subjects
        ]
        return found

    def events_with_payloads(self) -> list[QuerySet[Event]]:
        return [events.exclude(subject_type__in=_POLICY) for events in self.events()]

    def is_finished(self) -> bool:
        if isinstance(self.root, Workflow) and not workflow_is_finished(self.root):
            return False
        steps = Step.objects.filter(execution__in=self.execution_ids)
        unfinished = (
            Task.objects.filter(task_id__in=self.task_ids, finished_at=None),
            self.executions.filter(finished_at=None),
            self.generations.filter(finished_at=None),
            steps.filter(workflow__finished_at=None),
        )
        runs = Run.objects.filter(pk__in=self.run_ids).only("status")
        return not any(rows.exists() for rows in unfinished) and all(map(run_is_finished, runs))

    def has_moved_since(self, position: int, moment: datetime) -> bool:
        later = Q(position__gt=position) | Q(position=None)
        return (
            any(events.filter(later).exists() for events in self.events())
            or self.executions.filter(finished_at__gte=moment).exists()
            or self.generations.filter(finished_at__gte=moment).exists()
        )


def workflow_is_finished(workflow: Workflow) -> bool:
    at_work = workflow.steps.filter(status=Step.Status.RUNNING)
    return workflow.finished_at is not None and not workflow.is_paused and not at_work.exists()


def run_is_finished(run: Run) -> bool:
    """An ended run may still be being rolled back, or have a request open."""
    under_way = run.actions.filter(status__in=(*UNCLAIMED, ActionStatus.EXECUTING))
    return not (run.is_open or under_way.exists() or approvals.pending(run_id=run.pk).exists())


def of(row: Root) -> Piece:
    """A run's piece is its task's, and a step's task's is its workflow's."""
    if isinstance(row, Run) and row.task_id:
        row = Task.objects.get(task_id=row.task_id)
    if isinstance(row, Task):
        row = _workflow_of(row) or row
    task_ids, run_ids, executions = [], [], []
    if isinstance(row, Workflow):
        # A step that was started again leaves its earlier tasks behind.
        tasks = Task.objects.filter(task_id__in=_task_ids(row)).values_list("task_id", "run")
        task_ids, run_ids = [t for t, _run in tasks], [run for _t, run in tasks if run]
        executions = list(row.steps.exclude(execution=None).values_list("execution", flat=True))
    elif isinstance(row, Task):
        task_ids, run_ids = [row.task_id], [row.run_id] if row.run_id else []
    elif isinstance(row, Run):
        run_ids = [row.pk]
    elif isinstance(row, Execution):
        executions = [row.pk]
    executions += Execution.objects.filter(run_id__in=run_ids).values_list("pk", flat=True)
    replays = executions
    while replays := list(
        Execution.objects.filter(replay_of__in=replays).values_list("pk", flat=True)
    ):
        executions = [*executions, *replays]
    return Piece(row, task_ids, run_ids, list(dict.fromkeys(executions)))


def around(row: Root) -> Piece:
    """The largest piece that it is part of."""
    while isinstance(row, Execution) and row.replay_of:
        row = row.replay_of
    if isinstance(row, Execution):
        row = Workflow.objects.filter(steps__execution=row).first() or row
    if isinstance(row, Execution | Generation) and row.run_id:
        row = Run.objects.filter(pk=row.run_id).first() or row
    return of(row)


def _workflow_of(task: Task) -> Workflow | None:
    start = task.task_id.removeprefix(TASK_PREFIX)[:_HEX_IN_TASK_ID]
    try:
        between = UUID(start.ljust(32, "0")), UUID(start.ljust(32, "f"))
    except ValueError:
        return None
    found = Workflow.objects.filter(pk__range=between)
    return next((each for each in found if task.task_id in _task_ids(each)), None)


def _task_ids(workflow: Workflow) -> list[str]:
    start = f"{TASK_PREFIX}{workflow.pk.hex[:_HEX_IN_TASK_ID]}"
    steps = workflow.steps.exclude(agent_type="").values_list("step_id", "starts")
    return [f"{start}-{step}-{n}" for step, starts in steps for n in range(starts + 1)]
