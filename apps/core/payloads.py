"""JSON from outside: reading it within the limits, and making it safe to store and show."""

import json
import math
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from django.utils.translation import gettext as _

from apps.core import limits
from apps.core.errors import Invalid

# PostgreSQL stores no NUL, and UTF-8 has no lone surrogates.
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_COMPACT = json.JSONEncoder(separators=(",", ":"))
_CANONICAL = json.JSONEncoder(separators=(",", ":"), sort_keys=True)
_DEEP_FOLDERS = re.compile(r"^(?:/[^/\n]+){2,}(?=(?:/[^/\n]+){2}$)")


def loads(source: str | bytes) -> Any:
    try:
        text = source.decode(json.detect_encoding(source)) if isinstance(source, bytes) else source
        value = json.loads(text, parse_constant=_finite, parse_float=_finite)
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        message = _("That is not valid JSON: %(cause)s") % {"cause": error}
        raise Invalid(message, code="invalid_json") from None
    level = [value] if isinstance(value, dict | list) else []
    for _depth in range(limits.NESTING):
        if not level:
            break
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
    if level:
        raise _too_deep()
    return value


def dumps(value: Any) -> str:
    """Compact ASCII, which any column stores unchanged."""
    return _COMPACT.encode(value)


def canonical(value: Any) -> str:
    """The same text for the same value, whatever the order of its keys."""
    return _CANONICAL.encode(value)


def strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        for key, item in value.items():
            yield key
            yield from strings(item)
    elif isinstance(value, list):
        for item in value:
            yield from strings(item)


def is_storable(value: Any) -> bool:
    return not any(_UNSTORABLE.search(text) for text in strings(value))


def storable(value: Any) -> Any:
    """A copy with U+FFFD in place of each character that cannot be stored or shown."""
    if isinstance(value, str):
        return _UNSTORABLE.sub("\ufffd", value)
    if isinstance(value, dict):
        return {storable(key): storable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [storable(item) for item in value]
    return value


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def gist(value: Any, length: int = 200) -> str:
    """The start of a value, on one line. Of a deep path, the end says the most."""

    def parts(item: Any) -> Iterator[str]:
        if isinstance(item, dict | list) and item:
            for index, key in enumerate(item):
                yield ", " if index else ""
                if isinstance(item, dict):
                    yield f"{key[:length]}: "
                yield from parts(item[key] if isinstance(item, dict) else key)
        elif isinstance(item, str):
            yield _DEEP_FOLDERS.sub("…", item[: 2 * length])
        else:
            yield json.dumps(item)

    text = "".join(islice(parts(value), length)) if value not in (None, {}) else ""
    return shorten(" ".join(text.split()), length)


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:40]} is not a finite number")
    return number


def _too_deep() -> Invalid:
    message = _("JSON may be nested %(limit)d levels deep at most.") % {"limit": limits.NESTING}
    return Invalid(message, code="too_deep", details={"limit": limits.NESTING})
