"""Reading the client's messages strictly, and building replies.

The server never gets the client's own bytes, only what was understood here, written out again.
So no difference between two JSON parsers can carry a call past the gate.
"""

import json
import math
import unicodedata
from typing import Any

from .._records import Json

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603

MEMBERS = ("jsonrpc", "id", "method", "params", "result", "error")
CALL = "tools/call"
CANCELLED = "notifications/cancelled"
INITIALIZED = "notifications/initialized"
TOOLS_CHANGED = "notifications/tools/list_changed"

RequestId = str | int | float


class Invalid(Exception):
    """A line that is not passed on. ``reply`` is the answer it gets, if any."""

    def __init__(self, reason: str, reply: Json | list[Json] | None) -> None:
        super().__init__(reason)
        self.reply = reply


def parse(line: bytes) -> Json:
    try:
        message = json.loads(
            line.decode(), object_pairs_hook=_object, parse_float=_finite, parse_constant=_finite
        )
    except (ValueError, RecursionError) as problem:
        reason = f"Not valid JSON: {problem}"
        raise Invalid(reason, error(_salvage_id(line), PARSE_ERROR, reason)) from None
    if isinstance(message, list):
        reason = "Batches are not supported: send one message a line."
        ids = [each["id"] for each in message if isinstance(each, dict) and is_request(each)]
        raise Invalid(reason, [error(each, INVALID_REQUEST, reason) for each in ids] or None)
    if not isinstance(message, dict):
        reason = "A message must be an object."
        raise Invalid(reason, error(None, INVALID_REQUEST, reason))
    if fault := _fault(message):
        code, reason = fault
        raise Invalid(reason, error(message["id"], code, reason) if is_request(message) else None)
    return {name: message[name] for name in MEMBERS if name in message}


def dump(message: Json | list[Json]) -> bytes:
    # ASCII only, so that nothing inside a string can be taken for the end of a line.
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"


def is_id(value: Any) -> bool:
    return isinstance(value, RequestId) and not isinstance(value, bool)


def is_request(message: Json) -> bool:
    return "method" in message and is_id(message.get("id"))


def member(value: Any, *names: str) -> Any:
    """``value[a][b]…``, or None where a peer sent something else."""
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def notification(method: str, params: Json) -> Json:
    return {"jsonrpc": "2.0", "method": method, "params": params}


def error(request_id: RequestId | None, code: int, message: str) -> Json:
    return {"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": message}}


def _fault(message: Json) -> tuple[int, str] | None:
    if "method" not in message:
        if "result" in message or "error" in message:
            return None
        return INVALID_REQUEST, "A message needs a method, a result or an error."
    method = message["method"]
    if not isinstance(method, str) or not method.isprintable():
        return INVALID_REQUEST, "The method must be plain text."
    if _fold(method) != CALL:
        return None
    if method != CALL or not is_request(message):
        return INVALID_REQUEST, f"A tool call must be a {CALL} request with an id."
    params = message.get("params")
    if not isinstance(member(params, "name"), str):
        return INVALID_PARAMS, "A tool call needs a name."
    if not isinstance(member(params, "arguments"), dict | None):
        return INVALID_PARAMS, "The arguments must be an object."
    # Go's JSON decoder, for one, would read "Name" as "name".
    if any(key != _fold(key) and _fold(key) in ("name", "arguments") for key in params or ()):
        return INVALID_PARAMS, 'Write "name" and "arguments" in lower case, once each.'
    return None


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().strip()


def _object(pairs: list[tuple[str, Any]]) -> Json:
    members = dict(pairs)
    if len(members) != len(pairs):
        raise ValueError("an object has the same key twice")
    return members


def _finite(text: str) -> float:
    number = float(text)
    if not math.isfinite(number):
        raise ValueError(f"{text[:20]} is not a finite number")
    return number


def _salvage_id(line: bytes) -> RequestId | None:
    """The id of a request that only a lenient parser accepts, so that its sender need not hang."""
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        return None
    if isinstance(message, dict) and is_request(message) and isinstance(message["id"], str | int):
        return message["id"]
    return None
