"""What the measured code does: it appends a line with the time, which the benchmark reads."""

import os
import time
from collections.abc import Callable, Collection
from pathlib import Path

_PATIENCE_SECONDS = 180


def until(what: str, is_so: Callable[[], object], pause: float = 0.01) -> None:
    give_up = time.monotonic() + _PATIENCE_SECONDS
    while not is_so():
        if time.monotonic() > give_up:
            raise SystemExit(f"Gave up waiting for {what}.")
        time.sleep(pause)


class Marks:
    """The monotonic clock is the system's, so times from different processes compare."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT)
        self._read_to = 0
        self._times: dict[tuple[str, str], float] = {}

    def leave(self, event: str, name: str) -> None:
        os.write(self._file, f"{event} {name} {time.monotonic()}\n".encode())

    def wait_for(self, event: str, names: Collection[str]) -> dict[str, float]:
        """When each of these left the mark."""
        missing = set(names)

        def all_are_there() -> bool:
            self._read()
            missing.difference_update([name for name in missing if (event, name) in self._times])
            return not missing

        until(f"the mark {event}", all_are_there)
        return {name: self._times[event, name] for name in names}

    def _read(self) -> None:
        whole, end, _part = os.pread(self._file, 2**24, self._read_to).rpartition(b"\n")
        self._read_to += len(whole + end)
        for event, name, at in map(str.split, whole.decode().splitlines()):
            if (event, name) in self._times:
                raise SystemExit(f"{name} left the mark {event} twice.")
            self._times[event, name] = float(at)
