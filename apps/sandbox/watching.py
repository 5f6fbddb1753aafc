"""Follows one bubblewrap sandbox to its end: its output, its requests, its time and its memory."""

import os
import re
import selectors
import socket
import subprocess
import time
from contextlib import ExitStack, suppress

from apps.sandbox.jobs import Deadline, Limit, Limits
from apps.sandbox.proxy import Proxy
from apps.sandbox.recording import Outside

_EVERY = 0.05
_RESIDENT = re.compile(rb"^Rss(?:Anon|Shmem):\s+(\d+) kB", re.MULTILINE)


class Watch:
    def __init__(
        self,
        process: "subprocess.Popen[bytes]",
        channel: socket.socket,
        limits: Limits,
        deadline: Deadline,
    ) -> None:
        self._process, self._channel = process, channel
        self._limits, self._deadline = limits, deadline
        self.stdout, self.stderr, self.report = bytearray(), bytearray(), bytearray()
        self.limit: Limit | None = None
        self.has_started = False

    def follow(self, job: bytes, outside: Outside) -> None:
        """It returns when the sandbox has ended or has passed a limit."""
        with ExitStack() as stack:
            selector = stack.enter_context(selectors.DefaultSelector())
            pipes = (self._process.stdout, self.stdout), (self._process.stderr, self.stderr)
            for pipe, kept in pipes:
                if pipe:
                    # The code may run as another user, who could not open /dev/stderr.
                    os.fchmod(pipe.fileno(), 0o666)
                    selector.register(pipe, selectors.EVENT_READ, kept)
            proxy = processes = None
            with suppress(OSError, ValueError):
                self._channel.settimeout(self._deadline.left)
                port, processes = socket.recv_fds(self._channel, 1, 2)[1]
                stack.callback(os.close, processes)
                listener = stack.enter_context(socket.socket(fileno=port))
                for descriptor in port, processes:
                    os.set_inheritable(descriptor, False)
                proxy = Proxy(listener, outside, self._deadline)
                self.has_started = True
                self._channel.sendall(job)
            selector.register(self._channel, selectors.EVENT_READ, self.report)
            if proxy:
                selector.register(proxy.listener, selectors.EVENT_READ)
            self._loop(selector, proxy, processes)

    def _loop(
        self, selector: selectors.BaseSelector, proxy: Proxy | None, processes: int | None
    ) -> None:
        measured = time.monotonic()
        while not self.limit:
            is_open = any(key.data is not None for key in selector.get_map().values())
            if not is_open and self._process.poll() is not None:
                return
            for key, _events in selector.select(_EVERY if is_open else 0.002):
                if key.data is not None:
                    self._read(selector, key)
                elif proxy and not proxy.accept():
                    time.sleep(0.01)
            printed = len(self.stdout) + len(self.stderr)
            if max(printed, len(self.report) - 1) > self._limits.output:
                self.limit = "output"
            elif not self._deadline.left:
                self.limit = "time"
            elif processes is not None and time.monotonic() - measured > _EVERY:
                measured = time.monotonic()
                if _memory_of(processes) > self._limits.memory:
                    self.limit = "memory"

    def _read(self, selector: selectors.BaseSelector, key: selectors.SelectorKey) -> None:
        data = b""
        with suppress(ConnectionError):
            data = os.read(key.fd, 65536)
        key.data.extend(data)
        if not data:
            selector.unregister(key.fileobj)


def _memory_of(processes: int) -> int:
    """The kernel limits each process. This is all of them together."""

    def opener(path: str, flags: int) -> int:
        return os.open(path, flags, dir_fd=processes)

    total = 0
    for pid in filter(str.isdecimal, os.listdir(processes)):
        with suppress(OSError), open(f"{pid}/status", "rb", opener=opener) as status:
            total += sum(map(int, _RESIDENT.findall(status.read())))
    return total << 10
