"""Wakes whoever waits on a topic in this process.

A hint says only that something changed. Its receiver reads the database to learn what, so a
hint that is late or repeated does no harm.
"""

import asyncio
import threading
from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

_REMEMBERED = 8192
# Onlookers hear in small groups, after the agents: a crowd of them would hold up the loop.
_ONLOOKERS_AT_ONCE = 8
_HEAD_START_SECONDS = 0.015
_BETWEEN_GROUPS_SECONDS = 0.002


class Listener:
    def __init__(self, *, is_onlooker: bool = False) -> None:
        self.loop, self.is_onlooker = asyncio.get_running_loop(), is_onlooker
        self._heard: list[str] = []
        self._is_woken = False
        self._waiter: asyncio.Future[None] | None = None

    async def wait(self, seconds: float) -> list[str]:
        """The hints heard since the last wait; none if the time ran out."""
        if not self._is_woken:
            # `asyncio.timeout` would leave a cycle of exceptions for the collector each time.
            self._waiter, timer = (
                self.loop.create_future(),
                self.loop.call_later(seconds, self.wake),
            )
            try:
                await self._waiter
            finally:
                timer.cancel()
        heard, self._heard, self._is_woken = self._heard, [], False
        return heard

    def hear(self, hint_id: str) -> None:
        self._heard.append(hint_id)
        self.wake()

    def hear_later(self, hint_id: str) -> bool:
        """Whether it has yet to be woken for what it has heard."""
        self._heard.append(hint_id)
        return len(self._heard) == 1

    def wake(self) -> None:
        self._is_woken = True
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)


def _tell(listeners: list[Listener], hint_id: str) -> None:
    onlookers = []
    for listener in listeners:
        if not listener.is_onlooker:
            listener.hear(hint_id)
        elif listener.hear_later(hint_id):
            onlookers.append(listener)
    if onlookers:
        asyncio.get_running_loop().call_later(_HEAD_START_SECONDS, _wake_in_groups, onlookers)


def _wake_in_groups(onlookers: list[Listener]) -> None:
    for listener in onlookers[:_ONLOOKERS_AT_ONCE]:
        listener.wake()
    if rest := onlookers[_ONLOOKERS_AT_ONCE:]:
        asyncio.get_running_loop().call_later(_BETWEEN_GROUPS_SECONDS, _wake_in_groups, rest)


@dataclass(frozen=True)
class _Hint:
    mark: int
    topics: frozenset[str]


class Bus:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._listeners: defaultdict[str, set[Listener]] = defaultdict(set)
        self._recent: OrderedDict[str, _Hint] = OrderedDict()
        self.mark = 0

    def deliver(self, hint_id: str, topics: Iterable[str]) -> None:
        """Callable from any thread. A hint that arrives by several routes counts once."""
        with self._lock:
            if hint_id in self._recent:
                return
            self.mark += 1
            hint = self._recent[hint_id] = _Hint(self.mark, frozenset(topics))
            if len(self._recent) > _REMEMBERED:
                self._recent.popitem(last=False)
            listeners = set[Listener]().union(*(self._listeners.get(t, ()) for t in hint.topics))
        # One turn of the loop for all, so that they wake together and can share their reading.
        for loop in {listener.loop for listener in listeners}:
            # The loop is closed while a server shuts down.
            with suppress(RuntimeError):
                own = [listener for listener in listeners if listener.loop is loop]
                loop.call_soon_threadsafe(_tell, own, hint_id)

    @contextmanager
    def listen(
        self, topics: Iterable[str], *, since: int | None = None, as_onlooker: bool = False
    ) -> Iterator[Listener]:
        """`since` is the `mark` from before a read, so that no hint falls between the two."""
        listener, wanted = Listener(is_onlooker=as_onlooker), frozenset(topics)
        with self._lock:
            for topic in wanted:
                self._listeners[topic].add(listener)
            if since is not None and self._missed(wanted, since):
                listener.hear("")
        try:
            yield listener
        finally:
            with self._lock:
                for topic in wanted:
                    self._listeners[topic].discard(listener)
                    if not self._listeners[topic]:
                        del self._listeners[topic]

    def _missed(self, topics: frozenset[str], since: int) -> bool:
        for hint in reversed(self._recent.values()):
            if hint.mark <= since:
                return False
            if hint.topics & topics:
                return True
        return self.mark - since > _REMEMBERED


bus = Bus()
