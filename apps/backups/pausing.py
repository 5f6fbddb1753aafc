"""What a restore holds back. Work may have gone on after the backup, so a person decides."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from django.db.models import F, QuerySet
from django.utils import timezone

from apps.approvals import selectors as approvals
from apps.core import crypto, db
from apps.core.access import SYSTEM, Caller
from apps.runs import selectors as runs
from apps.runs.models import UNCLAIMED, Action, ActionStatus, Message, Run, RunStatus
from apps.runs.services import gate, lifecycle, stream
from apps.scheduling import selectors as tasks
from apps.scheduling.models import OPEN, Presence, Stage, Task
from apps.scheduling.services import pausing as task_pausing
from apps.scheduling.services.pausing import RESTORED
from apps.workflows.models import Workflow
from apps.workflows.services import states as workflow_states

_VOID = "The hub was restored from a backup, and this may have run since. Ask again with a new key."


def pause_all(actor: Caller, *, since: datetime) -> dict[str, int]:
    """In the restore's last transaction. Nothing else runs, so the order of locks is free."""
    counts = dict.fromkeys(("runs", "tasks", "workflows", "voided", "unknown"), 0)
    for pk in _each(Action.objects.filter(status__in=[*UNCLAIMED, ActionStatus.EXECUTING])):
        action = runs.locked_action(SYSTEM, pk)
        if action.status == ActionStatus.EXECUTING:
            db.change(action, status=ActionStatus.UNKNOWN)
            stream.record_action("action.unknown", action, actor)
            counts["unknown"] += 1
        else:
            gate.end_unrun(action, ActionStatus.CANCELLED, actor, _VOID)
            counts["voided"] += 1
    calls = Message.objects.filter(kind__in=[Message.Kind.CALL, Message.Kind.UNDO])
    calls.filter(acknowledged_at=None).update(acknowledged_at=timezone.now())
    for pk in _each(Run.objects.filter(status=RunStatus.RUNNING)):
        run = runs.locked_run(SYSTEM, pk)
        try:
            run.secrets()
        except crypto.Unreadable:
            # One damaged value must not make a backup useless. These serve only to mask.
            db.change(run, sealed_secrets="")
        lifecycle.move("run.paused", run, RunStatus.PAUSED, SYSTEM, RESTORED)
        counts["runs"] += 1
    # One whose result waits for a person does nothing by itself.
    at_large = Task.objects.filter(status__in=OPEN).exclude(stage__in=[Stage.REVIEW, Stage.PAUSED])
    for pk in _each(at_large):
        task_pausing.pause(tasks.locked(tasks.brief(at_large).get(pk=pk)), actor)
        counts["tasks"] += 1
    for pk in _each(Workflow.objects.filter(status=Workflow.Status.RUNNING)):
        workflow_states.pause(Workflow.objects.get(pk=pk), actor, RESTORED)
        counts["workflows"] += 1
    Presence.objects.update(waiting_until=None)
    # The requests that are left keep the time that they had.
    approvals.pending().update(deadline=F("deadline") + max(timezone.now() - since, timedelta()))
    return counts


def paused_runs() -> QuerySet[Run]:
    """Not those that a person or a check paused, before the backup or since."""
    return Run.objects.filter(status=RunStatus.PAUSED, changed_by=SYSTEM.name, reason=RESTORED)


def paused_tasks() -> QuerySet[Task]:
    return Task.objects.filter(status__in=OPEN, stage=Stage.PAUSED)


def paused_workflows() -> QuerySet[Workflow]:
    return Workflow.objects.filter(status=Workflow.Status.PAUSED)


def _each(rows: QuerySet[Any]) -> Iterator[Any]:
    keys = rows.order_by("pk").values_list("pk", flat=True)
    batch = list(keys[:500])
    while batch:
        yield from batch
        batch = list(keys.filter(pk__gt=batch[-1])[:500])
