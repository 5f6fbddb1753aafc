"""What every request passes first: it gets its id and its real address, and is counted."""

import logging
import time
from collections.abc import Awaitable, Callable
from typing import Any

from apps.core import draining, visits
from apps.gateway import probes, proxies
from apps.gateway.http import Receive, Send, send_response
from apps.monitoring import meters

logger = logging.getLogger("wishub.requests")

Application = Callable[[dict[str, Any], Receive, Send], Awaitable[None]]

_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
# nginx's code for a client that left before the answer.
_CLIENT_LEFT = 499


def guarded(application: Application) -> Application:
    async def edge(scope: dict[str, Any], receive: Receive, send: Send) -> None:
        given = next((value for name, value in scope["headers"] if name == b"x-request-id"), b"")
        visit = visits.begin(given.decode("latin1"))
        proxies.resolve(scope)
        if scope["type"] != "http":
            return await application(scope, receive, send)
        started, is_answered = time.monotonic(), False

        async def answer(message: dict[str, Any]) -> None:
            nonlocal is_answered
            if message["type"] == "http.response.start":
                is_answered = True
                added = [(b"X-Request-ID", visit.id.encode())]
                if draining.announced.is_set():
                    added.append((b"Connection", b"close"))
                message = message | {"headers": [*message.get("headers", ()), *added]}
                _count(scope, visit, message["status"], time.monotonic() - started)
            await send(message)

        status = _CLIENT_LEFT
        try:
            if probe := probes.PROBES.get(path := scope["path"].removesuffix("/")):
                visit.route = path
                await send_response(await probe(), answer)
            else:
                await application(scope, receive, answer)
        except Exception:
            status = 500
            raise
        finally:
            if not is_answered:
                _count(scope, visit, status, time.monotonic() - started)

    return edge


def _count(scope: dict[str, Any], visit: visits.Visit, status: int, seconds: float) -> None:
    method = scope["method"] if scope["method"] in _METHODS else "other"
    meters.http_requests.labels(method, visit.route, status).inc()
    if status != _CLIENT_LEFT:
        meters.http_seconds.labels(method, visit.route).observe(seconds - visit.held)
    level = logging.DEBUG if visit.route in probes.PROBES else logging.INFO
    if logger.isEnabledFor(level):
        facts = {"method": method, "route": visit.route, "status": status}
        facts |= {"seconds": round(seconds, 4), "caller": visit.caller}
        facts |= {"client": (scope.get("client") or [""])[0]}
        logger.log(level, "Request", extra={"facts": facts})
