"""A program that can be killed, frozen and started again."""

import os
import pwd
import signal
import socket
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.faults.waiting import require, until


def free_port() -> int:
    """Left in TIME_WAIT, so for a minute the system gives it only to a server that names it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        with socket.create_connection(probe.getsockname()):
            probe.accept()[0].close()
        return int(probe.getsockname()[1])


def tethered(command: Sequence[object], user: str = "") -> list[str]:
    """The same command, which dies with this process. Root runs it as `user`."""
    options = ["--pdeathsig", "KILL"]
    if user and os.getuid() == 0:
        account = pwd.getpwnam(user)
        options += [f"--reuid={account.pw_uid}", f"--regid={account.pw_gid}", "--clear-groups"]
    return ["setpriv", *options, *map(str, command)]


class Process:
    """Start it from the main thread, since the tether is to the thread that does."""

    def __init__(
        self, name: str, command: list[str], env: dict[str, str], logs: Path, port: int = 0
    ) -> None:
        self.name, self.port, self.log = name, port, logs / f"{name}.log"
        self.answers: Callable[[], bool] = self._listens
        self.stop_signal = signal.SIGKILL
        self._command, self._env = command, env
        self._running: subprocess.Popen[bytes] | None = None
        self._log_starts_at = 0

    @property
    def is_alive(self) -> bool:
        return self._running is not None and self._running.poll() is None

    def start(self) -> None:
        with self.log.open("ab") as log:
            self._log_starts_at = log.tell()
            self._running = subprocess.Popen(
                self._command,
                env=self._env,
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def wait_until_up(self) -> None:
        def is_up() -> bool:
            require(self.is_alive, f"{self.name} has ended:\n{self.output()[-2000:]}")
            return self.answers()

        until(f"{self.name} to start", is_up)

    def output(self) -> str:
        """Since its latest start."""
        return self.log.read_bytes()[self._log_starts_at :].decode(errors="replace")

    def has_said(self, words: str) -> bool:
        return words in self.output()

    def family(self) -> list[psutil.Process]:
        if not (self._running and self.is_alive):
            return []
        parent = psutil.Process(self._running.pid)
        return [parent, *parent.children(recursive=True)]

    def send(self, number: signal.Signals) -> None:
        for member in reversed(self.family()):
            with suppress(psutil.NoSuchProcess):
                member.send_signal(number)

    def kill(self) -> None:
        """`kill -9` of it and all its children, as a machine that fails would."""
        if not (self._running and self.is_alive):
            return
        # Frozen first, so that it starts no child between the listing and the killing.
        self._running.send_signal(signal.SIGSTOP)
        _parent, *children = self.family()
        self.send(signal.SIGKILL)
        self._running.wait()
        until(f"the children of {self.name} to end", lambda: all(map(_has_ended, children)))

    def close(self) -> None:
        if self._running and self.is_alive and self.stop_signal != signal.SIGKILL:
            self._running.send_signal(self.stop_signal)
            with suppress(subprocess.TimeoutExpired):
                self._running.wait(10)
        self.kill()

    def _listens(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


def _has_ended(process: psutil.Process) -> bool:
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
