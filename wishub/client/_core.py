"""The behaviour behind ``Hub`` and ``AsyncHub``, written once for both."""

import atexit
import contextlib
import os
import sys
import threading
import time
import uuid
import weakref
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar, Token
from functools import partial
from typing import TYPE_CHECKING, Any

from . import _undos as undos
from ._agent import Conversation, Definitions, submit_start
from ._by_hand import serve_calls_by_hand
from ._caller import Caller
from ._errors import HubError, RunEnded, refusal
from ._link import Link
from ._proposal import MIN_POLL_SECONDS, Proposal
from ._records import Action, CallOptions, Json
from ._run import ERRAND_SECONDS, POLL_SECONDS, RunState, usage_data, without_none
from ._transport import log
from ._values import clean_text, describe

if TYPE_CHECKING:
    from ._tool import Tool


class Core:
    _all: "weakref.WeakSet[Core]" = weakref.WeakSet()
    _all_lock = threading.Lock()

    def __init__(self, link: Link) -> None:
        self.link = link
        self.definitions = Definitions(link)
        self.tools: dict[str, Tool] = {}
        self._current: ContextVar[RunState | None] = ContextVar("wishub_run", default=None)
        self._open: dict[RunState, Token[RunState | None] | None] = {}
        self._stopped: RunState | None = None
        program = os.path.basename(sys.argv[0]) if sys.argv else ""
        title = program if program and not program.startswith("-") else "Python"
        self._loose_calls = Conversation(link, title, relative_paths=True)
        self._pid = os.getpid()
        self._closes_at_exit = False
        with Core._all_lock:
            Core._all.add(self)

    @classmethod
    def with_enclosing_run(cls) -> "list[Core]":
        with cls._all_lock:
            return [core for core in cls._all if core.enclosing_run()]

    def enclosing_run(self) -> RunState | None:
        return self._current.get()

    @contextlib.contextmanager
    def within(self, run: RunState) -> Iterator[None]:
        token = self._current.set(run)
        try:
            yield
        finally:
            self._current.reset(token)

    def close(self, *, ok: bool = True) -> None:
        atexit.unregister(self._close_at_exit)
        self._closes_at_exit = False
        run = self._loose_calls.run
        if run and not run.ended and self._pid == os.getpid():
            run.finish_in_background(ok=ok)
        self.link.close(ERRAND_SECONDS)

    def _close_at_exit(self) -> None:
        # The interpreter sets `last_value` when an exception goes unhandled.
        self.close(ok=not hasattr(sys, "last_value"))

    async def announce(self, caller: Caller) -> None:
        if not self._closes_at_exit:
            self._closes_at_exit = True
            atexit.register(self._close_at_exit)
        await self.definitions.announce(caller)

    async def enter(self, caller: Caller, title: str, fields: Json) -> RunState:
        run = await self.start(caller, title, fields)
        self._open[run] = self._current.set(run)
        return run

    async def start(self, caller: Caller, title: str, fields: Json) -> RunState:
        """Open a run that encloses nothing yet. It ends with ``leave``."""
        await self.announce(caller)
        reply = await caller.result(submit_start(self.link, title, key=uuid.uuid4().hex, **fields))
        run = RunState(self.link, reply)
        self._open[run] = None
        self._stopped = None
        return run

    @contextlib.contextmanager
    def attached(self, run: RunState) -> Iterator[None]:
        """Enclose the block in a run that the hub opened, and that something else will end."""
        self._open[run], self._stopped = None, None
        try:
            with self.within(run):
                yield
        finally:
            del self._open[run]
            if run.lost or run.status == "stopped":
                self._stopped = run

    async def leave(
        self, caller: Caller, run: RunState, raised: BaseException | None, output: Any = None
    ) -> None:
        ok = raised is None or (isinstance(raised, SystemExit) and not raised.code)
        try:
            if ok and not run.ended:
                await self.finish(caller, run, ok=True, output=output)
            elif raised is not None and not run.ended:
                # The exception must not wait behind an outage or a person who has control.
                ending = run.finish_in_background(ok=False, output=describe(raised))
                await caller.wait(ending, ERRAND_SECONDS)
            # Ctrl-C and cancellation ask to leave now. The undos stay on the hub for later.
            if raised is None or isinstance(raised, Exception | SystemExit):
                await self._roll_back(caller, run)
        except HubError as error:
            # The work is done; raising now would lose what the block returns.
            log.warning("Could not end the run: %s", error)
        finally:
            if run.status == "stopped":
                self._stopped = run
            with contextlib.suppress(ValueError):  # Entered in another task's context.
                if token := self._open.pop(run):
                    self._current.reset(token)

    async def serve_undos(self, caller: Caller) -> int:
        await self.announce(caller)
        # A run whose block is still open may have tools at work, and serves its own as it leaves.
        own = {run.run_id for run in list(self._open)}
        execute = partial(self._execute, caller, None)
        return await undos.serve_ended(caller, self.link, execute, relative_paths=True, but_for=own)

    async def _roll_back(self, caller: Caller, run: RunState) -> None:
        if run.status == "stopped":
            await caller.wait(run.refresh(), ERRAND_SECONDS)
        try:
            await self.undo(caller, run)
        except HubError as error:
            log.warning("Could not finish the rollback: %s", error)

    async def undo(self, caller: Caller, run: RunState) -> None:
        await undos.serve(caller, run, partial(self._execute, caller, run), relative_paths=True)

    def current_run(
        self, *, instead: str = "call the tool through run.bind(tool)"
    ) -> RunState | None:
        if run := self._current.get():
            return run
        # A new thread starts with an empty context, so a pool's workers end up here.
        runs = list(self._open)
        if len(runs) > 1:
            raise HubError(
                f"Several runs are open and this thread belongs to none of them: {instead}."
            )
        # Workers that outlive a stopped run must not carry on in a new one.
        return runs[0] if runs else self._stopped

    async def propose(
        self, caller: Caller, run: RunState | None, tool: str, arguments: Json, options: CallOptions
    ) -> tuple[RunState, Action]:
        try:
            return await self._propose(caller, run, tool, arguments, options)
        except RunEnded:
            # Calls outside any run have no block whose end would serve their undos.
            if run is None and self._loose_calls.run:
                await self._roll_back(caller, self._loose_calls.run)
            raise

    async def _propose(
        self, caller: Caller, run: RunState | None, tool: str, arguments: Json, options: CallOptions
    ) -> tuple[RunState, Action]:
        if run and run.lease:
            run.raise_if_ended()
        await self.announce(caller)
        if run is None:
            proposal = await self._loose_calls.propose(caller, tool, arguments, options)
        else:
            proposal = Proposal(run, tool, arguments, options, relative_paths=True)
        told = False

        async def meanwhile() -> None:
            nonlocal told
            if not told:
                told = True
                # A warning, so that with logging left alone a script does not just seem to hang.
                log.warning("%s is waiting for a person: %s", tool, proposal.url)
            await self._serve_calls_by_hand(caller, proposal.run)

        return proposal.run, await proposal.settle(caller, meanwhile)

    async def event(
        self, caller: Caller, run: RunState, kind: str, text: str | None, **fields: Any
    ) -> None:
        fields = without_none(text=text and clean_text(text), lease=run.lease or None, **fields)
        await run.request(caller, "runs.report", kind=kind, **fields)

    async def usage(
        self, caller: Caller, run: RunState, tokens_in: int, tokens_out: int, model: str | None
    ) -> None:
        await self.event(caller, run, "usage", None, data=usage_data(tokens_in, tokens_out, model))

    async def ask(
        self, caller: Caller, run: RunState, question: str, options: Sequence[str], **fields: Any
    ) -> str:
        body = without_none(
            key=uuid.uuid4().hex, question=question, options=list(options) or None, **fields
        )
        reply = await run.request(caller, "runs.ask", **body, wait=0)
        if reply["status"] == "pending":
            log.warning("A question is waiting for a person: %s", reply["approval_url"])
        while reply["status"] == "pending":
            reply = await self._poll(caller, run, "runs.ask", **body)
        if reply["status"] != "approved":
            run.raise_if_ended((reply["answer"] or "") if reply["status"] == "cancelled" else "")
            raise refusal("The question", reply)
        return str(reply["answer"] or "")

    async def confirm_plan(
        self, caller: Caller, run: RunState, steps: Iterable[str], **fields: Any
    ) -> list[str]:
        body = without_none(key=uuid.uuid4().hex, steps=list(steps), **fields)
        reply = await run.request(caller, "runs.confirm_plan", **body, wait=0)
        if reply["status"] == "pending":
            log.warning("A plan is waiting for a person: %s", reply["approval_url"])
        while reply["status"] == "pending":
            reply = await self._poll(caller, run, "runs.confirm_plan", **body)
        if reply["status"] != "approved":
            run.raise_if_ended(reply["comment"])
            raise refusal("The plan", reply)
        return list(reply["steps"])

    async def hand_over(self, caller: Caller, run: RunState, reason: str) -> str:
        await run.request(caller, "runs.hand_over", reason=clean_text(reason))
        await self._wait_for_control(caller, run)
        if run.status == "stopped":
            await run.request(caller, "runs.get")  # For the reason.
        run.raise_if_ended()
        return run.hand_back_note()

    async def finish(self, caller: Caller, run: RunState, *, ok: bool, output: Any = None) -> None:
        await self.when_in_control(caller, run, lambda: run.finish(caller, ok=ok, output=output))

    async def when_in_control(
        self, caller: Caller, run: RunState, end: Callable[[], Awaitable[None]]
    ) -> None:
        while True:
            try:
                return await end()
            except HubError as error:
                if error.code != "run_taken_over":
                    raise
            await self._wait_for_control(caller, run)

    async def _wait_for_control(self, caller: Caller, run: RunState) -> None:
        log.warning("A person has control of the run: %s", run.url)
        status = "taken_over"
        while status == "taken_over":
            reply = await self._poll(caller, run, "runs.messages", known_status=status)
            status = reply["run_status"]

    async def _poll(self, caller: Caller, run: RunState, topic: str, **payload: Any) -> Json:
        await self._serve_calls_by_hand(caller, run)
        started = time.monotonic()
        reply = await run.request(caller, topic, **payload, wait=POLL_SECONDS)
        await caller.sleep(max(0, started + MIN_POLL_SECONDS - time.monotonic()))
        return reply

    async def _serve_calls_by_hand(self, caller: Caller, run: RunState) -> None:
        execute = partial(self._execute, caller, run)
        await serve_calls_by_hand(caller, run, execute, relative_paths=True)

    async def _execute(self, caller: Caller, run: RunState | None, action: Action) -> Json:
        if run and (framework_tool := run.framework_tools.get(action.tool)):
            return await framework_tool(caller, action.arguments)
        tool = self.tools.get(action.tool)
        if tool is None:
            return {"error": f"This agent has no function named {action.tool}."}
        call = tool.prepare(action.arguments)
        output = await caller.invoke(call)
        return {"output": output, **tool.facts(call, output)}
