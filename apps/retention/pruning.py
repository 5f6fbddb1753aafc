"""Erasing payloads once they are older than `retention_days`.

It follows the audit log at that distance, and erases a piece of work on reaching its last event.
So no table is scanned, and what comes late, such as a rating, has its turn too.
"""

import time
from datetime import datetime, timedelta
from itertools import takewhile
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from apps.audit.models import Event
from apps.core import db
from apps.core.access import SYSTEM
from apps.domains import keeping
from apps.executions.models import Execution
from apps.generation.models import Generation
from apps.retention import erasing, pieces
from apps.retention.models import Horizon
from apps.runs.models import Run
from apps.scheduling.models import Task
from apps.workflows.models import Workflow

_BATCH = 1000
_SUBJECTS: dict[str, tuple[Any, str]] = {
    "run": (Run, "pk"),
    "task": (Task, "task_id"),
    "workflow": (Workflow, "workflow_id"),
    "execution": (Execution, "pk"),
    "generation": (Generation, "pk"),
}


def cutoff() -> datetime | None:
    days = settings.WISHUB_RETENTION_DAYS
    return timezone.now() - timedelta(days=days) if days else None


def is_due() -> bool:
    if (before := cutoff()) is None:
        return False
    moment = _ahead().values_list("created_at", flat=True).first()
    return moment is not None and moment < before


def prune(*, until: float) -> None:
    """Erase one piece at least, if one is due."""
    while before := cutoff():
        keeping.catch_up()
        ahead = _ahead().defer("data")[:_BATCH]
        old = list(takewhile(lambda event: event.created_at < before, ahead))
        last = {_subject(event): event for event in old}
        for event in old:
            if (subject := _subject(event)) and last[subject] is event:
                _erase(subject, event, before)
                if time.monotonic() > until:
                    return _pass(event)
        if old:
            _pass(old[-1])
        if len(old) < _BATCH or time.monotonic() > until:
            break
    return None


def _ahead() -> QuerySet[Event]:
    position = Horizon.objects.values_list("position", flat=True).first() or 0
    return Event.objects.filter(position__gt=position).order_by("position")


def _subject(event: Event) -> tuple[str, str] | None:
    if event.run_id:
        return "run", str(event.run_id)
    return (event.subject_type, event.subject_id) if event.subject_type in _SUBJECTS else None


def _erase(subject: tuple[str, str], event: Event, before: datetime) -> None:
    model, field = _SUBJECTS[subject[0]]
    if row := model.objects.filter(**{field: subject[1]}).first():
        piece = pieces.around(row)
        if _erase_if_still(piece, event, before) and isinstance(piece.root, Workflow):
            for execution in _replaced_in(piece.root, event.created_at):
                _erase_if_still(pieces.around(execution), event, before)


def _erase_if_still(piece: pieces.Piece, event: Event, before: datetime) -> bool:
    # Whatever is unfinished, or has moved since, will have a later event.
    if piece.has_moved_since(event.position or 0, before):
        return False
    # A domain pack's own period takes the place of the hub's.
    if keeping.is_kept(piece.run_ids):
        return False
    why = {"retention_days": settings.WISHUB_RETENTION_DAYS}
    return erasing.erase(piece, actor=SYSTEM, why=why)


def _replaced_in(workflow: Workflow, ended: datetime) -> QuerySet[Execution]:
    """A step may have let go of one after its turn had passed, and nothing says which it was.

    Any other execution that this finds is as old, and so is due as well.
    """
    restarted = workflow.steps.filter(starts__gt=1).exclude(version=None)
    return Execution.objects.filter(
        actor=workflow.owner.username,
        created_at__range=(workflow.created_at, ended),
        version__in=list(restarted.values_list("version", flat=True)),
        erased_at=None,
    )


@db.atomic()
def _pass(event: Event) -> None:
    horizon, _is_new = db.locked(Horizon.objects.all()).get_or_create(pk=1)
    if horizon.position < (event.position or 0):
        db.change(horizon, position=event.position, reached=event.created_at)
