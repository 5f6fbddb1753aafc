"""Monty: a subset of Python with no files, sockets or environment, in a process of its own."""

import json
import os
import re
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import pydantic_monty as monty

from apps.sandbox import fetching
from apps.sandbox.jobs import MONTY, Deadline, Job, Limit, NoSandbox, Outcome, cut
from apps.sandbox.recording import Outside

# A second snippet, so that the unit's line numbers are its own.
_CALL = """
def __call(text, most):
    import asyncio, json
    result = run(json.loads(text))
    if type(result).__name__ == "coroutine":
        result = asyncio.run(result)
    return json.dumps(result, allow_nan=False, ensure_ascii=False)[:most]
__call(__inputs, __most)
"""
# Monty raises these for a part of Python that it lacks, and so does code with a mistake in it.
_DOUBTFUL = (AttributeError, ImportError, NameError, NotImplementedError, SyntaxError, TypeError)
_LACKING = re.compile(r"monty (syntax parser )?does not|error in monty", re.IGNORECASE)


@dataclass(frozen=True)
class Attempt:
    outcome: Outcome
    # Full Python might do better.
    is_in_doubt: bool = False
    # It failed for want of something that only full Python has.
    is_unsupported: bool = False


def run(job: Job, outside: Outside, deadline: Deadline, gives_way: Callable[[], bool]) -> Attempt:
    """`gives_way` says whether to stop now that the code has asked for what Monty lacks."""
    limits: monty.ResourceLimits = {
        "max_memory": job.limits.memory,
        # The host stops it on time. This is for a worker whose host has died.
        "max_feed_duration_secs": job.limits.seconds + 1,
        "max_suspensions": 10**9,
    }
    policy: monty.OSPolicy = {
        "datetime": "call_host",
        "sleep": "call_host",
        "random_start": {"seed": outside.seed},
    }
    try:
        pool = monty.Monty(max_processes=1)
        with pool, pool.checkout(script_name="unit.py", limits=limits, os_policy=policy) as session:
            return _Host(job, outside, deadline, gives_way, session).attempt()
    except (OSError, RuntimeError) as error:
        raise NoSandbox(f"Monty could not start: {error}. Install pydantic-monty.") from error


class _Host:
    def __init__(
        self,
        job: Job,
        outside: Outside,
        deadline: Deadline,
        gives_way: Callable[[], bool],
        session: monty.MontySession,
    ) -> None:
        self._job, self._outside, self._deadline = job, outside, deadline
        self._gives_way, self._session, self._pid = gives_way, session, session.worker_pid
        self._printed: list[str] = []
        self._size = 0
        self._limit: Limit | None = None
        self._asked_for_more = self._is_stopped = False

    def attempt(self) -> Attempt:
        # Monty's own clock stands still while it waits for the host, and cannot end a crash.
        timer = threading.Timer(self._deadline.left, self._stop, ["time"])
        timer.daemon = True
        timer.start()
        try:
            self._feed(self._job.code, __name__="unit")
            given = {"__inputs": json.dumps(self._job.inputs), "__most": self._most + 1}
            result = self._feed(_CALL, **given)
        except monty.MontyError as error:
            return self._failed(error)
        finally:
            timer.cancel()
            timer.join()
        if not isinstance(result, str) or len(result.encode()) > self._most:
            self._limit = "output"
        return Attempt(self._outcome(result=result), self._asked_for_more)

    @property
    def _most(self) -> int:
        return self._job.limits.output

    def _feed(self, code: str, /, **inputs: Any) -> Any:
        return self._session.feed_run(
            code,
            inputs=inputs,
            external_lookup={"fetch": self._fetch},
            print_callback=self._print,
            os=self._system,
        )

    def _failed(self, error: monty.MontyError) -> Attempt:
        if not isinstance(error, monty.MontyRuntimeError | monty.MontySyntaxError):
            crash = self._outcome(error=f"The interpreter crashed: {error}")
            return Attempt(crash, self._asked_for_more and not self._limit)
        cause, text = error.exception(), error.display("type-msg")[:2000]
        if isinstance(cause, MemoryError):
            self._limit = self._limit or "memory"
        if self._limit or not self._deadline.left:
            return Attempt(self._outcome())
        self._printed.append(_traceback(error.traceback(), text))
        is_unsupported = isinstance(cause, ModuleNotFoundError) or bool(_LACKING.search(text))
        is_in_doubt = is_unsupported or self._asked_for_more or isinstance(cause, _DOUBTFUL)
        return Attempt(self._outcome(error=text), is_in_doubt, is_unsupported)

    def _outcome(self, result: str = "null", error: str = "") -> Outcome:
        # A request or a sleep that is cut short can end the code just before the timer does.
        if not self._deadline.left:
            self._limit = self._limit or "time"
        if self._limit:
            result, error = "null", self._job.limits.passed(self._limit)
        return Outcome(MONTY, result, error, self._limit, cut("".join(self._printed)))

    def _stop(self, limit: Limit | None) -> None:
        """Code can catch an exception, so its process is ended instead."""
        if not self._is_stopped and self._pid:
            self._is_stopped, self._limit = True, limit
            with suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGKILL)

    def _print(self, stream: str, text: str) -> None:
        if self._size <= self._most:
            self._printed.append(text[: self._most])
        self._size += len(text)
        if self._size > self._most:
            self._stop("output")

    def _fetch(self, *args: Any, **kwargs: Any) -> Any:
        return fetching.fetch(self._outside, self._deadline, *args, **kwargs)

    def _system(self, *, name: str, args: tuple[Any, ...], **rest: Any) -> Any:
        if name == "time.time":
            return self._outside.now()
        if name in ("datetime.now", "date.today"):
            moment = datetime.fromtimestamp(self._outside.now(), UTC)
            if name == "date.today":
                return moment.date()
            return moment.astimezone(args[0]) if args[0] else moment.replace(tzinfo=None)
        if name in ("time.sleep", "asyncio.sleep"):
            return time.sleep(max(0, min(args[0], self._deadline.left)))
        # A file, a module or the environment. The code might catch the refusal and carry on.
        self._asked_for_more = True
        if self._gives_way():
            self._stop(None)
        return monty.NOT_HANDLED


def _traceback(frames: list[monty.Frame], error: str) -> str:
    """As Python prints it, without the frames of the second snippet."""
    lines = ["Traceback (most recent call last):"]
    for frame in frames[-20:]:
        if frame.filename != "<python-input-1>":
            name = frame.function_name or "<module>"
            lines.append(f'  File "unit.py", line {frame.line}, in {name}')
            lines.append(f"    {(frame.source_line or '').strip()[:300]}")
    return "\n".join([*lines, error, ""])
