"""Following a run: each event once and in order, through outages, until the run ends."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TypeVar

from wishub.cli._output import Json, say
from wishub.cli._rest import PAGE, Rest, Unreachable

T = TypeVar("T")

ENDINGS = ("run.succeeded", "run.failed", "run.stopped")
PAUSE_SECONDS = 0.5
PATIENCE_SECONDS = 120


def follow(hub: Rest, run_id: str) -> Iterator[Json]:
    """Without a socket, this comes down to polling."""
    after, ended = 0, False
    while True:
        # Also after the end, for what was recorded with it, such as a rollback.
        for event in _recorded(hub, run_id, after):
            after, ended = event["seq"], ended or event["kind"] in ENDINGS
            yield event
        if ended:
            return
        for event in _live(hub, run_id, after):
            after, ended = event["seq"], event["kind"] in ENDINGS
            yield event
            if ended:
                break
        else:
            time.sleep(PAUSE_SECONDS)


def patiently(ask: Callable[..., T], *args: object, **query: object) -> T:
    give_up = None
    while True:
        try:
            return ask(*args, **query)
        except Unreachable:
            if give_up is None:
                say("Lost the hub; retrying.", err=True)
                give_up = time.monotonic() + PATIENCE_SECONDS
            if time.monotonic() >= give_up:
                raise
        time.sleep(PAUSE_SECONDS)


def _recorded(hub: Rest, run_id: str, after: int) -> Iterator[Json]:
    while True:
        page = patiently(hub.get, f"/runs/{run_id}/events", after=after, limit=PAGE)
        yield from (event | {"run_id": run_id} for event in page["items"])
        if not page["has_more"]:
            return
        after = page["items"][-1]["seq"]


def _live(hub: Rest, run_id: str, after: int) -> Iterator[Json]:
    stream = {"stream": f"runs/{run_id}", "after": after}
    with suppress(Unreachable), hub.socket("subscribe", stream) as link:
        for text in link:
            message = json.loads(text)
            if message["type"] != "notification":
                return
            yield message["payload"]
