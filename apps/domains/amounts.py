"""The amount that a call moves."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from decimal import Decimal
from functools import lru_cache
from typing import Any

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_WRITTEN = re.compile(
    r"(?:[A-Z]{3} ?|[A-Z]{0,2}[$€£¥] ?|[-+]){0,2}"
    r"([0-9][0-9 \u00a0\u202f',.]{0,30}?) ?(?:[A-Z]{3}|[$€£¥元])?"
)
_FRACTION = re.compile(r"[.,]([0-9]{1,2}|[0-9]{4,})$")
# `amount_currency` says something about an amount, and is none.
_ABOUT = frozenset({"currency", "type", "unit", "format", "field", "column", "id"})


class Unreadable(ValueError):
    pass


def largest(arguments: dict[str, Any], fields: Collection[str]) -> Decimal:
    """Fields of one name add up, so that a batch counts as a whole."""
    sums: dict[str, Decimal] = Counter()  # type: ignore[assignment]
    for key, value in _stated(arguments, fields, ""):
        sums[key] += _number(value, key) / (100 if "cents" in _words(key) else 1)
    return max(sums.values(), default=Decimal(0))


def _stated(value: Any, fields: Collection[str], named: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            parts = _words(key[-100:])
            is_amount = not parts.isdisjoint(fields) or (named and key in ("value", "total"))
            if inner := key if is_amount and _ABOUT.isdisjoint(parts) else "":
                yield from _stated(item, fields, inner)
            elif isinstance(item, dict | list):
                yield from _stated(item, fields, "")
    elif isinstance(value, list):
        for item in value:
            yield from _stated(item, fields, named)
    elif named and value is not None and value != "" and not isinstance(value, bool):
        yield named, value


@lru_cache(maxsize=4096)
def _words(key: str) -> frozenset[str]:
    return frozenset(
        form for word in _WORD.findall(key) for form in (word.lower(), word.lower().rstrip("s"))
    )


def _number(value: Any, key: str) -> Decimal:
    """`12.500` may be twelve and a half, and is read as the larger number that it may also be."""
    if not isinstance(value, str):
        return abs(Decimal(str(value)))
    if not (written := _WRITTEN.fullmatch(value.strip())):
        raise Unreadable(key)
    fraction = _FRACTION.search(digits := written[1])
    whole = re.sub(r"\D", "", digits[: fraction.start()] if fraction else digits)
    return Decimal(f"{whole}.{fraction[1] if fraction else 0}")
