"""One attempt at a task: run the worker's function in the task's run, and hand in its outcome."""

import asyncio
import contextlib
import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from ._async_run import AsyncTask
from ._caller import AWAITING, BLOCKING, Caller, drive
from ._core import Core
from ._errors import AlreadyStarted, Denied, GiveUp, HubError, Rejected, RunEnded
from ._lease import LeasedRun
from ._records import Json
from ._run import ERRAND_SECONDS, RunState
from ._sync_run import Task
from ._threads import Threads
from ._transport import log
from ._values import clean_text, describe, exact

Work = Callable[[Any], Any]

# Another attempt would get the same answer, or ask a person what they have already refused.
_FINAL = (GiveUp, Rejected, Denied, AlreadyStarted)
_BAD_RESULT = ("invalid", "invalid_request", "too_large")


class Attempt:
    """It starts at once: an async function on the running loop, and a sync one on a thread."""

    def __init__(self, core: Core, function: Work, assignment: Json, threads: Threads) -> None:
        self._core, self._function = core, function
        self._run = LeasedRun(core.link, assignment)
        self._heartbeat = self._run.keep_alive()
        self._is_working = True
        self.done: asyncio.Future[None]
        if _is_async(function):
            self.done = asyncio.create_task(self._carry_out(AWAITING))
        else:
            self.done = threads.run(lambda: drive(self._carry_out(BLOCKING)))

    async def give_back(self) -> None:
        """Stop the work and release the task, whether or not the function heeds that."""
        was_working = self._is_working and not self._run.over.done()
        if was_working:
            self._run.interrupt("The worker is shutting down, and gives the task back.")
        await asyncio.wait([self.done], timeout=ERRAND_SECONDS)
        if was_working:
            await release(self._run)
        self._heartbeat.cancel()

    async def _carry_out(self, caller: Caller) -> None:
        run = self._run
        try:
            with self._core.attached(run):
                try:
                    await self._hand_in(caller, *await self._outcome(caller))
                except RunEnded as error:
                    log.warning("Left the task %s. %s", run.task_id, error)
                    if run.status == "stopped":
                        await self._roll_back(caller)
        except HubError as error:
            log.warning("Could not hand in the task %s: %s", run.task_id, error)
        finally:
            self._heartbeat.cancel()

    async def _outcome(self, caller: Caller) -> tuple[str, Json]:
        try:
            result = await (self._call() if caller is BLOCKING else self._call_async())
        except BaseException as raised:
            self._run.raise_if_ended()
            if isinstance(raised, GiveUp):
                return "fail", {"error": clean_text(str(raised)), "retry": False}
            if isinstance(raised, Rejected | Denied):
                log.warning("The task %s failed. %s", self._run.task_id, raised)
            else:
                log.error("The task %s raised an exception.", self._run.task_id, exc_info=raised)
            retry = not isinstance(raised, _FINAL)
            return "fail", {"error": clean_text(describe(raised)), "retry": retry}
        finally:
            self._is_working = False
        # What a function returns after it was told to stop may be only a part.
        self._run.raise_if_ended()
        return "complete", {"result": result}

    async def _call(self) -> Any:
        # An earlier attempt may have died while it was going back to its checkpoint.
        await self._core.undo(BLOCKING, self._run)
        self._run.raise_if_ended()
        return self._function(Task(self._core, self._run))

    async def _call_async(self) -> Any:
        loop, current = asyncio.get_running_loop(), asyncio.current_task()
        assert current is not None

        def cancel() -> None:
            if self._is_working:
                current.cancel()

        def soon(_: object) -> None:
            with contextlib.suppress(RuntimeError):  # The loop may have closed.
                loop.call_soon_threadsafe(cancel)

        self._run.over.add_done_callback(soon)
        try:
            await self._core.undo(AWAITING, self._run)
            self._run.raise_if_ended()
            return await self._function(AsyncTask(self._core, self._run))
        finally:
            current.uncancel()

    async def _hand_in(self, caller: Caller, verb: str, fields: Json) -> None:
        run = self._run
        try:
            end = partial(run.hand_in, caller, verb, **exact(fields, "It"))
            await self._core.when_in_control(caller, run, end)
        except HubError as error:
            if verb == "fail" or error.code not in _BAD_RESULT:
                raise
            why = clean_text(f"The result was refused. {error}")
            log.error("The task %s failed. %s", run.task_id, why)
            await self._hand_in(caller, "fail", {"error": why, "retry": False})

    async def _roll_back(self, caller: Caller) -> None:
        run, link = self._run, self._core.link
        await run.wait_for_reports(caller)
        # Undos of a run that has ended need no lease.
        ended = RunState(link, await caller.result(link.submit("runs.get", {"run_id": run.run_id})))
        await self._core.undo(caller, ended)


async def release(run: LeasedRun) -> None:
    try:
        async with asyncio.timeout(ERRAND_SECONDS):
            await run.hand_in(AWAITING, "release")
    except RunEnded:
        return
    except (HubError, TimeoutError) as error:
        log.warning("Could not give back the task %s (%s).", run.task_id, describe(error))


def _is_async(function: Work) -> bool:
    return any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
