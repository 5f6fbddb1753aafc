"""A server that is a child process and speaks JSON lines."""

import asyncio
import contextlib
import os
import shutil
from collections.abc import AsyncIterator, Sequence

from .._records import Json
from .._transport import log
from . import jsonrpc
from .upstream import Upstream, messages_in

MAX_LINE = 1 << 30


class Program:
    def __init__(self, command: Sequence[str]) -> None:
        self._command = command
        self.name = os.path.basename(command[0])

    async def connect(self) -> Upstream:
        program, *arguments = self._command
        # With the key, a server could propose and report actions in the agent's name.
        environment = {name: value for name, value in os.environ.items() if name != "WISHUB_KEY"}
        process = await asyncio.create_subprocess_exec(
            shutil.which(program) or program,
            *arguments,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            env=environment,
            limit=MAX_LINE,
        )
        return _Child(process)


class _Child(Upstream):
    gone_reason = "The MCP server exited before it answered."

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        super().__init__()
        self._process = process

    def send(self, message: Json) -> None:
        stdin = self._process.stdin
        if stdin and not stdin.is_closing():
            stdin.write(jsonrpc.dump(message))

    async def stop(self) -> int | None:
        """Close its input, then insist."""
        process = self._process
        assert process.stdin
        for step in (process.stdin.close, process.terminate, process.kill):
            with contextlib.suppress(ProcessLookupError):
                step()
            with contextlib.suppress(TimeoutError):
                return await asyncio.wait_for(process.wait(), 0.8)
        return process.returncode

    async def _incoming(self) -> AsyncIterator[Json]:
        assert self._process.stdout
        async for line in self._process.stdout:
            messages = messages_in(line.decode(errors="replace"))
            if not messages and line.strip():
                log.warning("The server wrote a line that is no message: %r", line[:200])
            for message in messages:
                yield message
