"""Runs the ASGI application under daphne."""

import asyncio
import gc
import io
import os
import resource
import socket
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from http import HTTPStatus
from typing import IO, TYPE_CHECKING, Any

from daphne.server import Server, twisted_loop

# isort: split
from daphne.http_protocol import WebRequest
from django.conf import settings
from django.db import connection
from django.urls import get_resolver

from apps.core import limits
from apps.core.errors import HubError, Unavailable
from apps.core.failures import error_response, explain
from apps.monitoring.models import Duty
from apps.monitoring.processes import Presence
from apps.runs.services import attempts
from apps.scheduling import built_in
from wishub import background, startup, stopping
from wishub.asgi import application

if TYPE_CHECKING:
    from apps.gateway.rpc.server import Server as GrpcServer

_EVERYWHERE = ("0.0.0.0", "::")
_MOST_SOCKETS = 65_536
_CHECKED_AT_ONCE = 25


class Listener:
    """The bound port. Taken before serving, so that links can name it and a clash is clear."""

    def __init__(self, host: str, port: int) -> None:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            self.socket = socket.create_server((host, port), family=family, backlog=2048)
        except OSError as error:
            message = f"Cannot listen on {host} port {port}: {error.strerror}. Try another --port."
            raise Unavailable(message) from None
        self.socket.setblocking(False)
        # Accepted connections inherit it. Without it a small reply can wait 40 ms for an ACK.
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        name = "127.0.0.1" if host in _EVERYWHERE else f"[{host}]" if ":" in host else host
        self.url = f"http://{name}:{self.socket.getsockname()[1]}"
        settings.ALLOWED_HOSTS.append(name)
        settings.WISHUB_BASE_URL = settings.WISHUB_PUBLIC_URL or self.url


def listen_for_grpc(host: str, port: int) -> "GrpcServer":
    # The hub's children only exec, and gRPC's handlers for a fork would hold each one up.
    os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
    try:
        from apps.gateway.rpc.server import Server as GrpcServer
    except ModuleNotFoundError as error:
        message = f"gRPC needs an extra, and {error.name} is missing: pip install 'wishub[grpc]'"
        raise Unavailable(message) from None
    bound: GrpcServer = twisted_loop.run_until_complete(GrpcServer.bind(host, port))
    return bound


class _Server(Server):  # type: ignore[misc]
    """daphne checks and pings all its connections at once, which with thousands stalls the loop."""

    def timeout_checker(self, left: list[Any] | None = None) -> None:
        left = list(self.connections) if left is None else left
        for protocol in left[-_CHECKED_AT_ONCE:]:
            if protocol in self.connections:
                protocol.check_timeouts()
        del left[-_CHECKED_AT_ONCE:]
        twisted_loop.call_later(0.02 if left else 2, self.timeout_checker, left or None)


class _BoundedRequest(WebRequest):  # type: ignore[misc]
    """daphne stores a whole body before the application sees any of it.

    A body a little over the limit is read, since many clients cannot hear an answer while they
    are sending. One far over it is answered at once, and its connection closed.
    """

    def gotLength(self, length: int | None) -> None:
        path = self.channel._path.partition(b"?")[0].decode("latin1")
        self._limit = limits.body_bytes(path)
        self._room = self._limit + 3 * limits.BODY_BYTES
        self._failure: HubError | None = None
        try:
            super().gotLength(0 if length and length > self._room else length)
        except OSError as error:
            self._discard(error)
        if length and length > self._room:
            self._refuse(limits.body_too_large(self._limit))

    def handleContentChunk(self, data: bytes) -> None:
        if len(data) <= self._room:
            self._room -= len(data)
            if self._failure is None:
                self._store(data)
        elif self._room >= 0:
            self._refuse(limits.body_too_large(self._limit))

    def process(self) -> Any:
        return self._refuse(self._failure) if self._failure else super().process()

    def _store(self, data: bytes) -> None:
        try:
            super().handleContentChunk(data)
            self.content.flush()
        except OSError as error:
            with suppress(OSError):
                self.content.close()
            self._discard(error)

    def _discard(self, error: OSError) -> None:
        """There is no room for the body. The rest is read, so that its sender hears why."""
        self._failure = explain(error)
        self.content: IO[bytes] = io.BytesIO()

    def _refuse(self, error: HubError) -> None:
        self._room = -1
        body, status = error_response(error).content, HTTPStatus(error.status)
        head = f"HTTP/1.1 {status.value} {status.phrase}\r\nContent-Type: application/json\r\n"
        head += f"Connection: close\r\nContent-Length: {len(body)}\r\n\r\n"
        self.channel.write(head.encode() + body)
        self.channel.loseConnection()


