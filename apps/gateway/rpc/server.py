"""The gRPC port. It shares the HTTP server's event loop and its threads."""

import asyncio
import socket
from typing import Self

import grpc
from django.conf import settings
from grpc_health.v1 import health_pb2_grpc  # type: ignore[import-untyped]
from grpc_reflection.v1alpha import reflection  # type: ignore[import-untyped]

from apps.core import draining, limits
from apps.core.errors import Unavailable
from apps.gateway.rpc import contract, tls
from apps.gateway.rpc.calls import Calls
from apps.gateway.rpc.health import Health

_OPTIONS = [
    # Otherwise a second hub on this port would silently get half of the connections.
    ("grpc.so_reuseport", 0),
    # Twice the limit, so that a message just over it gets an error that names the limit.
    ("grpc.max_receive_message_length", 2 * limits.BODY_BYTES),
    ("grpc.max_concurrent_streams", 2000),
    # Pings find a client that vanished during a wait, and keep proxies from closing a stream.
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.min_ping_interval_without_data_ms", 5000),
]
# An idle client may be slow to answer the goodbye, and is not waited for any longer.
_LINGER_SECONDS = 1


class Server:
    def __init__(self, server: grpc.aio.Server, calls: Calls, url: str) -> None:
        self._server, self._calls, self.url = server, calls, url

    @classmethod
    async def bind(cls, host: str, port: int) -> Self:
        """Takes the port. Calls wait until `start`."""
        credentials, calls = tls.credentials(), Calls()
        # gRPC would not say why it cannot listen.
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            socket.create_server((host, port), family=family).close()
        except OSError as error:
            raise _cannot_listen(host, port, error.strerror) from None
        server = grpc.aio.server(options=_OPTIONS)
        for service in contract.OPERATIONS:
            handler = grpc.method_handlers_generic_handler(service, calls.handlers(service))
            server.add_generic_rpc_handlers([handler])
        health_pb2_grpc.add_HealthServicer_to_server(Health(), server)
        names = [*contract.OPERATIONS, "grpc.health.v1.Health", reflection.SERVICE_NAME]
        reflection.enable_server_reflection(names, server, contract.POOL)
        name = f"[{host}]" if ":" in host else host
        try:
            if credentials:
                port = server.add_secure_port(f"{name}:{port}", credentials)
            else:
                port = server.add_insecure_port(f"{name}:{port}")
        except RuntimeError:
            raise _cannot_listen(host, port, "gRPC refused it, for the reason above") from None
        return cls(server, calls, f"{'grpcs' if credentials else 'grpc'}://{name}:{port}")

    async def start(self) -> None:
        await self._server.start()

    async def stop(self) -> None:
        """Takes no new call, and returns once those in hand have their replies."""
        closed = asyncio.ensure_future(self._server.stop(settings.WISHUB_DRAIN_SECONDS))
        # That is what ends the waits and the streams.
        await draining.wait()
        while self._calls.unanswered and not closed.done():
            await asyncio.wait([closed], timeout=0.05)
        await asyncio.wait([closed], timeout=_LINGER_SECONDS)


def _cannot_listen(host: str, port: int, cause: str | None) -> Unavailable:
    return Unavailable(f"Cannot listen on {host} port {port}: {cause}. Try another --grpc-port.")
