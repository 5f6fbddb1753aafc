"""Reading and writing one key's copies across the cache levels."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from django.conf import settings

from apps.cache import stats, stores
from apps.cache.errors import StoreError
from apps.cache.models import Level
from apps.cache.stores.copies import Copy, now

ALL: list[str] = Level.values


@dataclass(frozen=True)
class Slot:
    """Where a key's copies are, and what the database has just said that they must carry."""

    name: str
    stamp: str
    marks: Mapping[str, str]

    def tag(self, level: str) -> str:
        return f"{self.stamp}.{self.marks.get(level, '')}"


@dataclass(frozen=True)
class Hit:
    level: str
    copy: Copy


def lifetime(level: str, ttl: int | None = None) -> int:
    return ttl or settings.WISHUB_CACHE_SECONDS[level]


def peek(slot: Slot, level: str) -> Copy | None:
    copy = stores.current().at[level].get(slot.name)
    return copy if copy and copy.tag == slot.tag(level) and copy.expires > now() else None


def find(slot: Slot, among: Sequence[str]) -> Hit | None:
    """The first copy, which is also put in the cache levels that were tried before it."""
    for index, level in enumerate(among):
        copy = peek(slot, level)
        stats.count(level, hit=copy is not None)
        if copy:
            for earlier in among[:index]:
                with suppress(StoreError):
                    backfill(slot, earlier, copy)
            return Hit(level, copy)
    return None


def backfill(slot: Slot, level: str, source: Copy) -> None:
    put(slot, level, source.data, min(source.expires, now() + lifetime(level)))


def put(slot: Slot, level: str, data: bytes, expires: float) -> None:
    stores.current().at[level].put(slot.name, Copy(slot.tag(level), expires, data))


def free(names: Collection[str], among: Sequence[str] = ALL) -> None:
    """This only saves room. A copy that stays behind no longer carries the right tag."""
    for level in among if names else ():
        with suppress(StoreError):
            stores.current().at[level].delete(names)
