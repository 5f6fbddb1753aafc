"""What the detectors of numbers share: where a number ends, and what it is called."""

import re

# Not part of a word, a decimal fraction, or a longer number with dashes such as a UUID.
START = r"(?<![A-Za-z0-9_])(?<![0-9]\.)(?<![0-9A-Fa-f]{4}-)"
END = r"(?![A-Za-z0-9_]|[.-][0-9])"

_REACH = 40


def pattern(shape: str, first: str = "[0-9]") -> re.Pattern[str]:
    """A whole number of this shape. Testing its `first` character early saves most of the work."""
    return re.compile(f"(?={first}){START}(?:{shape}){END}")


def caption(text: str, key: str, start: int) -> str:
    """The words just before a number, in lower case, starting with its key if that is near."""
    if start > _REACH:
        return text[start - _REACH : start].lower()
    return f"{key} {text[:start]}".lower()
