"""Values that are in this process's L1, and not yet in the shared cache levels."""

import threading
from contextlib import suppress
from dataclasses import dataclass

from apps.cache import directory, levels
from apps.cache.errors import StoreError
from apps.cache.models import Entry, Level


@dataclass(frozen=True)
class _Held:
    stamp: str
    data: bytes
    written: float


_lock = threading.Lock()
# By the entry's name. Of two writes at once, only the database knows which one counts.
_held: dict[str, list[_Held]] = {}


def hold(entry: Entry, data: bytes, written: float, replaced: Entry | None) -> None:
    with _lock:
        others = _held.get(entry.name, [])
        others = [each for each in others if not replaced or each.stamp != replaced.stamp]
        _held[entry.name] = [*others, _Held(entry.stamp, data, written)]


def flush() -> None:
    """What cannot be written now is kept for the next time."""
    with _lock:
        waiting = [(name, held) for name, writes in _held.items() for held in writes]
    for name, held in waiting:
        with suppress(StoreError):
            _write(name, held)
            with _lock:
                if rest := [each for each in _held.pop(name, []) if each is not held]:
                    _held[name] = rest


def _write(name: str, held: _Held) -> None:
    entry = directory.live(name)
    if entry and entry.stamp == held.stamp:
        for level in entry.levels:
            if level != Level.L1:
                expires = held.written + levels.lifetime(level, entry.ttl)
                levels.put(directory.slot_of(entry), level, held.data, expires)
