"""What people do to workflows: check, submit, cancel and resume."""

from typing import Any

from django.db import IntegrityError
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.accounts import selectors as people
from apps.audit import erasing
from apps.core import crypto, db, payloads
from apps.core.access import SYSTEM, Caller, Role
from apps.core.errors import Conflict
from apps.safety import storage
from apps.scheduling.models import Stage
from apps.scheduling.services import pausing
from apps.workflows import plans, selectors
from apps.workflows.models import Blackboard, Step, Workflow
from apps.workflows.services import blackboards, checkpoints, states
from apps.workflows.services.advancing import advance


def check(*, actor: Caller, **request: Any) -> list[Step]:
    """The steps that submitting would make. Nothing is stored."""
    actor.require(Role.OPERATOR)
    submission = plans.read(**request)
    _earlier(submission.definition)
    return plans.steps_of(submission, actor)


def submit(*, actor: Caller, **request: Any) -> Workflow:
    """`request` has been through `WorkflowInput`. An identical repeat gives it as it now is."""
    actor.require(Role.OPERATOR)
    submission = plans.read(**request)
    definition = submission.definition
    if not _earlier(definition):
        steps, workflow = plans.steps_of(submission, actor), _draft(definition, actor)
        try:
            _store(workflow, steps, actor)
        except IntegrityError:
            if not _earlier(definition):
                raise
        else:
            advance(workflow.pk)
    return selectors.workflow(actor, definition["workflow_id"])


def cancel(*, actor: Caller, workflow_id: str, reason: str = "") -> Workflow:
    actor.require(Role.OPERATOR)
    found = selectors.workflow(actor, workflow_id)
    reason = storage.hide(reason, selectors.secrets(found))
    with db.atomic():
        workflow = selectors.locked(found.pk)
        if not (workflow.is_running or workflow.is_paused):
            message = _("This workflow has already ended, so it cannot be cancelled.")
            raise Conflict(message, code="already_ended", details={"status": workflow.status})
        error = f"{actor.name} cancelled the workflow. {reason}".strip()
        states.end(workflow, Workflow.Status.CANCELLED, actor, error)
    advance(workflow.pk)
    return selectors.workflow(actor, workflow_id)


def resume(*, actor: Caller, workflow_id: str, if_paused: bool = False) -> Workflow:
    """Go on from the checkpoints, with every clock started afresh."""
    actor.require(Role.OPERATOR)
    found = selectors.workflow(actor, workflow_id)
    with db.atomic():
        workflow, now = selectors.locked(found.pk), timezone.now()
        if if_paused and not workflow.is_paused:
            return workflow
        erasing.require_whole(workflow.erased_at)
        if not workflow.can_resume:
            message = _("Only a workflow that failed, timed out or was cancelled can be resumed.")
            raise Conflict(message, code="not_resumable", details={"status": workflow.status})
        results = checkpoints.verified(workflow)
        blackboards.reopen(workflow, results)
        steps, status = workflow.steps, Step.Status
        steps.update(waited_seconds=0)
        steps.filter(status=status.RUNNING).update(started_at=now)
        unfinished = steps.exclude(status__in=(status.RUNNING, status.COMPLETED))
        unfinished.update(status=status.PENDING, error="", started_at=None, finished_at=None)
        afresh = {"error": "", "started_at": now, "due_at": now, "finished_at": None}
        db.change(workflow, status=Workflow.Status.RUNNING, **afresh)
        states.record(workflow, "resumed", actor, checkpoints=len(results))
    paused = workflow.steps.filter(task__stage=Stage.PAUSED)
    for task_id in paused.values_list("task__task_id", flat=True):
        pausing.resume(actor=actor, task_id=task_id)
    advance(workflow.pk)
    return selectors.workflow(actor, workflow_id)


@db.atomic()
def fail_paused(*, workflow_id: str, error: str) -> None:
    workflow = selectors.locked(selectors.workflow(SYSTEM, workflow_id).pk)
    if workflow.is_paused:
        states.end(workflow, Workflow.Status.FAILED, error=error)


def _earlier(definition: dict[str, Any]) -> bool:
    """Whether just this was submitted before."""
    same_id = Workflow.objects.filter(workflow_id=definition["workflow_id"])
    digest = same_id.values_list("request_digest", flat=True).first()
    if digest and digest != crypto.digest(definition):
        message = _("The id %(id)s belongs to another workflow.")
        raise Conflict(message % {"id": definition["workflow_id"]}, code="workflow_exists")
    return bool(digest)


def _draft(definition: dict[str, Any], actor: Caller) -> Workflow:
    workflow = Workflow(
        workflow_id=definition["workflow_id"],
        owner=people.person(actor, actor.name),
        request_digest=crypto.digest(definition),
        mode=definition["execution_mode"],
        timeout=definition["timeout"],
        blackboard_ttl=definition["blackboard_ttl"],
        due_at=timezone.now(),
    )
    kept = storage.protect(definition, context=workflow.context)
    workflow.definition, workflow.sealed_definition = kept.shown, kept.sealed
    about = definition["workflow"]
    workflow.name = payloads.shorten(storage.hide(about["name"], kept.secrets), 200)
    workflow.description = storage.hide(about["description"], kept.secrets)
    return workflow


@db.atomic()
def _store(workflow: Workflow, steps: list[Step], actor: Caller) -> None:
    workflow.save(force_insert=True)
    for step in steps:
        step.workflow = workflow
    Step.objects.bulk_create(steps)
    Blackboard.objects.create(workflow=workflow)
    states.record(workflow, "submitted", actor, steps=len(steps), execution_mode=workflow.mode)
