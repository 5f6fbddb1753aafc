"""The cache's four operations. A key is its caller's own, unless a loader has its prefix."""

import json
import uuid
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.cache import directory, levels, loaders, stats, stores, upkeep, write_back
from apps.cache.errors import StoreError, missing
from apps.cache.models import Entry, Level, Strategy
from apps.cache.stores.copies import Copy, now
from apps.core import payloads
from apps.core.access import AGENT, Caller, Role
from apps.core.errors import Forbidden

USERS = (Role.VIEWER, AGENT)


def put(
    *,
    actor: Caller,
    key: str,
    value: dict[str, Any],
    level: str,
    ttl: int | None = None,
    strategy: str | None = None,
) -> dict[str, Any]:
    _admit(actor)
    if loaders.owns(key):
        raise Forbidden(_("The hub fills that key itself, so nobody may set it."))
    if strategy == Strategy.INVALIDATE:
        return invalidate(actor=actor, key=key) | {"action": "invalidate"}
    data, owner, written = payloads.dumps(value).encode(), directory.owner_of(actor), timezone.now()
    directory.require_fit(len(data))
    entry = Entry(
        name=directory.name_of(owner, key),
        owner_id=owner,
        stamp=uuid.uuid4().hex,
        levels=_levels_for(level, strategy),
        size=len(data),
        ttl=ttl,
        refreshes=strategy == Strategy.REFRESH_AHEAD,
    )
    entry.expires_at = written + directory.lifetime(entry)
    slot, is_deferred = directory.slot_of(entry), strategy == Strategy.WRITE_BACK
    if is_deferred:
        stores.current().require_shared()
    try:
        # The copies come first, so that the earlier value stands if anything fails.
        _fill(entry, [Level.L1] if is_deferred else entry.levels, data, written.timestamp())
        replaced = directory.record(entry, data)
    except Exception:
        levels.free([slot.name])
        raise
    if is_deferred:
        write_back.hold(entry, data, written.timestamp(), replaced)
    if replaced:
        levels.free([directory.slot_of(replaced).name])
    return {"key": key, "level": level}


def get(*, actor: Caller, key: str, level: str | None = None) -> dict[str, Any]:
    _admit(actor)
    among = [level] if level else levels.ALL
    if not loaders.owns(key):
        hit = _own(actor, key, among)
    elif origin := loaders.origin(actor, key):
        hit = levels.find(origin.slot(), among)
    else:
        hit = _missed(among)
    if hit is None:
        raise missing(key)
    return {"key": key, "value": json.loads(hit.copy.data), "level": hit.level}


def invalidate(*, actor: Caller, key: str, level: str | None = None) -> dict[str, Any]:
    _admit(actor)
    if not loaders.owns(key):
        owner = directory.owner_of(actor)
        entry, void = directory.withdraw(owner, directory.name_of(owner, key), level)
        if entry:
            levels.free([directory.slot_of(entry).name], void)
    elif loaders.origin(actor, key):
        name, void = directory.name_of(directory.HUB, key), [level] if level else levels.ALL
        directory.mark(name, void)
        levels.free([name], void)
    else:
        raise missing(key)
    return {"key": key}


def prewarm(*, actor: Caller, keys: Sequence[str], level: str) -> dict[str, Any]:
    """A key with nothing to load is left out."""
    _admit(actor)
    warmed = [key for key in dict.fromkeys(keys) if _warm(actor, key, level)]
    return {"warmed_keys": warmed, "count": len(warmed)}


def figures(reader: Caller) -> dict[str, Any]:
    reader.require(Role.VIEWER)
    upkeep.start()
    return vars(stats.report()) | {"usage": directory.usage(directory.owner_of(reader))}


def _admit(actor: Caller) -> None:
    actor.require(*USERS)
    upkeep.start()


def _levels_for(level: str, strategy: str | None) -> list[str]:
    if strategy == Strategy.REFRESH_AHEAD:
        return sorted({level, Level.L2.value})
    return levels.ALL if strategy else [level]


def _fill(entry: Entry, among: Sequence[str], data: bytes, written: float) -> None:
    for level in among:
        expires = written + levels.lifetime(level, entry.ttl)
        levels.put(directory.slot_of(entry), level, data, expires)


def _entry(actor: Caller, key: str) -> Entry | None:
    return directory.live(directory.name_of(directory.owner_of(actor), key))


def _own(actor: Caller, key: str, among: Sequence[str]) -> levels.Hit | None:
    hit, tried = None, None
    # A write that lands between the two reads frees the copies that the first one named.
    for _attempt in range(3):
        entry = _entry(actor, key)
        if entry is None:
            return None if tried else _missed(among)
        if entry.stamp == tried or (hit := _read(entry, among)):
            break
        tried = entry.stamp
    return hit


def _read(entry: Entry, among: Sequence[str]) -> levels.Hit | None:
    hit = levels.find(directory.slot_of(entry), among)
    if not entry.refreshes:
        return hit
    if hit is None:
        written = [level for level in among if level in entry.levels]
        copy = _reload(entry) if written else None
        return levels.Hit(written[0], copy) if copy else None
    if entry.expires_at - timezone.now() < directory.lifetime(entry) / 2:
        with suppress(StoreError):
            _reload(entry)
    return hit


def _reload(entry: Entry) -> Copy | None:
    if (data := directory.source_of(entry)) is None:
        return None
    started = timezone.now()
    until = started + directory.lifetime(entry)
    _fill(entry, entry.levels, data, started.timestamp())
    directory.prolong(entry, until)
    return Copy(entry.stamp, until.timestamp(), data)


def _missed(among: Sequence[str]) -> levels.Hit | None:
    for level in among:
        stats.count(level, hit=False)
    return None


def _warm(actor: Caller, key: str, level: str) -> bool:
    if loaders.owns(key):
        if origin := loaders.origin(actor, key):
            levels.put(origin.slot(), level, origin.data(), now() + levels.lifetime(level))
        return origin is not None
    if (entry := _entry(actor, key)) is None:
        return False
    slot = directory.slot_of(entry)
    if levels.peek(slot, level):
        return True
    copies = (levels.peek(slot, each) for each in entry.levels)
    source = next(filter(None, copies), None) or (_reload(entry) if entry.refreshes else None)
    if source and not levels.peek(slot, level):
        levels.backfill(slot, level, source)
    return source is not None
