"""What an erasure covers."""

import re
from datetime import datetime
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone

from apps.accounts.models import User
from apps.agents.models import Agent
from apps.core import db
from apps.core.access import Caller, Role
from apps.evolution.models import Call
from apps.executions.models import Execution
from apps.generation.models import Generation
from apps.retention import pieces
from apps.retention.models import Erasure, Horizon, Scope
from apps.runs.models import OPEN, Action, Run
from apps.scheduling.models import Task
from apps.wisunits.models import Rating
from apps.workflows.models import Step, Workflow

OF_MANY = (Scope.AGENT, Scope.PERSON)

_TARGETS: dict[str, tuple[Any, str]] = {
    Scope.RUN: (Run, "pk"),
    Scope.TASK: (Task, "task_id"),
    Scope.WORKFLOW: (Workflow, "workflow_id"),
    Scope.EXECUTION: (Execution, "pk"),
    Scope.AGENT: (Agent, "pk"),
    Scope.PERSON: (User, "username"),
}


def erasures(reader: Caller) -> QuerySet[Erasure]:
    reader.require(Role.ADMIN)
    return Erasure.objects.all()


def status(reader: Caller) -> dict[str, Any]:
    reader.require(Role.ADMIN)
    return {
        "retention_days": settings.WISHUB_RETENTION_DAYS,
        "history_days": settings.WISHUB_HISTORY_DAYS,
        "pruned_up_to": Horizon.objects.values_list("reached", flat=True).first(),
    }


def target_of(scope: str, target: str) -> Any:
    model, field = _TARGETS[scope]
    try:
        wanted = UUID(target) if model in (Run, Execution) else target
    except ValueError:
        raise db.no_such(model) from None
    return db.find(model.objects.all(), **{field: wanted})


def sources(scope: str, target: str, before: datetime) -> list[QuerySet[Any]]:
    """The rows whose pieces are erased, at most one query for each model."""
    row = target_of(scope, target)
    if scope not in OF_MANY:
        return [type(row).objects.filter(pk=row.pk)]
    found: list[QuerySet[Any]] = [
        Execution.objects.filter(actor_type=scope, actor=target),
        Generation.objects.filter(requester_type=scope, requester=target),
    ]
    if scope == Scope.AGENT:
        # A task's run passes from agent to agent.
        acted_in = Action.objects.filter(agent=row).values("run")
        # SQLite can search a JSON list only as text. The first test is quick, but ignores case.
        quoted = f'"{row.pk}"'
        held = Q(former_agents__icontains=quoted) & Q(former_agents__regex=re.escape(quoted))
        found += [
            Run.objects.filter(Q(agent=row) | Q(pk__in=acted_in) | held),
            Task.objects.filter(for_agent=row, run=None),
        ]
    else:
        found += [
            Workflow.objects.filter(owner=row),
            Task.objects.filter(owner=row).exclude(pk__in=_tasks_of(Step.objects.all())),
            Run.objects.filter(owner=row, task_id=""),
        ]
    return [rows.filter(created_at__lte=before) for rows in found]


def comments(scope: str, target: str, before: datetime) -> list[QuerySet[Any]]:
    """What an agent or a person said about units."""
    if scope not in OF_MANY:
        return []
    found: list[QuerySet[Any]] = [Rating.objects.filter(rater_type=scope, rater=target)]
    if scope == Scope.AGENT:
        found.append(Call.objects.filter(agent_id=target))
    return [rows.filter(created_at__lte=before).exclude(comment="") for rows in found]


def preview(reader: Caller, *, scope: str, target: str) -> dict[str, int]:
    """How much would be erased, and how much is left because it is unfinished."""
    reader.require(Role.ADMIN)
    if scope in OF_MANY:
        return _of_many(scope, target)
    piece = pieces.of(target_of(scope, target))
    counts = {
        "workflows": int(isinstance(piece.root, Workflow)),
        "tasks": len(piece.task_ids),
        "runs": len(piece.run_ids),
        "actions": Action.objects.filter(run__in=piece.run_ids).count(),
        "executions": len(piece.execution_ids),
        "generations": piece.generations.count(),
        "comments": 0,
    }
    if piece.is_finished():
        return counts | {"unfinished": 0}
    return dict.fromkeys(counts, 0) | {"unfinished": 1}


def _of_many(scope: str, target: str) -> dict[str, int]:
    """Counted by each row's own status, so a piece that is held up by one part is overcounted."""
    now = timezone.now()
    given = {rows.model: rows for rows in sources(scope, target, now)}
    ended = {
        model: rows.exclude(status__in=OPEN) if model is Run else rows.exclude(finished_at=None)
        for model, rows in given.items()
    }
    tasks = Task.objects.filter(Q(pk__in=ended[Task]) | Q(run__in=ended[Run]))
    workflows = Workflow.objects.exclude(finished_at=None).filter(
        Q(pk__in=ended.get(Workflow, []))
        | Q(pk__in=Step.objects.filter(task__in=tasks).values("workflow"))
    )
    steps = Step.objects.filter(workflow__in=workflows)
    tasks = Task.objects.filter(Q(pk__in=tasks) | Q(pk__in=_tasks_of(steps)))
    runs = Run.objects.filter(Q(pk__in=ended[Run]) | Q(pk__in=tasks.values("run")))
    executions = Q(pk__in=ended[Execution]) | Q(pk__in=steps.values("execution"))
    generations = Q(pk__in=ended[Generation]) | Q(run__in=runs)
    return {
        "workflows": workflows.count(),
        "tasks": tasks.count(),
        "runs": runs.count(),
        "actions": Action.objects.filter(run__in=runs).count(),
        "executions": Execution.objects.filter(
            executions | Q(run_id__in=runs.values("pk"))
        ).count(),
        "generations": Generation.objects.filter(generations).count(),
        "comments": sum(rows.count() for rows in comments(scope, target, now)),
        "unfinished": sum(given[model].count() - ended[model].count() for model in given),
    }


def _tasks_of(steps: QuerySet[Step]) -> Any:
    return steps.exclude(task=None).values("task")
