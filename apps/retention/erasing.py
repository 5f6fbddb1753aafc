"""Erasing one piece of work. It may be cut off at any point and done again.

Each part is marked under its own lock, which is what a retry, a resume or a rollback checks. Its
payloads then go in short transactions, and its events last.
"""

from collections.abc import Callable
from datetime import timedelta
from typing import Any, TypeVar
from uuid import UUID

from django.db.models import Model, QuerySet
from django.utils import timezone

from apps.approvals.models import Approval, Status
from apps.audit import erasing as log
from apps.audit import services as audit
from apps.core import db
from apps.core.access import SYSTEM, Caller
from apps.evolution.models import Call
from apps.executions.models import Execution
from apps.generation.models import Generation
from apps.retention import pieces, redaction
from apps.retention.pieces import Piece
from apps.retention.redaction import fields, text, value
from apps.runner.models import Checkpoint
from apps.runs import selectors as runs
from apps.runs.models import Action, Message, Question, Run
from apps.scheduling import selectors as tasks
from apps.scheduling.models import Task
from apps.trust.models import Standing
from apps.workflows import selectors as workflows
from apps.workflows.models import Blackboard, Workflow

M = TypeVar("M", bound=Model)

_BATCH = 50


def erase(piece: Piece, *, actor: Caller, why: dict[str, Any]) -> bool:
    """False if it is unfinished."""
    if not piece.is_finished():
        return False
    is_new = piece.root.erased_at is None
    for run_id in piece.run_ids:
        _inherited_flags(run_id)
    if isinstance(piece.root, Workflow) and not _workflow(piece.root.pk):
        return False
    if not all(map(_task, piece.task_ids)) or not all(map(_run, piece.run_ids)):
        return False
    for run_id in piece.run_ids:
        _within_run(run_id)
    _each(piece.executions.filter(erased_at=None), _execution)
    _each(piece.generations.filter(erased_at=None), _generation)
    for events in piece.events_with_payloads():
        log.erase(events, redaction.event, actor=actor, about=piece.name, why=why)
    if is_new and isinstance(piece.root, Execution | Generation):
        # Their events hold no payload, so nothing above has put this on record.
        with db.atomic():
            audit.record("erasure.applied", actor=actor, subject=("erasure", piece.name), data=why)
    return True


def _inherited_flags(pk: UUID) -> None:
    """The conversation's later runs began with its passage. They stay flagged."""
    run = Run.objects.only("agent", "conversation", "flagged", "created_at").get(pk=pk)
    if run.conversation and run.flagged not in ("", log.MARK):
        same = {"agent": run.agent_id, "conversation": run.conversation, "flagged": run.flagged}
        heirs = Run.objects.filter(created_at__gt=run.created_at, **same)
        for heir in list(heirs.values_list("pk", flat=True)):
            with db.atomic():
                heirs.filter(pk=heir).update(flagged=log.MARK)


@db.atomic()
def _workflow(pk: UUID) -> bool:
    workflow, now = workflows.locked(pk), timezone.now()
    if not pieces.workflow_is_finished(workflow):
        return False
    texts = _texts(workflow, "name", "description", "error")
    db.change(
        workflow, definition={}, sealed_definition="", erased_at=workflow.erased_at or now, **texts
    )
    workflow.steps.exclude(error="").update(error=log.MARK)
    workflow.steps.exclude(result__isnull=True).update(result=log.MARK, sealed_result="")
    Blackboard.objects.filter(pk=pk).update(sealed="", expires_at=now)
    return True


@db.atomic()
def _task(task_id: str) -> bool:
    task = tasks.locked(Task.objects.defer("data", "result").get(task_id=task_id))
    if task.is_open or (task.run_id and not _run(task.run_id)):
        return False
    db.change(
        task,
        data={},
        sealed_data="",
        reasons=[reason | {"facts": fields(reason["facts"])} for reason in task.reasons],
        checkpoint=None,
        sealed_checkpoint="",
        evidence=redaction.evidence(task.evidence),
        result=value(task.result),
        sealed_result="",
        erased_at=task.erased_at or timezone.now(),
        **_texts(task, "title", "error"),
    )
    return True


