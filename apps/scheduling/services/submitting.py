"""What people do to tasks: submit, cancel and try again."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from typing import Any
from uuid import uuid4

from django.db import IntegrityError
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.accounts import selectors as people
from apps.audit import erasing
from apps.configuration import in_force
from apps.core import crypto, db, payloads, rows
from apps.core.access import SYSTEM, Caller, Role
from apps.core.errors import Conflict, Invalid, Unavailable
from apps.runs.models import RunStatus
from apps.runs.services import attempts, lifecycle
from apps.safety import storage
from apps.scheduling import hooks, queues, scoring, selectors
from apps.scheduling.models import Priority, Stage, Status, Task
from apps.scheduling.services import offers, states

MAX_BATCH = 1000

# These are routes of their own, or no part of an address.
_RESERVED = ("claim", "batch", "new", ".", "..")
_TITLED_BY = ("title", "prompt", "task", "query", "description")
SCORING = timedelta(seconds=60)


@dataclass(frozen=True)
class Request:
    agent_type: str
    task_data: dict[str, Any]
    task_id: str = field(default_factory=lambda: f"task-{uuid4().hex[:16]}")
    priority: str = Priority.MEDIUM
    timeout_seconds: int | None = None
    retry_on_failure: bool = True
    max_retries: int = 3
    risk: Mapping[str, int] = field(default_factory=dict)
    title: str = ""
    task_type: str = "general"
    # One agent of that type, where no other will do.
    agent_id: str | None = None
    ask_model: bool = False
    # Secrets that the data may repeat where no detector would know them, by their masks.
    known: Mapping[str, str] = field(default_factory=dict, repr=False)


def submit(*, actor: Caller, request: Request, owner: str = "") -> Task:
    return submit_many(actor=actor, requests=[request], owner=owner)[0]


def submit_many(*, actor: Caller, requests: Sequence[Request], owner: str = "") -> list[Task]:
    """All or none. An identical repeat gives the task as it now is.

    `owner` is the person whom the hub's own work is for.
    """
    actor.require(Role.OPERATOR)
    if not requests:
        return []
    types = sorted({request.agent_type for request in requests})
    for type_id in types:
        for hook in hooks.checking_type:
            hook(type_id)
    # Scanned before the transaction, which on SQLite holds up every writer.
    drafts = [_draft(request) for request in requests]
    asking = {request.task_id for request in requests if request.ask_model}
    try:
        with db.atomic():
            for type_id in types:
                selectors.lock_type(type_id)
            owner, line = owner or actor.name, drafts[0].own_line
            known = selectors.asking_by_id(drafts[0].task_id)
            rows.read_ahead(people.asking_for(owner), known, (queues.ANY_QUEUED, line, line))
            person = people.person(actor, owner)
            for draft in drafts:
                draft.owner = person
            tasks = _store(drafts, asking, actor)
    except IntegrityError:
        # Two requests with one id but different types hold no lock in common.
        raise _taken(", ".join(draft.task_id for draft in drafts[:3])) from None
    return [tasks[draft.task_id] for draft in drafts]


@db.atomic()
def cancel(*, actor: Caller, task_id: str, reason: str = "") -> Task:
    actor.require(Role.OPERATOR)
    task = selectors.locked(selectors.task(actor, task_id))
    if not task.is_open:
        message = _("This task has already ended, so it cannot be cancelled.")
        raise Conflict(message, code="SCH_005", details={"status": task.status})
    if task.run is None:
        states.end(task, Status.CANCELLED, actor, storage.hide(reason))
        return task
    # Work that is no longer wanted says nothing about its agent.
    lifecycle.end(task.run, RunStatus.STOPPED, actor, reason, counts=False)
    return selectors.of_run(task.run)


@db.atomic()
def retry(*, actor: Caller, task_id: str) -> Task:
    """Queue a failed or cancelled task again, in the same run, so that nothing is done twice."""
    actor.require(Role.OPERATOR)
    task = selectors.locked(selectors.task(actor, task_id))
    if task.status not in (Status.FAILED, Status.CANCELLED):
        message = _("Only a task that failed or was cancelled can be tried again.")
        raise Conflict(message, code="not_retryable", details={"status": task.status})
    erasing.require_whole(task.erased_at)
    if task.run and task.run.rolled_back:
        message = _("Its run was rolled back. Submit a new task.")
        raise Conflict(message, code="not_retryable", details={"status": task.status})
    _check_room(task, 1)
    if task.run:
        attempts.reopen(task.run, actor)
    afresh = {"failures": 0, "finished_at": None, "queued_at": timezone.now()}
    states.enqueue(task, "retried", actor, **afresh)
    offers.dispatch_line(task)
    return selectors.task(actor, task_id)


@db.atomic()
def rescore(*, task_id: str, reasons: Iterable[scoring.Reason] = ()) -> None:
    """Let a task that waits for its score join the queue. More reasons can only raise it."""
    task = selectors.locked(selectors.task(SYSTEM, task_id))
    if task.stage == Stage.SCORING:
        raised = scoring.Score.of([*task.score.reasons, *reasons])
        stored = storage.hide([vars(reason) for reason in raised.reasons])
        states.enqueue(task, "scored", SYSTEM, reasons=stored)
        offers.dispatch_line(task)


def made_up_title(task: Task) -> str:
    """What it is called if its submitter gave it no title."""
    named = (task.data.get(name) for name in _TITLED_BY)
    words = next((text for text in named if isinstance(text, str)), task.data)
    return payloads.gist(words) or task.task_id


def _draft(request: Request) -> Task:
    task_id = request.task_id
    if "/" in task_id or not task_id.isprintable() or task_id in _RESERVED:
        raise Invalid(f"task_id: It has no / or control character, and is none of {_RESERVED}.")
    task = rows.new(
        Task,
        task_id=task_id,
        agent_type_id=request.agent_type,
        for_agent_id=request.agent_id,
        task_type=request.task_type,
        priority=request.priority,
        timeout_seconds=request.timeout_seconds,
        max_retries=request.max_retries if request.retry_on_failure else 0,
        request_digest=crypto.digest(vars(request) | {"known": None}),
    )
    kept = storage.protect(request.task_data, context=task.context, known=request.known)
    task.data, task.sealed_data = kept.shown, kept.sealed
    secrets = {**request.known, **kept.secrets}
    if request.known:
        # All of them, since its agent may learn one elsewhere and repeat it.
        task.sealed_data = storage.seal(request.task_data, context=task.context, secrets=secrets)
    task.title = payloads.gist(storage.hide(request.title, secrets)) or made_up_title(task)
    task.reasons = [
        vars(reason) for reason in scoring.score(request.risk, request.task_data).reasons
    ]
    return task


def _store(drafts: Sequence[Task], asking: set[str], actor: Caller) -> dict[str, Task]:
    tasks: dict[str, Task] = {}
    by_line: defaultdict[str, list[Task]] = defaultdict(list)
    selectors.read_ahead(draft.task_id for draft in drafts)
    for draft in drafts:
        task = tasks.get(draft.task_id) or selectors.stored(draft.task_id) or draft
        if task.request_digest != draft.request_digest:
            raise _taken(draft.task_id)
        if task is draft:
            by_line[task.own_line].append(task)
        tasks[task.task_id] = task
    for new in by_line.values():
        # Read before anything is written, so that a task and its offer are one row to write.
        was_empty, free = not _check_room(new[0], len(new)), offers.free_for(new[0])
        line = [new[0].own_line]
        next_up = partial(queues.heads_among, new) if was_empty else partial(queues.heads, line)
        now = timezone.now()
        for task in new:
            task.queued_at = now
            if task.task_id in asking and any(hook(task) for hook in hooks.wants_score):
                task.status, task.stage, task.due_at = Status.PENDING, Stage.SCORING, now + SCORING
            else:
                task.line = task.own_line
            rows.add(task)
            facts = {"agent_type": task.agent_type_id, "score": task.score.total}
            states.record(task, "submitted", actor, facts | {"priority": task.priority})
        offered = {task.task_id: task for task in offers.give(free, next_up, len(new))}
        tasks |= offered
        states.announce(
            next((t for t in new if t.line and t.task_id not in offered), tasks[new[0].task_id])
        )
    return tasks


def _check_room(task: Task, more: int) -> int:
    """The length of its queue, if that has room for so many more."""
    limit = in_force.value("queued_tasks", task.agent_type_id)
    if (length := queues.length(task.own_line)) + more > limit:
        message = _("The queue is full: it holds %(limit)d tasks at most.") % {"limit": limit}
        raise Unavailable(message, code="SCH_003", details={"limit": limit})
    return length


def _taken(task_id: str) -> Conflict:
    message = _("The id %(id)s belongs to another task.") % {"id": task_id}
    return Conflict(message, code="SCH_004")
