"""Counting rows that pile up for ever, in a time that does not grow with them."""

from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

MOST = 1000


@dataclass(frozen=True)
class Total:
    number: int = 0
    # There are more than `number`.
    is_capped: bool = False

    def __add__(self, other: "Total") -> "Total":
        return Total(self.number + other.number, self.is_capped or other.is_capped)

    def __bool__(self) -> bool:
        return self.number > 0

    def __str__(self) -> str:
        return f"{self.number:,}{'+' if self.is_capped else ''}"


def reach(offset: int) -> int:
    """How many rows `count` reads at most."""
    return offset + MOST + 1


def count(rows: QuerySet[Any], *, offset: int = 0) -> Total:
    """Stops `MOST` rows after `offset`."""
    # The order stays, so that the count takes the list's index. Unordered, PostgreSQL may scan
    # the table in the hope of meeting enough rows early.
    found = rows.values("pk")[: reach(offset)].count()
    return Total(min(found, offset + MOST), is_capped=found == reach(offset))