@db.atomic()
def _run(pk: UUID) -> bool:
    run = runs.locked_run(SYSTEM, pk)
    if not pieces.run_is_finished(run):
        return False
    db.change(
        run,
        memory={},
        sealed_secrets="",
        plan=[],
        output=value(run.output),
        has_messages=False,
        erased_at=run.erased_at or timezone.now(),
        **_texts(run, "title", "reason", "flagged", "step", "summary"),
    )
    # An agent must not be told to make a call whose arguments are gone.
    run.messages.filter(acknowledged_at=None).update(acknowledged_at=timezone.now())
    return True


def _within_run(pk: UUID) -> None:
    _each(Action.objects.filter(run=pk), _action)
    _each(Message.objects.filter(run=pk), _message)
    _each(Approval.objects.filter(run_id=pk).exclude(status=Status.PENDING), _approval)
    with db.atomic():
        for standing in db.locked(Standing.objects.filter(outcomes=pk)):
            outcome = standing.outcomes.get(pk=pk)
            db.change(outcome, **_texts(outcome, "title", "comment"))
    with db.atomic():
        Question.objects.filter(run=pk).update(text=log.MARK, options=[])
        Checkpoint.objects.filter(run=pk).update(sealed="")
        Call.objects.filter(run_id=pk).exclude(comment="").update(comment="")


def _message(message: Message) -> None:
    said, data = message.content
    db.change(message, content=[text(said), fields(data)], sealed_content="")


def _approval(approval: Approval) -> None:
    titled = () if approval.kind in redaction.TITLED_BY_TOOL else ("title",)
    texts = _texts(approval, "summary", "comment", *titled)
    db.change(approval, record=fields(approval.record), sealed_comment="", **texts)
    approval.votes.exclude(comment="").update(comment=log.MARK)


def _generation(generation: Generation) -> None:
    texts = _texts(generation, "prompt", "title", "error")
    db.change(generation, context={}, examples=[], erased_at=timezone.now(), **texts)


def _action(action: Action) -> None:
    """Its key and digest stay, so that a repeat is still known for one."""
    db.change(
        action,
        arguments={},
        sealed_arguments="",
        original_arguments={} if action.edited else None,
        declared_risk={},
        sealed_paths="",
        risk=action.risk | {"reasons": [], "commands": []},
        verdict=fields(action.verdict),
        output=value(action.output),
        undo=None,
        sealed_result="",
        erased_at=action.erased_at or timezone.now(),
        summary=log.MARK,
        cwd="",
        **_texts(action, "call_class", "rationale", "comment", "preview", "error"),
    )


def _execution(execution: Execution) -> None:
    if execution.finished_at and (said := execution.error.partition("\n")[0]):
        # The call that was counted for it, in the same transaction, repeats this line.
        then = (execution.finished_at, execution.finished_at + timedelta(minutes=1))
        calls = Call.objects.filter(version=execution.version_id, created_at__range=then)
        calls.filter(source=Call.Source.EXECUTION, comment__startswith=said[:200]).update(
            comment=""
        )
    db.change(
        execution,
        inputs=None if execution.inputs is None else {},
        args=[],
        sealed_given="",
        outputs=value(execution.outputs),
        requests=[],
        sealed_result="",
        seed=None,
        clock=[],
        erased_at=timezone.now(),
        **_texts(execution, "stdin", "error", "logs"),
    )


def _texts(row: Model, *names: str) -> dict[str, str]:
    return {name: text(getattr(row, name)) for name in names}


def _each(rows: QuerySet[M], change: Callable[[M], None]) -> None:
    """Change each row under its lock, a batch to a transaction."""
    ids = list(rows.order_by("pk").values_list("pk", flat=True))
    for start in range(0, len(ids), _BATCH):
        with db.atomic():
            for row in db.locked(rows.filter(pk__in=ids[start : start + _BATCH]).order_by("pk")):
                change(row)
