"""What holds each cache level in this deployment."""

import threading
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from django.conf import settings
from django_redis import get_redis_connection  # type: ignore[import-untyped]

from apps.cache.models import Level
from apps.cache.stores.copies import Store
from apps.cache.stores.disk import Disk
from apps.cache.stores.memory import Memory
from apps.cache.stores.remote import Link, Remote


@dataclass(frozen=True)
class Stores:
    at: dict[str, Store]
    link: Link | None = None

    def require_shared(self) -> None:
        if self.link:
            with self.link.use() as client:
                client.ping()


def embedded(folder: Path) -> Stores:
    second = Memory(settings.WISHUB_CACHE_L2_BYTES)
    return Stores({Level.L1: _first(), Level.L2: second, Level.L3: Disk(folder)})


def production(link: Link) -> Stores:
    shared = {level: Remote(link, level) for level in (Level.L2.value, Level.L3.value)}
    return Stores({Level.L1: _first(), **shared}, link)


def current() -> Stores:
    with _starting:
        return _configured()


_starting = threading.Lock()


@cache
def _configured() -> Stores:
    if settings.WISHUB_REDIS_URL:
        return production(Link(get_redis_connection(), f"{settings.WISHUB_NAMESPACE}:wiscache"))
    return embedded(settings.WISHUB_DATA_DIR / "cache")


def _first() -> Memory:
    return Memory(settings.WISHUB_CACHE_L1_BYTES)
