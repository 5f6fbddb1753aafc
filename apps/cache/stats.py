"""Hits and misses. A process counts in memory, and adds its counts to the sums in Redis."""

import threading
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime

from django.conf import settings

from apps.cache import stores
from apps.cache.errors import StoreError
from apps.cache.models import Level
from apps.cache.stores import remote
from apps.cache.stores.copies import now

_lock = threading.Lock()
_counts: Counter[str] = Counter()
_STARTED = int(now())


@dataclass(frozen=True)
class Figures:
    level: str
    store: str
    default_ttl: int
    hits: int | None
    misses: int | None

    @property
    def hit_rate(self) -> float | None:
        if self.hits is None or self.misses is None or not self.hits + self.misses:
            return None
        return self.hits / (self.hits + self.misses)


@dataclass(frozen=True)
class Report:
    available: bool
    since: datetime | None
    levels: list[Figures]


def count(level: str, *, hit: bool) -> None:
    with _lock:
        _counts[f"{level} {'hits' if hit else 'misses'}"] += 1


def share() -> None:
    if _counts:
        _sums()


def report() -> Report:
    sums, figures = _sums(), []
    for level in Level.values:
        hits, misses = (sums.get(f"{level} {n}", 0) if sums else None for n in ("hits", "misses"))
        kind, ttl = stores.current().at[level].kind, settings.WISHUB_CACHE_SECONDS[level]
        figures.append(Figures(level, kind, ttl, hits, misses))
    return Report(bool(sums), datetime.fromtimestamp(sums["since"], UTC) if sums else None, figures)


def _sums() -> dict[str, int] | None:
    link = stores.current().link
    with _lock:
        own = dict(_counts)
        if link is None:
            return own | {"since": _STARTED}
        _counts.clear()
    try:
        return remote.add_counts(link, own, int(now()))
    except StoreError:
        with _lock:
            _counts.update(own)
        return None
