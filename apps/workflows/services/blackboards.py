"""Reading and changing a workflow's blackboard."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.core import crypto, db, sweeps
from apps.core.access import AGENT, Caller, Role
from apps.core.errors import Conflict
from apps.safety import storage
from apps.workflows import documents, errors, selectors
from apps.workflows.documents import Document
from apps.workflows.models import Blackboard, Step, Workflow
from apps.workflows.services import states


@dataclass(frozen=True)
class Reading:
    version: int
    values: dict[str, Any]
    steps: dict[str, Any]
    # The document itself, which cannot be masked.
    update: str | None
    expires_at: datetime | None


def read(*, actor: Caller, workflow_id: str) -> Reading:
    workflow = selectors.workflow(actor, workflow_id)
    return _reading(workflow, _unexpired(workflow), actor)


def write(
    *,
    actor: Caller,
    workflow_id: str,
    values: dict[str, Any],
    remove: Sequence[str] = (),
    expected_version: int | None = None,
) -> Reading:
    actor.require(Role.OPERATOR, AGENT)
    workflow = selectors.workflow(actor, workflow_id)
    return _change(workflow, actor, expected_version, lambda doc: doc.write(values, remove))


def merge(
    *, actor: Caller, workflow_id: str, update: bytes, expected_version: int | None = None
) -> Reading:
    actor.require(Role.OPERATOR, AGENT)
    workflow = selectors.workflow(actor, workflow_id)
    documents.try_merge(_state(_unexpired(workflow)), update)
    return _change(workflow, actor, expected_version, lambda doc: doc.merge(update))


def put_result(workflow: Workflow, step: Step, result: Any) -> None:
    """The caller holds the workflow's lock."""
    board = Blackboard.objects.get(pk=workflow.pk)
    if not board.has_expired:
        document = Document(_state(board))
        document.put_result(step.step_id, result)
        _store(board, document.state())


def reopen(workflow: Workflow, results: dict[str, Any]) -> None:
    """One that has expired starts again from the checkpoints. The caller holds the lock."""
    board = Blackboard.objects.get(pk=workflow.pk)
    if board.has_expired:
        document = Document()
        for step_id, result in results.items():
            document.put_result(step_id, result)
        _store(board, document.state())
    db.change(board, expires_at=None)


def erase_expired() -> None:
    due = Blackboard.objects.filter(expires_at__lte=timezone.now()).exclude(sealed="")

    @db.atomic()
    def erase(pk: UUID) -> None:
        workflow = selectors.locked(pk)
        if due.filter(pk=pk).update(sealed=""):
            states.record(workflow, "blackboard_expired")

    sweeps.each(due, erase)


def _change(
    workflow: Workflow, actor: Caller, expected: int | None, edit: Callable[[Document], None]
) -> Reading:
    with db.atomic():
        workflow = selectors.locked(workflow.pk)
        board = _unexpired(workflow)
        if expected not in (None, board.version):
            message = _("The blackboard has changed, and is at version %(version)d. Read it again.")
            facts = {"version": board.version}
            raise Conflict(message % facts, code="version_conflict", details=facts)
        document = Document(_state(board))
        before = document.state()
        edit(document)
        if (after := document.state()) != before:
            _store(board, after)
            states.record(workflow, "blackboard_changed", actor, version=board.version)
    return _reading(workflow, board, actor)


def _reading(workflow: Workflow, board: Blackboard, reader: Caller) -> Reading:
    document = Document(_state(board))
    values, results = document.values(), document.results()
    update: str | None = base64.b64encode(document.state()).decode()
    if not reader.is_agent:
        masked = storage.hide(values, selectors.secrets(workflow))
        shown = dict(workflow.steps.filter(step_id__in=results).values_list("step_id", "result"))
        if (masked, shown) != (values, results):
            values, results, update = masked, shown, None
    return Reading(board.version, values, results, update, board.expires_at)


def _unexpired(workflow: Workflow) -> Blackboard:
    board = Blackboard.objects.get(pk=workflow.pk)
    if workflow.erased_at:
        raise errors.Expired(_("This blackboard was erased."))
    if board.has_expired:
        raise errors.Expired(_("This blackboard has expired. The results of steps are kept."))
    return board


def _state(board: Blackboard) -> bytes:
    text = crypto.decrypt(board.sealed, context=board.context) if board.sealed else ""
    return base64.b64decode(text)


def _store(board: Blackboard, state: bytes) -> None:
    sealed = crypto.encrypt(base64.b64encode(state).decode(), context=board.context)
    db.change(board, sealed=sealed, version=board.version + 1)
