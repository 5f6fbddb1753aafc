"""Reasoning and token use on their way to the live view. The agent never depends on them."""

import asyncio
import contextlib
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import Future

from .._caller import Caller
from .._errors import HubError
from .._records import Json
from .._run import ERRAND_SECONDS, RunState, usage_data, without_none
from .._transport import log
from .._values import clean_text, describe


class Narration:
    def __init__(self, run: RunState) -> None:
        self._run = run
        self._lock = threading.Lock()
        self._last: Future[None] | None = None

    def response(
        self, thoughts: Iterable[str], input_tokens: int, output_tokens: int, model: str | None
    ) -> None:
        events: list[Json] = [
            {"kind": "reasoning", "text": clean_text(text)} for text in thoughts if text.strip()
        ]
        if input_tokens or output_tokens:
            events.append({"kind": "usage", "data": usage_data(input_tokens, output_tokens, model)})
        if events:
            with self._lock:
                sending = self._send(self._last, events)
                self._last = self._run.link.errand("report the model's response", sending)

    async def catch_up(self, caller: Caller) -> None:
        """So that a reviewer sees the reasoning before the call that it explains."""
        if self._last:
            await caller.wait(self._last, ERRAND_SECONDS)

    async def _send(self, previous: Future[None] | None, events: list[Json]) -> None:
        if previous:
            await asyncio.wait([asyncio.wrap_future(previous)])
        for event in events:
            try:
                payload = without_none(
                    run_id=self._run.run_id, lease=self._run.lease or None, **event
                )
                self._run.absorb(await self._run.link.request("runs.report", payload))
            except HubError as error:
                if error.code not in ("run_ended", "lease_lapsed"):
                    raise
                return


@contextlib.contextmanager
def harmless() -> Iterator[None]:
    """Around the reading of a response, whose shape is up to the model's provider."""
    try:
        yield
    except Exception as error:
        log.warning("Could not report the model's response: %s", describe(error))
