"""One run as the client sees it: its status, its messages and its unsent results."""

import asyncio
import json
import threading
import time
from collections.abc import Awaitable, Callable, Container
from concurrent.futures import Future
from contextvars import ContextVar
from typing import Any

from ._caller import Caller
from ._errors import HubError, HubUnreachable, RunEnded
from ._link import Link
from ._postponed import QUICK_SECONDS, SMALL_BYTES, Postponed
from ._records import Action, Json, Message
from ._values import clean_text, describe, reportable

ENDED = ("succeeded", "failed", "stopped")
POLL_SECONDS = 30
MAX_MODEL_NAME = 200
# How long a caller waits for an errand before leaving it to finish in the background.
ERRAND_SECONDS = 3.0
# What the hub puts before the operator's own words.
_STOPPED = "The run was stopped."
_FOR_THE_AGENT = ("feedback", "hand_back", "plan", "backtrack")

# Set by an adapter around one call, so that a parallel call cannot take the note about its edit.
notes_of_call: ContextVar[list[Message] | None] = ContextVar("wishub_notes", default=None)


class RunState:
    """Shared by every thread and task that works in the run."""

    # Only a task's run has one, and only there can it be lost.
    lease = ""
    lost = False

    def __init__(self, link: Link, reply: Json) -> None:
        self.link = link
        self.run_id: str = reply["run_id"]
        self.url: str = reply["url"]
        self.status: str = reply["run_status"]
        self._lock = threading.Lock()
        self._seen: set[int] = set()
        self._messages: list[Message] = []
        self._calls_by_hand: list[Json] = []
        self._undos: list[Json] = []
        self._stop_reason = ""
        self._executing: dict[str, Future[None]] = {}
        self._reports: set[Future[None]] = set()
        self.postponed = Postponed(link, self._store_result, self._note_reported)
        # What an adapter lends the run for calls by hand and undos. Each gives what to report.
        self.framework_tools: dict[str, Callable[[Caller, Json], Awaitable[Json]]] = {}
        self.undoing = threading.Lock()
        # The id of each tool's latest action, and under None that of the latest of all.
        self.latest_actions: dict[str | None, str] = {}
        self.absorb(reply)

    @property
    def ended(self) -> bool:
        return self.status in ENDED

    def raise_if_ended(self, comment: str = "") -> None:
        """``comment`` is that of a call or a question that the end cut short."""
        if self.status == "stopped":
            why = self._stop_reason or comment.removeprefix(_STOPPED).strip()
            self._stop_reason = why
            # The hub also stops runs by itself, and then always says why.
            how = f'. The reason given: "{why}"' if why else " by a person."
            raise RunEnded(f"The run was stopped{how}", status="stopped", comment=why)
        if self.ended:
            raise RunEnded("The run has ended.", status=self.status)

    async def request(self, caller: Caller, topic: str, **payload: Any) -> Json:
        # First, so that the run's history is in the order in which things happened.
        for sent in self.postponed.send():
            await caller.wait(sent, ERRAND_SECONDS)
        try:
            reply = await self._send(caller, topic, {"run_id": self.run_id, **payload})
        except HubError as error:
            if error.code == "run_ended":
                await self.request(caller, "runs.get")
                self.raise_if_ended()
            raise
        self.absorb(reply)
        return reply

    async def _send(self, caller: Caller, topic: str, payload: Json) -> Json:
        return await caller.result(self.link.submit(topic, payload))

    def absorb(self, reply: Json) -> None:
        """Note the status and the messages that come with every reply."""
        received = []
        with self._lock:
            # Replies to parallel requests arrive in any order, but a run never starts again.
            if not self.ended:
                self.status = reply.get("run_status", self.status)
            if reply.get("run_status") == "stopped" and reply.get("reason"):
                self._stop_reason = reply["reason"]
            for message in reply.get("messages", ()):
                if message["message_id"] in self._seen:
                    continue
                self._seen.add(message["message_id"])
                if message["kind"] in ("call", "undo"):
                    queue = self._calls_by_hand if message["kind"] == "call" else self._undos
                    queue.append(message)  # Acknowledged once it has been served.
                    continue
                received.append(message["message_id"])
                if message["kind"] in _FOR_THE_AGENT:
                    self._messages.append(_message(message))
        if received:
            self.acknowledge(received)

    def acknowledge(self, message_ids: list[int]) -> Future[None]:
        async def send() -> None:
            payload = {"run_id": self.run_id, "message_ids": message_ids}
            await self.link.request("runs.acknowledge", payload)

        return self.link.errand("acknowledge a message", send())

    def tell(self, message: Message) -> None:
        if (own := notes_of_call.get()) is not None:
            own.append(message)
            return
        with self._lock:
            self._messages.append(message)

    def take_messages(self, *, but_for: Container[str] = ()) -> list[Message]:
        """Take all the messages except those about the actions in ``but_for``."""
        with self._lock:
            kept = [each for each in self._messages if each.data.get("action_id") in but_for]
            taken = [each for each in self._messages if each not in kept]
            self._messages = kept
        return taken

    def hand_back_note(self) -> str:
        with self._lock:
            notes = [each.text for each in self._messages if each.kind == "hand_back"]
        return notes[-1] if notes else ""

    def take_call_by_hand(self) -> Json | None:
        with self._lock:
            return self._calls_by_hand.pop(0) if self._calls_by_hand else None

    def next_undo(self) -> Json | None:
        with self._lock:
            return self._undos[0] if self._undos else None

    def finish_undo(self, message: Json) -> Future[None]:
        with self._lock:
            self._undos.remove(message)
        return self.acknowledge([message["message_id"]])

    def note_executing(self, action_id: str) -> None:
        self._executing.setdefault(action_id, Future())

    async def wait_for_tools(self, caller: Caller, seconds: float) -> None:
        """Until every call that was handed out has been reported, or the time is up."""
        until = time.monotonic() + seconds
        self.postponed.send()
        for action_id, reported in self._executing.copy().items():
            await caller.wait(reported, max(0, until - time.monotonic()))
            self._note_reported(action_id)

    def _note_reported(self, action_id: str) -> None:
        if reported := self._executing.pop(action_id, None):
            reported.set_result(None)

    def refresh(self) -> Future[None]:
        """Catch up with the hub once it has this run's results, which may have led to messages."""

        async def send() -> None:
            for sent in self._reports_on_their_way():
                await asyncio.wrap_future(sent)
            self.absorb(await self.link.request("runs.get", {"run_id": self.run_id}))

        return self.link.errand("read the run", send())

    async def report(
        self, caller: Caller, action: Action, output: Any = None, **details: Any
    ) -> None:
        await caller.wait(self.send_result(action, output, **details), ERRAND_SECONDS)

    async def report_returned(
        self, caller: Caller, action: Action, output: Any, facts: Json, *, seconds: float
    ) -> None:
        """For a tool that took this long. The result of a quick read waits for the next call."""
        if action._only_reads and seconds < QUICK_SECONDS and not without_none(**facts):
            output = reportable(output)
            result = _outcome(action, ok=True) | without_none(output=output)
            if len(json.dumps(output)) <= SMALL_BYTES and self.postponed.add(result):
                return
        await self.report(caller, action, output, **facts)

    async def report_raised(self, caller: Caller, action: Action, raised: BaseException) -> None:
        await self.report(caller, action, error=describe(raised))

    async def wait_for_reports(self, caller: Caller) -> None:
        for sent in self._reports_on_their_way():
            await caller.wait(sent)

    def send_result(
        self,
        action: Action,
        output: Any = None,
        *,
        error: str | None = None,
        vulnerability: str | None = None,
        **facts: Any,
    ) -> Future[None]:
        """Send a result. The tool has run, so a failure here must not become the caller's."""
        details = without_none(
            output=reportable(output),
            error=error and clean_text(error),
            vulnerability=clean_text(vulnerability) if vulnerability else None,
            **facts,
        )
        sending = self._store_result(_outcome(action, ok=error is None) | details)
        sent = self.link.errand(f"report the result of {action.tool} in full", sending)
        self._reports.add(sent)
        sent.add_done_callback(self._reports.discard)
        sent.add_done_callback(lambda _: self._note_reported(action.action_id))
        return sent

    async def _store_result(self, result: Json) -> None:
        try:
            self.absorb(await self.link.request("actions.result", result))
        except HubUnreachable:
            raise
        except HubError:
            # Whatever was wrong with the details, the hub should learn how the call ended.
            outcome = {name: result[name] for name in ("action_id", "claim", "ok")}
            self.absorb(await self.link.request("actions.result", outcome))
            raise

    def _reports_on_their_way(self) -> list[Future[None]]:
        return [*self.postponed.send(), *self._reports.copy()]

    async def finish(self, caller: Caller, *, ok: bool, output: Any = None) -> None:
        # Results first: the hub takes an action still executing at the end as unknown.
        await self.wait_for_reports(caller)
        await self.request(caller, "runs.finish", ok=ok, **without_none(output=reportable(output)))

    def finish_in_background(self, *, ok: bool, output: str | None = None) -> Future[None]:
        async def send() -> None:
            for sent in self._reports_on_their_way():
                await asyncio.wrap_future(sent)
            payload = without_none(run_id=self.run_id, ok=ok, output=reportable(output))
            self.absorb(await self.link.request("runs.finish", payload))

        return self.link.errand("end the run", send())


def without_none(**values: Any) -> Json:
    return {name: value for name, value in values.items() if value is not None}


def usage_data(input_tokens: int, output_tokens: int, model: str | None) -> Json:
    name = clean_text(model, MAX_MODEL_NAME) if model else None
    return without_none(input_tokens=input_tokens, output_tokens=output_tokens, model=name)


def _outcome(action: Action, *, ok: bool) -> Json:
    return {"action_id": action.action_id, "claim": action._claim, "ok": ok}


def _message(raw: Json) -> Message:
    return Message(
        kind=raw["kind"],
        text=raw.get("text") or "",
        author=raw.get("author"),
        data=raw.get("data") or {},
    )
