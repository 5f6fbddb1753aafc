"""The door at /mcp: host, key and limits, which Django's middleware checks for other requests.

This module does without the MCP SDK. That is slow to import and large, and many hubs never need it.
"""

import asyncio
from typing import Any

from django.http import HttpResponse

from apps.core import access, limits, payloads, pool, visits
from apps.core.errors import Forbidden, HubError, Invalid
from apps.core.failures import error_response, explain
from apps.gateway import identity
from apps.gateway.http import Receive, Send, send_response

# Where the handlers find who is calling.
CALLER = "wishub.caller"

_SERVER_ERROR = -32000


class Endpoint:
    def __init__(self) -> None:
        self._serving: asyncio.Task[None] | None = None
        self._ready: asyncio.Future[Any]

    async def __call__(self, scope: dict[str, Any], receive: Receive, send: Send) -> None:
        visit = visits.current.get() or visits.begin()
        visit.route = "/mcp"
        try:
            caller = await _admit(identity.headers_of(scope))
            visit.caller = f"{caller.type}:{caller.name}"
            manager = await self._manager()
        except Exception as error:
            await send_response(_refusal(explain(error)), send)
        else:
            await manager.handle_request(scope | {CALLER: caller}, receive, send)

    async def _manager(self) -> Any:
        if self._serving is None or self._serving.done():
            self._ready = asyncio.get_running_loop().create_future()
            self._serving = asyncio.create_task(_serve(self._ready))
        # Other requests wait for it too, so one that is cancelled must not cancel it.
        return await asyncio.shield(self._ready)


async def _serve(ready: asyncio.Future[Any]) -> None:
    """daphne sends no lifespan events, so the SDK's task group lives in a task of its own."""
    try:
        manager = await asyncio.to_thread(_new_manager)
        async with manager.run():
            ready.set_result(manager)
            await asyncio.Event().wait()
    except Exception as error:
        if ready.done():
            raise
        ready.set_exception(error)


def _new_manager() -> Any:
    from apps.gateway.mcp import server

    return server.manager()


async def _admit(headers: dict[str, str]) -> access.Caller:
    # The SDK's own check knows neither `*` nor `.example.com`, which ALLOWED_HOSTS may hold.
    if not identity.is_our_host(headers):
        message = "The hub does not answer to this host name. Add it to WISHUB_ALLOWED_HOSTS."
        raise Invalid(message, code="unknown_host")
    if "origin" in headers and not identity.from_our_page(headers):
        raise Forbidden("Pages of other sites may not call this server.")
    # The SDK refuses a long body too, but does not name the limit.
    if int(headers.get("content-length", 0)) > limits.BODY_BYTES:
        raise limits.body_too_large()
    caller = await pool.run(lambda: access.authenticate(identity.key_in(headers)))
    limits.requests.count(caller.key_id)
    caller.require(access.Role.VIEWER, access.AGENT)
    return caller


def _refusal(error: HubError) -> HttpResponse:
    """As JSON-RPC, of which a client shows the message."""
    response = error_response(error)
    told = {"code": _SERVER_ERROR, "message": error.message, "data": error.as_dict()}
    response.content = payloads.dumps({"jsonrpc": "2.0", "id": None, "error": told})
    return response
