"""What happens to a ``tools/call``: ask the hub, forward it on a yes, report its result."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from .. import _undos as undos
from .._agent import Conversation, Definitions
from .._by_hand import serve_calls_by_hand
from .._caller import AWAITING
from .._errors import HubError, HubUnreachable, RunEnded
from .._proposal import MIN_POLL_SECONDS, Proposal
from .._records import Action, Json
from .._run import POLL_SECONDS, RunState
from .._transport import log
from .._values import canonical
from . import results
from .catalogue import Catalogue, ListingFailed
from .holding import Holding, StillWaiting
from .jsonrpc import CALL
from .upstream import SessionExpired, Upstream, UpstreamFailed

# Even the shortest hold leaves this long to list the tools, connect and get a first verdict.
MIN_ASK_SECONDS = 3.0

_HUB_SILENT = "The hub cannot be reached: it did not answer in time."


class Gate:
    def __init__(
        self,
        upstream: Upstream,
        catalogue: Catalogue,
        definitions: Definitions,
        conversation: Conversation,
        hold: float,
    ) -> None:
        self._upstream, self._catalogue, self._definitions = upstream, catalogue, definitions
        self._conversation, self._hold = conversation, hold
        self._holding = Holding()
        # Calls that the server answered with `input_required`, by what must come back.
        self._unfinished: dict[str, list[tuple[RunState, Action]]] = {}
        self._running: set[str] = set()
        self._reports: list[Future[None]] = []
        self._watchers: dict[RunState, asyncio.Task[None]] = {}
        self._catching_up: asyncio.Task[None] | None = None

    async def admit(self, params: Json, on_wait: Callable[[str], None]) -> tuple[RunState, Action]:
        """Get the hub's yes, or raise ``NotRun`` with the response for the client."""
        until = time.monotonic() + self._hold

        def waiting(proposal: Proposal) -> None:
            log.info("%s is waiting for a person: %s", proposal.tool, proposal.url)
            on_wait(f"Waiting for a person: {proposal.url}")

        try:
            if continued := self._continue(params):
                continued[0].raise_if_ended()
                return continued
            limit = asyncio.get_running_loop().time() + max(self._hold, MIN_ASK_SECONDS)
            await self._inform_hub(params["name"], limit)
            propose = partial(self._propose, params["name"], params.get("arguments") or {}, limit)
            proposal, action = await self._holding.decide(
                _signature(params), until, propose, waiting
            )
            if action.execute:
                return proposal.run, action
            reason = "The hub has it on record as done."
        except StillWaiting as held:
            reason = results.why_pending(held.proposal)
        except RunEnded as error:
            stopped = error.status == "stopped"
            reason = f"{error} Make no more calls, and tell the user." if stopped else str(error)
        except (HubError, ListingFailed) as error:
            reason = str(error)
            log.warning("%s did not run: %s", params["name"], reason)
        raise NotRun(self._with_notes(results.not_run(reason)))

    async def forward(self, params: Json, run: RunState, action: Action) -> Json:
        """Run an admitted call. If the server dies on it, the hub will mark it unknown."""
        sent = {**params, "arguments": action.arguments} if action.edited else params
        self._running.add(action.action_id)
        try:
            response = await self._call(sent)
        except asyncio.CancelledError:
            reason = "The client cancelled the call while it ran. It may have had an effect."
            self._report(run, action, {"error": reason})
            self._running.discard(action.action_id)
            raise
        if results.needs_input(response):
            state = response["result"].get("requestState")
            self._unfinished.setdefault(_signature(params, state), []).append((run, action))
            return response
        # The client need not wait for this: the watcher hears feedback, and the next call waits.
        self._report(run, action, results.outcome(response))
        self._running.discard(action.action_id)
        return self._with_notes(response)

    async def close(self) -> None:
        self._holding.withdraw_all()
        watchers = [*self._watchers.values(), *filter(None, [self._catching_up])]
        for watcher in watchers:
            watcher.cancel()
        await asyncio.gather(*watchers, return_exceptions=True)

    def _continue(self, params: Json) -> tuple[RunState, Action] | None:
        if params.get("requestState") is None and params.get("inputResponses") is None:
            return None
        signature = _signature(params, params.get("requestState"))
        calls = self._unfinished.get(signature)
        if not calls:
            return None
        if len(calls) == 1:
            del self._unfinished[signature]
        return calls.pop(0)

    async def _call(self, params: Json) -> Json:
        tool = params["name"]
        judged = self._catalogue.definition(tool)
        try:
            try:
                return await self._upstream.request(CALL, params)
            except SessionExpired:
                # The server turned it away unread, and has perhaps been replaced.
                self._catalogue.invalidate()
                await self._catalogue.refresh()
            if self._catalogue.definition(tool) != judged:
                return results.not_run("The server has changed the tool. Repeat the call.")
            return await self._upstream.request(CALL, params)
        except ListingFailed as error:
            return results.not_run(str(error))
        except UpstreamFailed as failure:
            log.warning("%s got no answer. %s", tool, failure)
            return results.unanswered(failure)

    def _report(self, run: RunState, action: Action, outcome: Json) -> None:
        self._reports = [sent for sent in self._reports if not sent.done()]
        self._reports.append(run.send_result(action, **outcome))

    async def _inform_hub(self, tool: str, limit: float) -> None:
        """A call is judged by the tool as it is now, and after every result that came before it."""
        async with _by(limit, "The server did not list its tools in time."):
            await self._catalogue.refresh(tool)
        async with _by(limit, _HUB_SILENT):
            for sent in [sent for sent in self._reports if not sent.done()]:
                await AWAITING.wait(sent)
            await self._definitions.announce(AWAITING)

    async def _propose(self, tool: str, arguments: Json, limit: float) -> Proposal:
        async with _by(limit, _HUB_SILENT):
            proposal = await self._conversation.propose(AWAITING, tool, arguments, {})
        run = proposal.run
        if run not in self._watchers:
            self._watchers[run] = asyncio.create_task(self._watch(run))
            if self._catching_up is None or self._catching_up.done():
                self._catching_up = asyncio.create_task(self._undo_earlier_runs())
        return proposal

    async def _watch(self, run: RunState) -> None:
        """Listen to the run even while the client is idle: a person may take over at any time."""
        try:
            # A rollback may come after the run has ended.
            while run is self._conversation.run or run.next_undo():
                await serve_calls_by_hand(AWAITING, run, self._execute, relative_paths=False)
                try:
                    await undos.serve(AWAITING, run, self._execute, relative_paths=False)
                    await run.request(
                        AWAITING, "runs.messages", known_status=run.status, wait=POLL_SECONDS
                    )
                except HubUnreachable:
                    continue
                await asyncio.sleep(undos.POLL_SECONDS if run.ended else MIN_POLL_SECONDS)
        except HubError as error:
            log.warning("No longer listening to the run: %s", error)
        finally:
            del self._watchers[run]

    async def _undo_earlier_runs(self) -> None:
        link, own = self._conversation.link, {run.run_id for run in self._watchers}
        try:
            await undos.serve_ended(
                AWAITING, link, self._execute, relative_paths=False, but_for=own
            )
        except HubError as error:
            log.warning("Could not serve the undos of earlier runs: %s", error)

    async def _execute(self, action: Action) -> Json:
        params: Json = {"name": action.tool, "arguments": action.arguments}
        if self._catalogue.envelope:
            params["_meta"] = self._catalogue.envelope
        response = await self._call(params)
        if results.needs_input(response):
            return {"error": "The tool asked for more input, which only its client can give."}
        return results.outcome(response)

    def _with_notes(self, response: Json) -> Json:
        if run := self._conversation.run:
            # The note about an edit belongs with the result of the call that was edited.
            messages = run.take_messages(but_for=self._running)
            results.add_notes(response, [str(message) for message in messages])
        return response


class NotRun(Exception):
    def __init__(self, response: Json) -> None:
        super().__init__()
        self.response = response


@asynccontextmanager
async def _by(limit: float, complaint: str) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout_at(limit):
            yield
    except TimeoutError:
        raise HubError(complaint) from None


def _signature(params: Json, state: Any = None) -> str:
    return canonical([params["name"], params.get("arguments") or {}, state])
