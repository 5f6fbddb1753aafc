"""grpc.health.v1, which says what /health/ready says. It needs no key."""

import asyncio
from contextlib import suppress
from typing import Any

import grpc
from grpc_health.v1 import health_pb2  # type: ignore[import-untyped]

from apps.core import draining
from apps.gateway import probes
from apps.gateway.rpc import contract

_Reply = health_pb2.HealthCheckResponse
_WATCH_SECONDS = 5


class Health:
    async def Check(self, request: Any, context: Any) -> Any:
        status = await _status(request.service)
        if status == _Reply.SERVICE_UNKNOWN:
            await context.abort(grpc.StatusCode.NOT_FOUND, "This hub has no such service.")
        return _Reply(status=status)

    async def List(self, request: Any, context: Any) -> Any:
        reply = _Reply(status=await _status(""))
        statuses = dict.fromkeys(["", *contract.OPERATIONS], reply)
        return health_pb2.HealthListResponse(statuses=statuses)

    async def Watch(self, request: Any, context: Any) -> None:
        told = None
        # A write fails if the client has just left.
        with suppress(grpc.aio.InternalError):
            while True:
                is_last = draining.begun.is_set()
                if (status := await _status(request.service)) != told:
                    await context.write(_Reply(status=status))
                    told = status
                if is_last:
                    return
                with suppress(TimeoutError):
                    await asyncio.wait_for(draining.wait(), _WATCH_SECONDS)


async def _status(service: str) -> Any:
    if service and service not in contract.OPERATIONS:
        return _Reply.SERVICE_UNKNOWN
    is_ready = (await probes.ready()).status_code == 200
    return _Reply.SERVING if is_ready else _Reply.NOT_SERVING
