"""The mixed load. It is handed out in rounds, so a slow machine does no more than a quick one."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count

from benchmarks.faults.clients import Clients
from benchmarks.faults.waiting import Failure, until


class Load:
    def __init__(self, clients: Clients) -> None:
        self.clients = clients
        kinds = {
            "task": clients.have_task_done,
            "job": clients.have_task_done,
            "call": clients.call_tools,
            "race": clients.race_for_call,
            "unit": clients.publish_unit,
            "flow": clients.run_workflow,
        }
        self._given, self._done = 0, dict.fromkeys(kinds, 0)
        self._turns = {kind: threading.Semaphore(0) for kind in kinds}
        self._is_busy = threading.Event()
        self._failures: list[Exception] = []
        for kind, work in kinds.items():
            threading.Thread(target=self._work, args=(kind, work), daemon=True).start()
        threading.Thread(target=self._answer, daemon=True).start()

    def give(self, rounds: int) -> None:
        """Let each client do that many more."""
        self._given += rounds
        self._is_busy.set()
        for turns in self._turns.values():
            turns.release(rounds)

    def wait_for_receipts(self, more: int) -> None:
        wanted = self.clients.receipts.total() + more
        self.until("receipts", lambda: self.clients.receipts.total() >= wanted, every=0.005)

    def finish(self) -> None:
        try:
            self.until("the clients' rounds", lambda: not self.behind())
        except Failure as failure:
            raise Failure(f"{failure} Unfinished: {', '.join(self.behind())}.") from failure
        self._is_busy.clear()

    def behind(self) -> list[str]:
        return [kind for kind, done in self._done.items() if done < self._given]

    def until(self, what: str, check: Callable[[], bool], *, every: float = 0.05) -> None:
        """Ends early if a client has met an error."""
        until(what, lambda: bool(self._failures) or check(), every=every)
        if self._failures:
            raise Failure(f"A client failed: {self._failures[0]!r}") from self._failures[0]

    def _work(self, kind: str, work: Callable[[str], None]) -> None:
        with self._noting_failure():
            for number in count(1):
                self._turns[kind].acquire()
                work(f"{kind}-{number}")
                self._done[kind] = number

    def _answer(self) -> None:
        with self._noting_failure():
            while self._is_busy.wait():
                self.clients.decide()
                time.sleep(0.2)

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._failures.append(error)
