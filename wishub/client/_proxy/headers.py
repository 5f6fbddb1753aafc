"""The HTTP headers in which the 2026 protocol repeats parts of a request, for gateways to read."""

import base64
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from .._records import Json
from .jsonrpc import CALL, member

SESSION = "Mcp-Session-Id"
PROTOCOL = "MCP-Protocol-Version"
NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)

_SUBJECTS = {
    CALL: "name",
    "prompts/get": "name",
    "resources/read": "uri",
    "tasks/get": "taskId",
    "tasks/update": "taskId",
    "tasks/cancel": "taskId",
}


def mirrored(message: Json, version: str, schemas: Mapping[str, Any]) -> dict[str, str]:
    """Read from the message as it is sent, so an edited call has the edited values."""
    method, params = message.get("method"), message.get("params")
    values = {PROTOCOL: version, "Mcp-Method": method}
    if method in _SUBJECTS:
        values["Mcp-Name"] = member(params, _SUBJECTS[method])
    if method == CALL:
        values.update(_marked(schemas.get(message["params"]["name"]), member(params, "arguments")))
    return {
        name: _encoded(value if isinstance(value, str) else json.dumps(value))
        for name, value in values.items()
        if isinstance(value, str | int | float)
    }


def _marked(schema: Any, arguments: Any) -> Iterator[tuple[str, Any]]:
    properties = member(schema, "properties")
    if not isinstance(properties, dict) or not isinstance(arguments, dict):
        return
    for name, value in arguments.items():
        header = member(properties, name, "x-mcp-header")
        if isinstance(header, str) and NAME.fullmatch(header):
            yield f"Mcp-Param-{header}", value
        yield from _marked(properties.get(name), value)


def _encoded(text: str) -> str:
    looks_encoded = text.startswith("=?base64?") and text.endswith("?=")
    if text.isascii() and text.isprintable() and text == text.strip() and not looks_encoded:
        return text
    return f"=?base64?{base64.b64encode(text.encode(errors='replace')).decode()}?="