def _cut_off_uploads(factory: Any) -> None:
    build = factory.buildProtocol

    def build_bounded(address: Any) -> Any:
        protocol = build(address)
        protocol.requestFactory = _BoundedRequest
        return protocol

    factory.buildProtocol = build_bounded


def serve(
    listener: Listener,
    *,
    grpc: "GrpcServer | None" = None,
    when_ready: Callable[[], None],
    when_stopping: Callable[[], None] = lambda: None,
) -> None:
    from twisted.internet import reactor as installed
    from twisted.internet.threads import blockingCallFromThread

    reactor: Any = installed
    closing: list[Future[None]] = []

    def ready() -> None:
        _cut_off_uploads(server.http_factory)
        bound = listener.socket
        port = reactor.adoptStreamPort(bound.fileno(), bound.family, server.http_factory)
        # The reactor has its own copy, and closing that must close the port.
        bound.close()
        stopping.on_signal(lambda: stop(port))
        when_ready()
        connection.close()

    def stop(port: Any) -> None:
        when_stopping()
        time.sleep(settings.WISHUB_UNREADY_SECONDS)
        # Connections that the system has already accepted would otherwise be reset.
        reactor.callFromThread(port.doRead)
        reactor.callFromThread(port.stopListening)
        if grpc:
            closing.append(asyncio.run_coroutine_threadsafe(grpc.stop(), twisted_loop))
        stopping.drain(presence, lambda: blockingCallFromThread(reactor, is_quiet))

    def is_quiet() -> bool:
        """No request is arriving or being served, no socket is open, and all is sent."""
        if not all(each.done() for each in closing):
            return False
        is_open = any("disconnected" not in each for each in server.connections.values())
        tasks = [each.get("application_instance") for each in server.connections.values()]
        return not (is_open or reactor.getWriters() or any(t and not t.done() for t in tasks))

    # Loads every view now, so that the first caller does not wait for it.
    with startup.loading():
        get_resolver().reverse_dict  # noqa: B018
    built_in.publish()
    attempts.forgive_outage()
    if not settings.WISHUB_REDIS_URL:
        background.work_in_process()
    presence = Presence(Duty.SERVER, listener.url, grpc.url if grpc else "")
    background.follow_changes(presence)
    # Twice the limit, so that a message just over it gets an error that names the limit.
    most = 2 * limits.BODY_BYTES
    server = _Server(
        application,
        endpoints=["adopted"],
        signal_handlers=False,
        websocket_timeout=-1,
        websocket_max_message_size=most,
        websocket_max_frame_size=most,
        websocket_handshake_timeout=30,
        websocket_connect_timeout=30,
        request_buffer_size=256 * 1024,
        server_name="wishub",
        ready_callable=ready,
    )
    # daphne insists on an endpoint, but has no way to name an open socket of either family.
    server.endpoints = []
    if grpc:
        twisted_loop.run_until_complete(grpc.start())
    # What is loaded by now lives for ever, and scanning it would stall requests.
    gc.freeze()
    # A collection stops everything. These keep the young ones short, and the full ones rare.
    gc.set_threshold(1500, 2, 400)
    _allow_many_sockets()
    server.run()


def _allow_many_sockets() -> None:
    """Each waiting agent holds one, and a process often starts with room for 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _MOST_SOCKETS if hard == resource.RLIM_INFINITY else min(hard, _MOST_SOCKETS)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
