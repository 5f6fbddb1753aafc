"""Redis, through django-redis's connection. Its cache API would pickle, and hide an outage."""

import logging
import math
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django.utils.translation import gettext as _
from redis.exceptions import OutOfMemoryError, RedisError

from apps.cache.errors import Down, Full
from apps.cache.stores.copies import Copy, now, unpacked

logger = logging.getLogger(__name__)


class Link:
    """After one failure it refuses at once, until `probe` gets through again."""

    def __init__(self, client: Any, prefix: str) -> None:
        self._client, self.prefix, self._is_up = client, prefix, True

    @contextmanager
    def use(self) -> Iterator[Any]:
        if not self._is_up:
            raise _down()
        try:
            yield self._client
        except OutOfMemoryError:
            raise Full(_("Redis has no memory left.")) from None
        except RedisError as error:
            self._lose(error)
            raise _down() from None

    def probe(self) -> None:
        try:
            self._client.ping()
        except RedisError as error:
            self._lose(error)
        else:
            self._is_up = True

    def _lose(self, error: RedisError) -> None:
        if self._is_up:
            logger.warning("Redis is unavailable, so cache levels L2 and L3 are too: %r", error)
        self._is_up = False


class Remote:
    kind = "redis"

    def __init__(self, link: Link, level: str) -> None:
        self._link, self._prefix = link, f"{link.prefix}:{level}:"

    def get(self, name: str) -> Copy | None:
        with self._link.use() as client:
            return unpacked(client.get(self._prefix + name) or b"")

    def put(self, name: str, copy: Copy) -> None:
        milliseconds = max(1, math.ceil(1000 * (copy.expires - now())))
        with self._link.use() as client:
            client.set(self._prefix + name, copy.packed(), px=milliseconds)

    def delete(self, names: Collection[str]) -> None:
        with self._link.use() as client:
            client.unlink(*(self._prefix + name for name in names))


def add_counts(link: Link, counts: Mapping[str, int], since: int) -> dict[str, int]:
    """Add a process's counts to those of all, and return the sums."""
    name = f"{link.prefix}:counts"
    with link.use() as client, client.pipeline() as commands:
        for field, count in counts.items():
            commands.hincrby(name, field, count)
        sums = commands.hsetnx(name, "since", since).hgetall(name).execute()[-1]
    return {field.decode(): int(count) for field, count in sums.items()}


def _down() -> Down:
    return Down(_("Redis is unavailable, and with it the cache levels L2 and L3."))
