"""The workloads, which are the same for every engine."""

import random
import statistics
import time
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Protocol

from benchmarks.peers.marks import Marks, until

STEPS = 200
BATCH = 100

_SUBMITTERS = 8
_GAP_SECONDS = 0.05


class Engine(Protocol):
    """A job is one of these kinds:

    `task` leaves the mark `ran`, and `tool` leaves it from a call that the gate lets through.
    `gate` waits for a yes, then leaves the mark `ran`.
    `reads` and `writes` make `STEPS` empty calls between the marks `first` and `ran`.
    """

    marks: Marks

    def submit(self, kind: str, name: str) -> None: ...

    def submit_many(self, names: Sequence[str]) -> None: ...

    def park(self, names: Sequence[str]) -> Callable[[str], None]:
        """Bring these jobs to their gate. The function that it gives says yes to one."""

    def is_recorded(self, name: str) -> bool: ...


def tasks_per_s(engine: Engine, count: int, kind: str = "task") -> float:
    names, started = _names(count), time.monotonic()
    with ThreadPoolExecutor(_SUBMITTERS) as threads:
        list(threads.map(partial(engine.submit, kind), names))
    return _rate(engine, names, started)


def batch_tasks_per_s(engine: Engine, count: int) -> float:
    names, started = _names(count), time.monotonic()
    for start in range(0, count, BATCH):
        engine.submit_many(names[start : start + BATCH])
    return _rate(engine, names, started)


def start_ms(engine: Engine, count: int) -> float:
    return _paced(engine, _names(count), partial(engine.submit, "task"))


def resume_ms(engine: Engine, count: int) -> float:
    names = _names(count)
    approve = engine.park(names)
    time.sleep(2)
    return _paced(engine, names, approve)


def step_ms(engine: Engine, kind: str) -> float:
    [name] = _names(1)
    engine.submit(kind, name)
    last, first = (engine.marks.wait_for(event, [name])[name] for event in ("ran", "first"))
    _wait_until_recorded(engine, [name])
    return (last - first) * 1000 / STEPS


def _rate(engine: Engine, names: list[str], started: float) -> float:
    """The clock stops when the store has the last ten. The others are checked after it."""
    ran = engine.marks.wait_for("ran", names)
    _wait_until_recorded(engine, sorted(names, key=ran.__getitem__)[-10:])
    seconds = time.monotonic() - started
    if missing := [name for name in names if not engine.is_recorded(name)]:
        raise SystemExit(f"{len(missing)} tasks ran and were not recorded.")
    return len(names) / seconds


def _paced(engine: Engine, names: list[str], call: Callable[[str], None]) -> float:
    """The median from making the call to the mark. Jitter keeps it out of step with polling."""
    sent, jitter = {}, random.Random(0)
    for name in names:
        sent[name] = time.monotonic()
        call(name)
        time.sleep(max(0, sent[name] + jitter.uniform(0.5, 1.5) * _GAP_SECONDS - time.monotonic()))
    ran = engine.marks.wait_for("ran", names)
    _wait_until_recorded(engine, names)
    return statistics.median(ran[name] - sent[name] for name in names) * 1000


def _wait_until_recorded(engine: Engine, names: list[str]) -> None:
    for name in names:
        until(f"{name} to be recorded", partial(engine.is_recorded, name))


def _names(count: int) -> list[str]:
    return [f"job-{uuid.uuid4().hex}" for _ in range(count)]
