"""The database's record of each key. No transaction here waits for a cache level."""

import hashlib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Count, Sum
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.cache import levels
from apps.cache.errors import Full
from apps.cache.models import Entry, Owner, Source
from apps.core import db, rows
from apps.core.access import Caller
from apps.core.errors import TooLarge

HUB = "hub"

_NAMED = rows.Lookup(Entry, "name = %s")


@dataclass(frozen=True)
class Usage:
    keys: int
    bytes: int
    key_limit: int
    byte_limit: int


def owner_of(caller: Caller) -> str:
    return f"{caller.type}:{caller.name}"


def name_of(owner: str, key: str) -> str:
    return hashlib.sha256(f"{owner}\0{key}".encode()).hexdigest()


def live(name: str) -> Entry | None:
    entry = _NAMED.first(name)
    return entry if entry and entry.expires_at > timezone.now() else None


def slot_of(entry: Entry) -> levels.Slot:
    """Each write has a place of its own, so that a slow or refused one overwrites nothing."""
    return levels.Slot(f"{entry.name}-{entry.stamp}", entry.stamp, entry.marks)


def lifetime(entry: Entry) -> timedelta:
    return timedelta(seconds=max(levels.lifetime(level, entry.ttl) for level in entry.levels))


def usage(owner: str) -> Usage:
    own = Entry.objects.filter(owner=owner, expires_at__gt=timezone.now())
    sums = own.aggregate(keys=Count("size"), bytes=Sum("size", default=0))
    limits = settings.WISHUB_CACHE_QUOTA_KEYS, settings.WISHUB_CACHE_QUOTA_BYTES
    return Usage(sums["keys"], sums["bytes"], *limits)


def require_fit(size: int) -> None:
    if size > (limit := settings.WISHUB_CACHE_QUOTA_BYTES):
        message = _("The value is larger than the whole quota of %(limit)d bytes.")
        raise TooLarge(message % {"limit": limit}, code=Full.code, details={"limit": limit})


def record(entry: Entry, data: bytes) -> Entry | None:
    """Make this write the one that counts, and return the one that it replaces."""
    with _holding(entry.owner_id):
        if earlier := _NAMED.first(entry.name):
            Entry.objects.filter(pk=entry.name).delete()
        used = usage(entry.owner_id)
        if used.keys >= used.key_limit or used.bytes + entry.size > used.byte_limit:
            message = _("A caller may cache %(key_limit)d keys and %(byte_limit)d bytes.")
            raise Full(message % vars(used), details=vars(used))
        rows.insert(entry)
        if entry.refreshes:
            Source.objects.create(entry=entry, data=data)
    return earlier


def withdraw(owner: str, name: str, level: str | None) -> tuple[Entry | None, list[str]]:
    """Void a caller's copies. Returns the entry, and the cache levels that are now void."""
    with _holding(owner):
        if (entry := _NAMED.first(name)) is None:
            return None, []
        kept = [each for each in entry.levels if level not in (None, each)]
        if level is None or not kept:
            Entry.objects.filter(pk=name).delete()
            return entry, levels.ALL
        # A backfill goes with its source.
        backfills = [each for each in levels.ALL if each not in entry.levels]
        void = [level, *(backfills if level in entry.levels else ())]
        db.change(entry, levels=kept, marks=entry.marks | _new_marks(void))
        return entry, void


def mark(name: str, among: list[str]) -> None:
    """Void copies of one of the hub's keys. The row lasts as long as any of them could."""
    until = timezone.now() + timedelta(seconds=max(map(levels.lifetime, levels.ALL)))
    with _holding(HUB):
        earlier = live(name)
        marks = (earlier.marks if earlier else {}) | _new_marks(among)
        Entry(name=name, owner_id=HUB, marks=marks, expires_at=until).save()


def source_of(entry: Entry) -> bytes | None:
    """None if the key has been written or invalidated since `entry` was read."""
    found = Source.objects.filter(entry=entry.name, entry__stamp=entry.stamp).first()
    return bytes(found.data) if found else None


def prolong(entry: Entry, until: datetime) -> None:
    with _holding(entry.owner_id):
        alive = Entry.objects.filter(pk=entry.name, expires_at__gt=timezone.now())
        alive.filter(stamp=entry.stamp).update(expires_at=until)


def prune() -> None:
    expired = Entry.objects.filter(expires_at__lte=timezone.now())
    while owner := expired.values_list("owner", flat=True).first():
        # In small batches, since on SQLite one transaction holds up every writer.
        with _holding(owner):
            names = list(expired.filter(owner=owner).values_list("pk", flat=True)[:200])
            Entry.objects.filter(pk__in=names).delete()


def _new_marks(among: list[str]) -> dict[str, str]:
    return dict.fromkeys(among, uuid.uuid4().hex)


@contextmanager
def _holding(owner: str) -> Iterator[None]:
    with db.atomic():
        db.locked(Owner.objects.all()).get_or_create(name=owner)
        yield
