"""The changes of status that several services make. The caller holds the workflow's lock."""

from datetime import timedelta
from typing import Any

from django.utils import timezone

from apps.audit import services as audit
from apps.core import db, payloads
from apps.core.access import SYSTEM, Caller
from apps.runs.services.attempts import waited_for_people
from apps.workflows.models import Blackboard, Step, Workflow

_ERROR_LENGTH = 10_000


def record(workflow: Workflow, kind: str, actor: Caller = SYSTEM, **facts: Any) -> None:
    audit.record(
        f"workflow.{kind}",
        actor=actor,
        subject=("workflow", workflow.workflow_id),
        agent_id=actor.name if actor.is_agent else "",
        data={"title": workflow.name, "status": workflow.status} | facts,
    )


def end(workflow: Workflow, status: str, actor: Caller = SYSTEM, error: str = "") -> None:
    now = timezone.now()
    db.change(workflow, status=status, error=error, finished_at=now, due_at=now)
    expires_at = now + timedelta(seconds=workflow.blackboard_ttl)
    Blackboard.objects.filter(pk=workflow.pk).update(expires_at=expires_at)
    record(workflow, status, actor, text=error)


def pause(workflow: Workflow, actor: Caller, reason: str) -> None:
    """No step starts and no clock runs until it is resumed."""
    db.change(workflow, status=Workflow.Status.PAUSED, due_at=None)
    record(workflow, "paused", actor, text=reason)


def move(workflow: Workflow, step: Step, kind: str, status: str, **changes: Any) -> None:
    db.change(step, status=status, **changes)
    # If this process dies before its next move, the sweep makes it.
    db.change(workflow, due_at=timezone.now())
    facts = {"text": step.error, "checkpoint_hash": step.checkpoint_hash}
    stated = {name: value for name, value in facts.items() if value}
    record(workflow, f"step_{kind}", SYSTEM, step_id=step.step_id, **stated)


def end_step(workflow: Workflow, step: Step, status: str, error: str = "", **changes: Any) -> None:
    """`error` has been masked."""
    changes |= {"error": payloads.shorten(error, _ERROR_LENGTH), "waited_seconds": waited(step)}
    move(workflow, step, status, status, finished_at=timezone.now(), **changes)


def waited(step: Step) -> float:
    if step.is_running and step.started_at and step.task and step.task.run:
        return waited_for_people(step.task.run, step.started_at).total_seconds()
    return step.waited_seconds
