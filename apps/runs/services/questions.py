"""An agent turns to a person: with a question, or to hand over control."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from apps.approvals import services as approvals
from apps.approvals.handlers import Terms
from apps.approvals.models import Approval, Audience, Priority, Status
from apps.core import crypto, db
from apps.core.access import AGENT, Caller
from apps.core.errors import Conflict
from apps.runs import selectors
from apps.runs.models import Question, Run, RunStatus
from apps.runs.services import control, lifecycle, stream
from apps.safety import storage

KIND = "question"


@db.atomic()
def ask(
    *,
    actor: Caller,
    run_id: UUID,
    key: str,
    question: str,
    options: Sequence[str] = (),
    **deadline: Any,
) -> Question:
    actor.require(AGENT)
    run = selectors.locked_run(actor, run_id)
    stream.note_contact(run, actor)
    text, choices = storage.hide([question, list(options)], run.secrets())
    digest = crypto.digest([question, list(options)])
    if asked := run.questions.select_related("approval").filter(key=key).first():
        if asked.digest != digest:
            raise Conflict("This key already names another question.", code="key_conflict")
        return asked
    lifecycle.require_open(run)
    approval = _open(KIND, run, actor, text, subject_id=f"{run.pk}/{run.last_seq}", **deadline)
    stream.record("question.asked", run, actor, {"text": text, "approval_id": str(approval.pk)})
    return run.questions.create(
        key=key, digest=digest, text=text, options=choices, approval=approval
    )


@db.atomic()
def hand_over(*, actor: Caller, run_id: UUID, reason: str) -> Run:
    actor.require(AGENT)
    run = selectors.locked_run(actor, run_id)
    lifecycle.require_open(run)
    lifecycle.require_attempt(run)
    stream.note_contact(run, actor)
    if run.status == RunStatus.PAUSED:
        # An offer that lapses resumes the run, which would undo a person's pause.
        raise Conflict("A person has paused this run.", code="run_paused")
    if run.status == RunStatus.RUNNING:
        control.take_over(run, actor, reason)
        _open(control.HAND_OVER, run, actor, run.reason, subject_id=run.pk, priority=Priority.HIGH)
    return run


def _open(kind: str, run: Run, actor: Caller, title: str, **request: Any) -> Approval:
    approvals.check_room(run.agent_id)
    terms = Terms(title=title, audience=Audience.OPERATOR)
    return approvals.open_request(
        kind, terms, actor=actor, agent_id=run.agent_id, run_id=run.pk, **request
    )


class QuestionApproval(control.AboutRun):
    wants_answer = True

    def settle(self, subject: Run, approval: Approval, actor: Caller) -> None:
        words = {Status.APPROVED: "answered", Status.REJECTED: "declined"}
        kind = f"question.{words.get(Status(approval.status), approval.status)}"
        facts = {"text": approval.comment, "approval_id": str(approval.pk)}
        stream.record(kind, subject, actor, facts)

    def describe(self, approvals: Sequence[Approval]) -> dict[UUID, dict[str, Any]]:
        asked = Question.objects.filter(approval__in=approvals)
        return {q.approval_id: {"question": q.text, "options": q.options} for q in asked}


class HandOverApproval(control.AboutRun):
    def settle(self, subject: Run, approval: Approval, actor: Caller) -> None:
        if approval.status == Status.APPROVED:
            control.take_over(subject, actor, approval.comment or subject.reason)
        else:
            note = approvals.whole_comment(approval) or "Nobody took over before the deadline."
            control.hand_back(subject, actor, note)

    def describe(self, approvals: Sequence[Approval]) -> dict[UUID, dict[str, Any]]:
        return {approval.pk: {"reason": approval.title} for approval in approvals}
