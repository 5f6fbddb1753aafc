"""Resuming, at one word from a person, all that a restore paused."""

import logging
import time
from collections.abc import Callable
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from apps.audit import services as audit
from apps.backups import pausing
from apps.backups.models import Restore
from apps.core import db, relay
from apps.core.access import SYSTEM, Caller, Role
from apps.core.errors import HubError
from apps.runs import selectors as runs
from apps.runs.services import control
from apps.scheduling.services import pausing as tasks
from apps.workflows.services import submitting as workflows

logger = logging.getLogger(__name__)

_REQUEST_SECONDS, _SWEEP_SECONDS = 5, 0.5


def resume_all(*, actor: Caller) -> None:
    """What a few seconds are not enough for is left to the sweep."""
    actor.require(Role.OPERATOR)
    with db.atomic():
        restore = db.locked(Restore.objects.filter(settled_at=None)).first()
        if restore and not restore.resumed_by:
            db.change(restore, resumed_by=actor.name)
            audit.record("backup.resumed", actor=actor, subject=("backup", restore.backup_id))
    go_on(_REQUEST_SECONDS)


def go_on(seconds: float = _SWEEP_SECONDS) -> None:
    if (restore := Restore.objects.filter(settled_at=None).first()) is None:
        return
    kinds: list[tuple[QuerySet[Any], str, Callable[[Caller, Any], object]]] = [
        (pausing.paused_tasks(), "task_id", lambda by, key: tasks.resume(actor=by, task_id=key)),
        (pausing.paused_runs(), "pk", _resume_run),
        (pausing.paused_workflows(), "workflow_id", _resume_workflow),
    ]
    if restore.resumed_by:
        person = Caller("person", restore.resumed_by, frozenset({Role.OPERATOR.value}))
        deadline = time.monotonic() + seconds
        for rows, name, resume in kinds:
            while keys := list(rows.order_by("pk").values_list(name, flat=True)[:100]):
                for key in keys:
                    resume(person, key)
                    if time.monotonic() > deadline:
                        return
    if not any(rows.exists() for rows, _name, _resume in kinds):
        with db.atomic():
            db.change(restore, settled_at=timezone.now())
            relay.stir("backup")


@db.atomic()
def _resume_run(person: Caller, pk: Any) -> None:
    run = runs.locked_run(SYSTEM, pk)
    if pausing.paused_runs().filter(pk=pk).exists():
        control.resume(run, person, "")


def _resume_workflow(person: Caller, workflow_id: str) -> None:
    try:
        workflows.resume(actor=person, workflow_id=workflow_id, if_paused=True)
    except HubError as error:
        # Such as for a checkpoint that fails its check. It must not hold up the others.
        logger.warning("Workflow %s could not be resumed: %s", workflow_id, error)
        workflows.fail_paused(workflow_id=workflow_id, error=error.message)
