"""The MCP server behind the proxy: a child process that speaks JSON lines."""

import asyncio
import contextlib
import itertools
import json
import os
import shutil
import uuid
from collections.abc import Callable, Sequence

from .._records import Json
from .._transport import log
from . import jsonrpc

MAX_LINE = 1 << 30


class UpstreamGone(Exception):
    """The server exited without answering."""


class Upstream:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self._process = process
        # Random, so that our ids cannot collide with those of the client's relayed requests.
        self._prefix = f"wishub-{uuid.uuid4().hex[:8]}-"
        self._ids = itertools.count(1)
        self._waiting: dict[str, asyncio.Future[Json | None]] = {}
        self._gone = False

    @classmethod
    async def start(cls, command: Sequence[str]) -> "Upstream":
        # With the key, a server could propose and report actions in the agent's name.
        environment = {name: value for name, value in os.environ.items() if name != "WISHUB_KEY"}
        process = await asyncio.create_subprocess_exec(
            shutil.which(command[0]) or command[0],
            *command[1:],
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            env=environment,
            limit=MAX_LINE,
        )
        return cls(process)

    def send(self, message: Json) -> None:
        stdin = self._process.stdin
        if stdin and not stdin.is_closing():
            stdin.write(jsonrpc.dump(message))

    async def request(self, method: str, params: Json) -> Json:
        """Ask under an id of our own, and return the whole response."""
        if self._gone:
            raise UpstreamGone
        request_id = f"{self._prefix}{next(self._ids)}"
        answer: asyncio.Future[Json | None] = asyncio.get_running_loop().create_future()
        self._waiting[request_id] = answer
        self.send({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params})
        try:
            response = await answer
        except asyncio.CancelledError:
            self.send(jsonrpc.notification("notifications/cancelled", {"requestId": request_id}))
            raise
        finally:
            del self._waiting[request_id]
        if response is None:
            raise UpstreamGone
        return response

    async def read(self, deliver: Callable[[Json], None]) -> None:
        """Until the server's output ends, pass on all but the answers to our own requests."""
        assert self._process.stdout
        try:
            async for line in self._process.stdout:
                for message in _messages(line):
                    if not self._settle(message):
                        deliver(message)
        finally:
            self._gone = True
            for answer in self._waiting.values():
                if not answer.done():
                    answer.set_result(None)

    async def stop(self) -> int | None:
        """Close its input, then insist. Quick, as MCP clients give the proxy about two seconds."""
        process = self._process
        assert process.stdin
        for step in (process.stdin.close, process.terminate, process.kill):
            with contextlib.suppress(ProcessLookupError):
                step()
            with contextlib.suppress(TimeoutError):
                return await asyncio.wait_for(process.wait(), 0.8)
        return process.returncode

    def _settle(self, message: Json) -> bool:
        request_id = message.get("id")
        if "method" in message or not str(request_id).startswith(self._prefix):
            return False
        answer = self._waiting.get(str(request_id))
        if answer and not answer.done():
            answer.set_result(message)
        return True


def _messages(line: bytes) -> list[Json]:
    try:
        parsed = json.loads(line.decode(errors="replace"))
    except (ValueError, RecursionError):
        parsed = None
    items = parsed if isinstance(parsed, list) else [parsed]
    messages = [each for each in items if isinstance(each, dict)]
    if not messages and line.strip():
        log.warning("The server wrote a line that is no message: %r", line[:200])
    return messages
