"""Turning Python values into JSON that the hub accepts."""

import dataclasses
import json
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ._errors import HubError

# Leaves room for the socket's envelope within the hub's 4 MiB.
MAX_BODY_BYTES = 4 * 1024 * 1024 - 1024
# More than the hub keeps, so that it is the hub that marks the output as cut.
MAX_OUTPUT_BYTES = 512 * 1024
MAX_DEPTH = 64
MAX_OUTPUT_DEPTH = 48
MAX_TEXT = 4000

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def encode(value: Any) -> str:
    """Exact JSON for a request. Nothing is repaired, because consent covers exact arguments."""
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        size = len(text.encode())
    except (TypeError, ValueError, RecursionError) as error:
        raise HubError(f"The request cannot be sent as JSON: {error}", code="invalid") from error
    if size > MAX_BODY_BYTES:
        raise HubError("The request is larger than the hub's limit of 4 MiB.", code="too_large")
    # The hub cannot read the id of such a message, so its refusal would never be matched.
    if text.count("[") + text.count("{") > MAX_DEPTH and _is_too_deep(value):
        raise HubError("The request is nested deeper than the hub's limit of 64.", code="invalid")
    return text


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list | tuple)
        ]
    return bool(level)


def exact(value: Any, what: str) -> Any:
    """A copy as plain JSON, for what another program will read: unlike a report, never cut."""
    try:
        return json.loads(json.dumps(value, allow_nan=False, default=_by_pydantic))
    except (TypeError, ValueError, RecursionError) as error:
        raise HubError(f"{what} cannot be sent as JSON: {error}", code="invalid") from error


def _by_pydantic(value: Any) -> Any:
    from pydantic_core import to_jsonable_python

    return to_jsonable_python(value)


def check_keywords(method: str, given: Mapping[str, object], known: type) -> None:
    if unknown := given.keys() - known.__annotations__.keys():
        raise TypeError(f"{method}() got an unexpected keyword argument {min(unknown)!r}")


def canonical(value: Any) -> str:
    """Text that is equal for equal JSON. Unlike ``==`` it tells 1 from true."""
    return json.dumps(value, sort_keys=True)


def clean_text(text: str, limit: int = MAX_TEXT) -> str:
    text = text if len(text) <= limit else f"{text[: limit - 1]}…"
    return _UNSTORABLE.sub("\ufffd", text)


def describe(error: BaseException) -> str:
    name = type(error).__name__
    return f"{name}: {error}" if str(error) else name


def reportable(output: Any) -> Any:
    """The closest thing to ``output`` that the hub can store. Never raises, never consumes."""
    try:
        plain = _Flattener().visit(output, MAX_OUTPUT_DEPTH)
        text = plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)
    except Exception:
        return f"<{type(output).__name__}>"
    data = text.encode()
    if len(data) <= MAX_OUTPUT_BYTES:
        return plain
    return data[:MAX_OUTPUT_BYTES].decode(errors="ignore")


class _Flattener:
    def __init__(self) -> None:
        # A lower bound on the size so far, which ends the walk of a huge value early.
        self.size = 0
        self.parents: set[int] = set()

    def visit(self, value: Any, depth: int) -> Any:
        self.size += 1
        if isinstance(value, bytes | bytearray):
            value = value[: MAX_OUTPUT_BYTES + 1].decode(errors="replace")
        if isinstance(value, str):
            self.size += len(value)
            return clean_text(value, MAX_OUTPUT_BYTES + 1)
        if isinstance(value, float):
            return value if math.isfinite(value) else str(value)
        if value is None or isinstance(value, int):
            return value
        if depth == 0 or id(value) in self.parents:
            return "…"
        self.parents.add(id(value))
        try:
            return self._visit_object(value, depth - 1)
        finally:
            self.parents.discard(id(value))

    def _visit_object(self, value: Any, depth: int) -> Any:
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            value = {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
        if isinstance(value, Mapping):
            return {
                clean_text(str(key)): self.visit(item, depth)
                for key, item in value.items()
                if self.size <= MAX_OUTPUT_BYTES
            }
        if isinstance(value, list | tuple | set | frozenset):
            return [self.visit(item, depth) for item in value if self.size <= MAX_OUTPUT_BYTES]
        if isinstance(value, Iterator):
            # Reading a generator or a file here would leave nothing for the caller.
            return clean_text(repr(value))

        from pydantic_core import to_jsonable_python

        return self.visit(to_jsonable_python(value, fallback=repr), depth)
