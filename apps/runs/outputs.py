"""Keeps what agents report within the stored size."""

import json
from typing import Any

from apps.core import limits
from apps.safety import storage

_SCANNED_BYTES = 2 * limits.OUTPUT_BYTES
_CUT = "\n[cut: the hub keeps 256 KiB]"


def shown(value: Any, known: dict[str, str]) -> Any:
    """A masked copy within the limit, for a value that only people read."""
    return clip(storage.hide(fitted(value), known))


def clip(value: Any, limit: int = limits.OUTPUT_BYTES) -> Any:
    """The value itself or, if it is over the limit, the start of its text with a mark."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    data = text.encode(errors="replace")
    if len(data) <= limit:
        return value
    return data[: limit - len(_CUT)].decode(errors="ignore") + _CUT


def fitted(value: Any) -> Any:
    """Short enough to scan, with a margin so that the final cut leaves no half of a secret."""
    if clip(value, _SCANNED_BYTES) is value:
        return value
    # Detectors read the names of an object's fields, which its text would hide from them.
    return clip(value if isinstance(value, str) else storage.hide(value), _SCANNED_BYTES)
