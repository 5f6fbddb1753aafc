"""What is said about a task: masked to people, and whole to the agent that has it."""

from collections.abc import Callable
from typing import Any

from django.conf import settings

from apps.core import links, payloads
from apps.core.access import Caller
from apps.core.errors import HubError
from apps.core.serializers import present
from apps.core.waiting import Feed, Hold
from apps.runs import replies as run_replies
from apps.runs import selectors as runs
from apps.runs.serializers import RunEventOutput
from apps.scheduling import queues, selectors
from apps.scheduling.models import Task
from apps.scheduling.serializers import ScoreOutput, TaskOutput

_EVENTS_AT_ONCE = 200
_KEEP_ALIVE_SECONDS = 15


def topic(task: Task) -> str:
    return f"task/{task.task_id}"


def task(found: Task) -> dict[str, Any]:
    return tasks([found])[0]


def tasks(found: list[Task]) -> list[dict[str, Any]]:
    places = zip(found, queues.positions(found), strict=True)
    return [present(TaskOutput, each) | {"position": place} for each, place in places]


def assignment(held: Task) -> dict[str, Any]:
    run = held.run
    assert run is not None
    return run_replies.news(run) | {
        "task_id": held.task_id,
        "title": held.title,
        "task_data": held.whole_data(),
        "run_id": str(run.pk),
        "run_url": links.page("run", run.pk),
        "lease": run.lease,
        "lease_seconds": settings.WISHUB_LEASE_SECONDS,
        "attempt": run.attempt,
        "timeout_seconds": held.timeout_seconds,
        "risk": present(ScoreOutput, held.score),
        "checkpoint": held.whole_checkpoint(),
        "last_error": held.error,
    }


def lease(agent: Caller, held: Task) -> dict[str, Any]:
    run = held.run
    assert run is not None
    return run_replies.news_for(agent, run) | {
        "task_id": held.task_id,
        "status": held.status,
        "stage": held.stage,
        "attempts": held.attempts,
        "lease_until": run.lease_until and run.lease_until.isoformat(),
    }


def feed(reader: Callable[[], Caller], task_id: str, *, after: int = 0) -> Feed:
    """The run's events, and the task whenever it changes. `reader` checks the key each time."""
    said = None

    def read() -> tuple[bytes, Hold | None]:
        nonlocal after, said
        try:
            found = selectors.task(reader(), task_id)
        except HubError as error:
            return _sent("error", error.as_dict()), None
        events = (
            list(runs.events(found.run_id, after=after)[:_EVENTS_AT_ONCE]) if found.run_id else []
        )
        chunk = b"".join(_sent("run", present(RunEventOutput, e), e.seq) for e in events)
        after = (events[-1].seq or 0) if events else after
        if len(events) == _EVENTS_AT_ONCE:
            return chunk, Hold((), 0)
        if said != (state := (found.status, found.stage, found.attempts)):
            chunk, said = chunk + _sent("task", task(found)), state
        topics = (topic(found), f"runs/{found.run_id}")
        return chunk or b":\n\n", Hold(topics, _KEEP_ALIVE_SECONDS) if found.is_open else None

    return Feed(read)


def _sent(event: str, data: Any, number: int | None = None) -> bytes:
    numbered = "" if number is None else f"id: {number}\n"
    return f"{numbered}event: {event}\ndata: {payloads.dumps(data)}\n\n".encode()
