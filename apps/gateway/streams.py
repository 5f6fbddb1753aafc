"""What a socket can subscribe to. Each stream yields payloads for as long as it is read."""

import asyncio
from collections.abc import AsyncIterator, Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from uuid import UUID

from cachetools import TTLCache
from django.db import InterfaceError, OperationalError

from apps.audit import services as audit
from apps.audit.models import Event
from apps.core import pool
from apps.core.access import Caller, Role
from apps.core.bus import Listener, bus
from apps.core.errors import NotFound
from apps.core.serializers import present
from apps.runs import selectors as runs
from apps.runs.serializers import RunEventOutput

Payloads = list[dict[str, Any]]
Stream = AsyncIterator[dict[str, Any]]

_BATCH = 200
# In case neither Redis nor the sealer is there to pass a hint on.
_RECHECK_SECONDS = 15
_ACTIVITY_PAUSE_SECONDS = 0.5
_ACTIVITY = (
    *("approval", "run", "action", "note", "agent", "standing", "grant", "halt"),
    *("notification", "channel", "unit", "execution", "task", "pool", "workflow", "mcp_server"),
    *("review", "evolution", "feedback", "generation", "credits", "bounty", "budget"),
    *("issuer", "credential", "pin", "proof", "sync"),
)

_reading: dict[Hashable, asyncio.Task[Payloads]] = {}
# The inbox's latest changes by their events, which viewers that wake later need not read again.
_changes: TTLCache[str, dict[str, Any]] = TTLCache(1000, ttl=5)


def check(name: str, reader: Caller) -> None:
    reader.require_scope("approvals.list" if name == "inbox" else "runs.events")
    if name in ("inbox", "activity"):
        reader.require(Role.VIEWER)
    else:
        runs.run(reader, _run_id(name))


@contextmanager
def open_stream(name: str, *, after: int) -> Iterator[Stream]:
    """Listening starts here, before the first read, so that nothing falls in between."""
    if name == "inbox":
        with bus.listen(["approval"], as_onlooker=True) as listener:
            yield _inbox(listener)
    elif name == "activity":
        with bus.listen(_ACTIVITY, as_onlooker=True) as listener:
            yield _activity(listener)
    else:
        run_id = _run_id(name)
        with bus.listen([f"runs/{run_id}"]) as listener:
            yield _run_events(listener, run_id, after)


async def _run_events(listener: Listener, run_id: UUID, after: int) -> Stream:
    while True:
        events = await _shared(_read_run, run_id, after)
        for event in events:
            yield event
            after = event["seq"]
        if len(events) < _BATCH:
            await listener.wait(_RECHECK_SECONDS)


def _read_run(run_id: UUID, after: int) -> Payloads:
    events = runs.events(run_id, after=after)[:_BATCH]
    return [present(RunEventOutput, event) | {"run_id": str(run_id)} for event in events]


async def _inbox(listener: Listener) -> Stream:
    while True:
        if hints := await listener.wait(_RECHECK_SECONDS):
            known = {hint: change for hint in hints if (change := _changes.get(hint))}
            if unread := tuple(hint for hint in hints if hint not in known):
                fresh = {read["id"]: read["change"] for read in await _shared(_read_inbox, unread)}
                _changes.update(fresh)
                known |= fresh
            for hint in sorted(known, key=int):
                yield known[hint]


def _read_inbox(hints: tuple[str, ...]) -> Payloads:
    def change(event: Event) -> dict[str, Any]:
        about = {"approval_id": event.subject_id, "agent_id": event.agent_id, "event": event.kind}
        return about | {name: event.data[name] for name in ("kind", "status", "revision")}

    return [{"id": str(event.pk), "change": change(event)} for event in audit.hinted(hints)]


async def _activity(listener: Listener) -> Stream:
    while True:
        if hints := await listener.wait(_RECHECK_SECONDS):
            yield {"changes": len(hints)}
            await asyncio.sleep(_ACTIVITY_PAUSE_SECONDS)


async def _shared(read: Callable[..., Payloads], *arguments: Hashable) -> Payloads:
    """Viewers that one hint wakes share one query; the mark keeps them out of an older one."""
    key = (read, arguments, bus.mark)
    if key not in _reading:
        _reading[key] = asyncio.create_task(_patiently(partial(read, *arguments)))
        _reading[key].add_done_callback(lambda _task: _reading.pop(key))
    return await asyncio.shield(_reading[key])


async def _patiently(read: Callable[[], Payloads]) -> Payloads:
    while True:
        try:
            return await pool.run(read)
        except (OperationalError, InterfaceError):
            await asyncio.sleep(1)


def _run_id(name: str) -> UUID:
    try:
        if not name.startswith("runs/"):
            raise ValueError
        return UUID(name.removeprefix("runs/"))
    except ValueError:
        raise NotFound("The streams are inbox, activity and runs/ID.") from None
