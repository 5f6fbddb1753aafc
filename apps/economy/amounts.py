"""Amounts are whole millionths of a credit, since SQLite has no exact decimals."""

import re
from decimal import Decimal

PLACES = 6
ONE = 1_000_000
# All the credits in circulation, and so any one amount. It keeps sums far inside 64 bits.
MOST = 10**9 * ONE


def decimal(given: object, places: int) -> Decimal:
    """A plain decimal as text, or a JSON number. Raises ValueError, and never rounds."""
    written = f"{Decimal(repr(given)):f}" if isinstance(given, float) else given
    if not isinstance(written, str | int):
        raise ValueError(given)
    written = str(written).strip()
    if not re.fullmatch(rf"[0-9]{{1,10}}(\.[0-9]{{1,{places}}}0{{0,30}})?", written):
        raise ValueError(given)
    if not 0 < (number := Decimal(written)) <= MOST // ONE:
        raise ValueError(given)
    return number


def parse(given: object) -> int:
    return int(decimal(given, PLACES) * ONE)


def plain(number: Decimal) -> str:
    """Without an exponent or trailing zeros."""
    written = f"{number:f}"
    return written.rstrip("0").rstrip(".") if "." in written else written


def text(amount: int) -> str:
    return plain(Decimal(amount).scaleb(-PLACES))
