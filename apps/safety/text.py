"""String helpers that the detectors share."""

import re
from collections.abc import Iterable

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")


def lower(text: str) -> str:
    """Lower case with every offset kept: U+0130 alone would become two characters."""
    return text.replace("\u0130", "i").lower()


def mentions(text: str, words: Iterable[str]) -> bool:
    """A prefilter: substring search is many times faster than a regex alternation."""
    for word in words:  # noqa: SIM110 - a generator would double the cost on short text
        if word in text:
            return True
    return False


def printable(text: str) -> str:
    """Replace what a database refuses or a page would render misleadingly."""
    return _UNPRINTABLE.sub("\ufffd", text)
