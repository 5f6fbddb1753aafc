"""The amount that a call moves."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise
from typing import Any

from apps.safety.text import mentions

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_WRITTEN = re.compile(
    r"(?:[A-Z]{3} ?|[A-Z]{0,2}[$€£¥₹] ?|[-+]){0,2}"
    r"(\.[0-9]{1,2}|[0-9][0-9 \u00a0\u202f',.]{0,30}?)"
    r" ?(?:[A-Z]{3}|usd|eur|gbp|cny|dollars|euros|[$€£¥₹元])?"
)
# A field inside text: in JSON, a form, an address or a command's flag.
_IN_TEXT = re.compile(
    r"""(?:--([\w-]{1,60}) +|(?<![\w-])([\w-]{1,60})(?:\\?["'] ?: ?|=))\\?["']?[$€£¥₹]?"""
    r"([0-9](?:[0-9.]|,(?=[0-9])){0,30}[A-Za-z]{0,3})"
)
_FRACTION = re.compile(r"[.,]([0-9]{1,2}|[0-9]{4,})$")
# `amount_currency` says something about an amount, and is none.
_ABOUT = frozenset({"currency", "type", "unit", "format", "field", "column", "id", "description"})
# Amounts only inside one, or beside a currency.
_VAGUE = frozenset({"value", "total", "sum"})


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
        is_money = bool(named) or any("currency" in _words(key[-100:]) for key in value)
        for key, item in value.items():
            is_amount = _names_amount(key, fields) or (is_money and key.lower() in _VAGUE)
            yield from _stated(item, fields, key if is_amount else "")
    elif isinstance(value, list):
        for before, item in pairwise(["", *value]):
            flag = before if isinstance(before, str) and before.startswith("--") else ""
            yield from _stated(item, fields, flag if _names_amount(flag, fields) else named)
    elif named and value is not None and value != "" and not isinstance(value, bool):
        yield named, value
    elif isinstance(value, str) and mentions(value.lower(), fields):
        for flag, key, number in _IN_TEXT.findall(value):
            if _names_amount(flag or key, fields):
                yield flag or key, number.rstrip(".")


def _names_amount(key: str, fields: Collection[str]) -> bool:
    words = _words(key[-100:])
    if not key.isascii() and any(not each.isascii() and each in key for each in fields):
        return True
    return not words.isdisjoint(fields) and _ABOUT.isdisjoint(words)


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
    return Decimal(f"0{whole}.{fraction[1] if fraction else 0}")
