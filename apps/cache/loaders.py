"""The hub's own keys, `PREFIX:ID`. A higher app says who may read each, and what it holds."""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from apps.cache import directory, levels, upkeep
from apps.cache.errors import StoreError
from apps.cache.stores.copies import now
from apps.core import payloads
from apps.core.access import Caller


@dataclass(frozen=True)
class Origin:
    """Something as the database has it now. Its stamp has no spaces, and is new with each write."""

    key: str
    stamp: str
    load: Callable[[], dict[str, Any]]

    def slot(self) -> levels.Slot:
        name = directory.name_of(directory.HUB, self.key)
        entry = directory.live(name)
        return levels.Slot(name, self.stamp, entry.marks if entry else {})

    def data(self) -> bytes:
        return payloads.dumps(self.load()).encode()


# Gets the reader and the id. None stands for what is missing and what is hidden alike.
Loader = Callable[[Caller, str], Origin | None]

_loaders: dict[str, Loader] = {}


def register(prefix: str, loader: Loader) -> None:
    _loaders[prefix] = loader


def owns(key: str) -> bool:
    prefix, colon, _id = key.partition(":")
    return bool(colon) and prefix in _loaders


def origin(reader: Caller, key: str) -> Origin | None:
    prefix, _colon, which = key.partition(":")
    return _loaders[prefix](reader, which)


def read(wanted: Origin) -> dict[str, Any]:
    """From the cache, or else from the database. The result is the caller's to change."""
    upkeep.start()
    slot, hit = wanted.slot(), None
    with suppress(StoreError):
        hit = levels.find(slot, levels.ALL)
    data = hit.copy.data if hit else wanted.data()
    for level in () if hit else levels.ALL:
        with suppress(StoreError):
            levels.put(slot, level, data, now() + levels.lifetime(level))
    return dict(json.loads(data))


def forget(keys: Iterable[str]) -> None:
    """Free the room of keys whose stamps have changed."""
    upkeep.start()
    levels.free([directory.name_of(directory.HUB, key) for key in keys])
