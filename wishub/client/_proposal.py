"""One call on its way through the gate."""

import asyncio
import json
import time
import uuid
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from functools import partial

from ._caller import Caller
from ._errors import AlreadyStarted, HubError, Refused, refusal
from ._paths import resolve_links
from ._records import Action, CallOptions, Json, Message
from ._run import ERRAND_SECONDS, RunState
from ._values import encode

Meanwhile = Callable[[], Awaitable[None]]

# Keeps a loop from spinning when its long polls come back at once.
MIN_POLL_SECONDS = 0.1
# The hub's limit. Thousands of calls may wait at once, and each asks again this often.
_LONGEST_POLL_SECONDS = 60


class Proposal:
    """The key and the claim are fixed here, so asking any number of times is one call."""

    def __init__(
        self,
        run: RunState,
        tool: str,
        arguments: Json,
        options: CallOptions,
        *,
        relative_paths: bool,
    ) -> None:
        self.run, self.tool = run, tool
        self.reply: Json | None = None
        # A copy, so that the caller changing its own cannot change what was agreed to.
        self._arguments: Json = json.loads(encode(arguments))
        self._resolve_links = partial(
            resolve_links, self._arguments, relative=relative_paths, cwd=options.get("cwd", "")
        )
        self._links = self._resolve_links()
        self._claim = uuid.uuid4().hex
        self._body: Json = {
            "key": uuid.uuid4().hex,
            **options,
            "claim": self._claim,
            "tool": tool,
            "arguments": self._arguments,
        }
        if run.lease:
            self._body["lease"] = run.lease
        if self._links:
            self._body["resolved_paths"] = self._links
        self._opening: Future[Json] | None = None
        self._waited = False

    @property
    def waiting(self) -> bool:
        reply = self.reply
        if reply is None or reply["execute"]:
            return False
        return reply["status"] in ("pending", "approved") or bool(reply.get("awaits_outcome"))

    @property
    def executing_elsewhere(self) -> bool:
        reply = self.reply
        return bool(reply and not reply["execute"] and reply["status"] == "executing")

    @property
    def url(self) -> str:
        """Where a person can let the call go on."""
        return (self.reply or {}).get("approval_url") or self.run.url

    async def open(self, caller: Caller) -> None:
        """Ask without waiting, which tells us the action's id."""
        payload = {"run_id": self.run.run_id, **self._body, "wait": 0}
        self._opening = self.run.postponed.propose(payload)
        # Not cancelled with the caller: `withdraw` needs the id in its reply.
        self.reply = await caller.result(self._opening, cancel=False)
        self.run.absorb(self.reply)

    async def poll(self, caller: Caller, seconds: float = _LONGEST_POLL_SECONDS) -> None:
        self._waited = True
        started = time.monotonic()
        wait = round(max(0, min(seconds, _LONGEST_POLL_SECONDS)), 2)
        self.reply = await self.run.request(caller, "actions.propose", **self._body, wait=wait)
        if self.waiting:
            await caller.sleep(max(0, started + MIN_POLL_SECONDS - time.monotonic()))

    async def settle(self, caller: Caller, meanwhile: Meanwhile | None = None) -> Action:
        """Wait for the verdict, however long it takes. An interrupted wait withdraws the call."""
        try:
            if self.reply is None:
                await self.open(caller)
            while self.waiting:
                if meanwhile:
                    await meanwhile()
                await self.poll(caller)
        except BaseException:
            await self.abandon(caller)
            raise
        return self.verdict()

    async def abandon(self, caller: Caller) -> None:
        if withdrawal := self.withdraw():
            await caller.wait(withdrawal, ERRAND_SECONDS)

    def withdraw(self) -> Future[None] | None:
        """Take the call back. With the claim this also undoes a yes that crossed it on the way."""
        opening = self._opening
        if opening is None or (opening.done() and (opening.cancelled() or opening.exception())):
            return None
        if self.run.lost:
            return None  # The task's next attempt may be waiting for this very action.

        async def send() -> None:
            action_id = (self.reply or await asyncio.wrap_future(opening))["action_id"]
            try:
                payload = {"action_id": action_id, "claim": self._claim}
                await self.run.link.request("actions.withdraw", payload)
            except HubError as error:
                if error.code != "action_started":  # By another claim, so not ours to take back.
                    raise

        return self.run.link.errand(f"withdraw the call to {self.tool}", send())

    def verdict(self) -> Action:
        """Read the last reply: an action to run or to replay, or else an exception."""
        reply = self.reply
        assert reply is not None
        execute, status, edited = reply["execute"] is True, reply["status"], bool(reply["edited"])
        if execute:
            self._check_links()
            self.run.note_executing(reply["action_id"])
        elif status in ("executing", "failed", "unknown") or reply.get("output_truncated"):
            if self.run.lease:
                self.run.raise_if_ended()
            raise AlreadyStarted(self._why_no_replay(reply))
        elif status != "succeeded":
            if status != "rejected":
                cut_short = status in ("denied", "cancelled")
                self.run.raise_if_ended(reply["comment"] if cut_short else "")
            raise refusal(f"The call to {self.tool}", reply)
        self.run.latest_actions[None] = self.run.latest_actions[self.tool] = reply["action_id"]
        arguments = reply["arguments"] if edited else self._arguments
        if edited or (reply.get("decided_by") and reply.get("comment")):
            self.run.tell(
                Message(
                    kind="edit" if edited else "comment",
                    text=reply.get("comment") or "",
                    author=reply.get("decided_by"),
                    data={
                        "action_id": reply["action_id"],
                        "tool": self.tool,
                        "arguments": arguments,
                        "proposed": self._arguments,
                    },
                )
            )
        return Action(
            action_id=reply["action_id"],
            tool=self.tool,
            arguments=arguments,
            edited=edited,
            execute=execute,
            output=reply.get("output"),
            _claim=self._claim,
            # A person who was asked about it should see its result without fail.
            _only_reads=not (reply["risk"]["dimensions"]["reversibility"] or reply["approval_id"]),
        )

    def _check_links(self) -> None:
        """A yes was for the files that the paths led to when the call was judged."""
        if not self._waited:
            return
        if self._resolve_links() != self._links:
            self.withdraw()
            raise Refused(
                f"The call to {self.tool} was withdrawn: a symbolic link in its paths changed "
                "while it waited."
            )

    def _why_no_replay(self, reply: Json) -> str:
        outcome = {
            "executing": "is still running",
            "failed": f"failed: {reply.get('error') or 'no reason was given'}",
            "succeeded": "succeeded, but its output was too large for the hub to keep",
        }.get(reply["status"], "was started, and nobody knows how it ended")
        if self.run.lease and reply["key"] != self._body["key"]:
            return f"In an earlier attempt at this task, the same call to {self.tool} {outcome}."
        return f"An earlier call to {self.tool} with the key {self._body['key']!r} {outcome}."
