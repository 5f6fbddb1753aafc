"""The client's end: this process's standard input and output.

Threads do the reading and writing, because asyncio's pipes take neither files nor Windows handles
and would leave a shared terminal non-blocking.
"""

import asyncio
import contextlib
import queue
import threading

from .._records import Json
from . import jsonrpc


class Stdio:
    def __init__(self) -> None:
        self.lines: asyncio.Queue[bytes] = asyncio.Queue()
        self.spoke = asyncio.Event()
        self.closed = asyncio.Event()
        self._loop = asyncio.get_running_loop()
        self._output: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._writer = threading.Thread(target=self._write, daemon=True)
        self._writer.start()
        threading.Thread(target=self._read, daemon=True).start()

    def send(self, message: Json | list[Json]) -> None:
        self._output.put(jsonrpc.dump(message))

    def flush(self, seconds: float) -> None:
        self._output.put(b"")
        self._writer.join(seconds)

    def hang_up(self) -> None:
        """Behave as if the input had ended, after the lines already read."""
        self.closed.set()
        self.lines.put_nowait(b"")

    def _receive(self, line: bytes) -> None:
        self.spoke.set()
        self.lines.put_nowait(line)

    def _read(self) -> None:
        # Not sys.stdin: the interpreter aborts at exit if a thread is blocked holding its lock.
        with contextlib.suppress(OSError, RuntimeError), open(0, "rb", closefd=False) as stdin:
            for line in stdin:
                self._loop.call_soon_threadsafe(self._receive, line)
        self._hang_up_soon()

    def _write(self) -> None:
        with contextlib.suppress(OSError), open(1, "wb", closefd=False) as stdout:
            while data := self._output.get():
                stdout.write(data)
                stdout.flush()
        self._hang_up_soon()

    def _hang_up_soon(self) -> None:
        with contextlib.suppress(RuntimeError):  # The loop has closed already.
            self._loop.call_soon_threadsafe(self.hang_up)
