"""Serves the one port that code inside bubblewrap can reach: an HTTP proxy, and `fetch`."""

import json
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from typing import Any

from apps.sandbox import fetching, outbound
from apps.sandbox.jobs import Deadline
from apps.sandbox.outbound import Refused, Request
from apps.sandbox.recording import Outside

_CONNECTIONS = 16
_TUNNEL_BYTES = 64 << 20


class Proxy:
    """`listener` was opened inside the sandbox, so nothing else can connect to it."""

    def __init__(self, listener: socket.socket, outside: Outside, deadline: Deadline) -> None:
        self.listener, self.outside, self.deadline = listener, outside, deadline
        self._free = threading.Semaphore(_CONNECTIONS)
        listener.setblocking(False)

    def accept(self) -> bool:
        """False if all are busy. The next connection then waits in the listener's backlog."""
        if not self._free.acquire(blocking=False):
            return False
        try:
            client, _address = self.listener.accept()
        except OSError:
            self._free.release()
        else:
            threading.Thread(target=self._serve, args=[client], daemon=True).start()
        return True

    def _serve(self, client: socket.socket) -> None:
        try:
            with client, suppress(OSError, ValueError):
                client.settimeout(self.deadline.left)
                _Handler(client, ("", 0), self)  # type: ignore[arg-type]
        finally:
            self._free.release()


class _Handler(BaseHTTPRequestHandler):
    server: Any

    def do_CONNECT(self) -> None:
        try:
            far = self.server.outside.tunnel(self.path, self.server.deadline)
        except OSError as error:
            return self._fail(error)
        with far:
            far.settimeout(self.server.deadline.left)
            self.wfile.write(b"HTTP/1.1 200 Connected\r\n\r\n")
            back = threading.Thread(target=_copy, args=[far, self.connection], daemon=True)
            back.start()
            _copy(self.connection, far)
            back.join()
        return None

    def _forward(self) -> None:
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or "Transfer-Encoding" in self.headers:
            return self._reply(411, {}, b"A request needs a Content-Length.")
        # JSON may take six bytes to write one.
        if int(length) > outbound.BODY_BYTES * (6 if self.path == "/fetch" else 1):
            return self._reply(413, {}, b"The request's body is too large.")
        body = self.rfile.read(int(length))
        if self.path == "/fetch":
            return self._fetch(body)
        request = Request(self.command, self.path, dict(self.headers.items()), body)
        try:
            response = self.server.outside.send(request, self.server.deadline)
        except OSError as error:
            return self._fail(error)
        return self._reply(response.status, response.headers, response.body)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = _forward

    def _fetch(self, call: bytes) -> None:
        try:
            answer = fetching.fetch(self.server.outside, self.server.deadline, **json.loads(call))
        except (OSError, ValueError, TypeError, RecursionError) as error:
            return self._fail(error)
        return self._reply(200, {}, json.dumps(answer).encode())

    def _fail(self, error: Exception) -> None:
        status = 403 if isinstance(error, Refused) else 502 if isinstance(error, OSError) else 400
        # Most clients show the status line and not the body.
        reason = " ".join(str(error).encode("ascii", "replace").decode().split())[:300]
        self._reply(status, {}, str(error).encode(errors="replace"), reason)

    def _reply(
        self, status: int, headers: dict[str, str], body: bytes, reason: str | None = None
    ) -> None:
        self.send_response_only(status, reason)
        for name, value in (headers | {"content-length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """The trace has it, and the hub's log is no place for a stranger's text."""


def _copy(source: socket.socket, sink: socket.socket) -> None:
    left = _TUNNEL_BYTES
    with suppress(OSError):
        while left > 0 and (data := source.recv(65536)):
            sink.sendall(data)
            left -= len(data)
    for end in source, sink:
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
