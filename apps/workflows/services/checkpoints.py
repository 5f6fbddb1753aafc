"""A completed step's result, under a keyed hash that covers every checkpoint before it."""

from typing import Any

from django.utils.translation import gettext as _

from apps.core import crypto, db
from apps.core.errors import Conflict, HubError
from apps.safety import storage
from apps.workflows.models import Step, Workflow
from apps.workflows.services import blackboards, states


def write(workflow: Workflow, step: Step, result: Any, kept: storage.Kept) -> None:
    """The caller holds the workflow's lock."""
    blackboards.put_result(workflow, step, result)
    number = workflow.steps.filter(checkpoint__isnull=False).count() + 1
    db.change(workflow, head=_hash(workflow, workflow.head, step, result))
    states.end_step(
        workflow,
        step,
        Step.Status.COMPLETED,
        result=kept.shown,
        sealed_result=kept.sealed,
        checkpoint=number,
        checkpoint_hash=workflow.head,
    )


def verified(workflow: Workflow) -> dict[str, Any]:
    """The results by step, if they are the ones that were written."""
    results, head = {}, ""
    for step in workflow.steps.filter(status=Step.Status.COMPLETED).order_by("checkpoint"):
        try:
            results[step.step_id] = step.whole_result()
        except (HubError, ValueError):
            raise _altered(step) from None
        if (head := _hash(workflow, head, step, results[step.step_id])) != step.checkpoint_hash:
            raise _altered(step)
    if head != workflow.head:
        message = _("The last checkpoint is missing, so the workflow cannot be resumed.")
        raise Conflict(message, code="checkpoint_mismatch")
    return results


def _hash(workflow: Workflow, previous: str, step: Step, result: Any) -> str:
    return crypto.digest([workflow.request_digest, previous, step.step_id, result])


def _altered(step: Step) -> Conflict:
    message = _("The checkpoint of %(step)s does not match its hash, so it cannot be resumed from.")
    details = {"step_id": step.step_id}
    return Conflict(message % {"step": step.step_id}, code="checkpoint_mismatch", details=details)
