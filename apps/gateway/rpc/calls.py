"""Answers each call with its REST operation."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import Any

import grpc
from django.http import HttpResponse

from apps.core import access, draining, limits, pool, visits, waiting
from apps.core.bus import bus
from apps.core.failures import explain
from apps.gateway import identity, topics
from apps.gateway.rpc import contract, messages, statuses
from apps.monitoring import meters
from apps.runs import selectors as runs
from apps.runs.models import Run

logger = logging.getLogger("wishub.requests")

# In case no hint comes, and for a key that expires.
_RECHECK_SECONDS = 15


class Calls:
    def __init__(self) -> None:
        # Calls that are owed a reply. A stream is not: its reader resumes it elsewhere.
        self.unanswered = 0

    def handlers(self, service: str) -> "dict[str, grpc.RpcMethodHandler[Any, Any]]":
        """They take and give bytes, so that decoding happens off the event loop."""
        return {
            method.name: grpc.unary_stream_rpc_method_handler(_attended(method, _watch))
            if method.server_streaming
            else grpc.unary_unary_rpc_method_handler(_attended(method, self._answer))
            for method in contract.POOL.FindServiceByName(service).methods
        }

    async def _answer(self, call: "_Call") -> bytes:
        def turn() -> tuple[bytes, waiting.Hold | None]:
            # Asked on every turn, so that a key revoked during the wait claims nothing.
            caller = call.caller()
            limits.requests.count(caller.key_id)
            payload = messages.read(call.method.input_type, call.request)
            data, hold = topics.run(call.operation, caller, payload)
            if isinstance(data, HttpResponse):
                data = {"content": data.content}
            return messages.write(call.method.output_type, data), hold

        started = time.monotonic()
        self.unanswered += 1
        try:
            reply = await waiting.settle(turn)
        finally:
            self.unanswered -= 1
        seconds = time.monotonic() - started - call.visit.held
        meters.grpc_seconds.labels(call.method.name).observe(seconds)
        return reply


class _Call:
    def __init__(self, method: Any, request: bytes, context: Any) -> None:
        self.method, self.request, self.context = method, request, context
        self.operation = contract.operation_of(method)
        headers = dict(context.invocation_metadata())
        self._key = identity.key_in(headers)
        self.visit = visits.begin(headers.get("x-request-id", ""))
        self.visit.route = method.full_name

    def caller(self) -> access.Caller:
        caller = access.authenticate(self._key)
        self.visit.caller = f"{caller.type}:{caller.name}"
        return caller


def _attended(
    method: Any, serve: Callable[[_Call], Awaitable[bytes | None]]
) -> Callable[[bytes, Any], Awaitable[bytes | None]]:
    async def attend(request: bytes, context: Any) -> bytes | None:
        call, status = _Call(method, request, context), grpc.StatusCode.OK
        trailers = (("x-request-id", call.visit.id),)
        context.set_trailing_metadata(trailers)
        try:
            if draining.begun.is_set():
                raise draining.refusal()
            return await serve(call)
        except asyncio.CancelledError:
            status = grpc.StatusCode.CANCELLED
            raise
        except Exception as exception:
            error = explain(exception)
            status = statuses.code_of(error)
            await context.abort(
                status, statuses.message_of(error), trailers + statuses.trailers_of(error)
            )
            return None
        finally:
            _count(call, status)

    return attend


async def _watch(call: _Call) -> None:
    """Each read is `runs.events` under the caller's key, so a revoked key gets no further event."""

    def begin() -> dict[str, Any]:
        limits.requests.count(call.caller().key_id)
        return messages.read(call.method.input_type, call.request) | {"limit": limits.MAX_PAGE_SIZE}

    def read() -> tuple[access.Caller, dict[str, Any], list[bytes], Run]:
        caller = call.caller()
        page = topics.run(call.operation, caller, query)[0]
        events = [messages.write(call.method.output_type, event) for event in page["items"]]
        return caller, page, events, runs.run(caller, query["run_id"])

    query = await pool.run(begin)
    is_first, had_ended = True, False
    while not draining.begun.is_set():
        mark = bus.mark
        caller, page, events, run = await pool.run(read)
        if not await _send(call.context, events, is_first=is_first):
            raise asyncio.CancelledError
        is_first = False
        if events:
            query["after"] = page["items"][-1]["seq"]
        if page["has_more"]:
            continue
        # The run is read after its events, so one more read brings those that ended it.
        if had_ended and not run.is_open:
            return
        had_ended = not run.is_open
        if run.is_open:
            about = [f"runs/{run.pk}", f"key/{caller.key_id}", f"{caller.type}/{caller.name}"]
            with bus.listen([*about, draining.TOPIC], since=mark) as listener:
                await listener.wait(_RECHECK_SECONDS)
    raise draining.refusal()


async def _send(context: Any, events: list[bytes], *, is_first: bool) -> bool:
    """False if the client has left, which a write may notice before the call is cancelled."""
    try:
        if is_first:
            await context.send_initial_metadata(())
        for event in events:
            await context.write(event)
    except grpc.aio.InternalError:
        return False
    return True


def _count(call: _Call, status: grpc.StatusCode) -> None:
    meters.grpc_requests.labels(call.method.name, status.name).inc()
    if logger.isEnabledFor(logging.INFO):
        facts = {"method": call.method.name, "status": status.name, "caller": call.visit.caller}
        logger.info("gRPC call", extra={"facts": facts})
