import os
from typing import Any

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "wishub.settings")
django.setup(set_prefix=False)

from apps.gateway import edge  # noqa: E402
from apps.gateway.http import HTTPHandler, Receive, Send  # noqa: E402
from apps.gateway.mcp.endpoint import Endpoint  # noqa: E402
from apps.gateway.socket import Socket  # noqa: E402

_http = HTTPHandler()
_mcp = Endpoint()
_socket: Any = Socket.as_asgi()


@edge.guarded
async def application(scope: dict[str, Any], receive: Receive, send: Send) -> None:
    if scope["type"] == "http" and scope["path"].rstrip("/") == "/mcp":
        await _mcp(scope, receive, send)
    elif scope["type"] == "http":
        await _http(scope, receive, send)
    elif scope["type"] == "websocket" and scope["path"].rstrip("/") == "/ws/v1":
        await _socket(scope, receive, send)
    elif scope["type"] == "websocket":
        await send({"type": "websocket.close"})
