import threading
from collections.abc import Collection

from cachetools import TLRUCache
from django.utils.translation import gettext as _

from apps.cache.errors import Full
from apps.cache.stores.copies import Copy, now

# What Python needs to hold a copy, so that many small ones are bounded too.
_OVERHEAD = 600


class Memory:
    """Bounded in bytes. What was used longest ago goes first."""

    kind = "memory"

    def __init__(self, size: int) -> None:
        self._lock = threading.Lock()
        self._copies: TLRUCache[str, Copy] = TLRUCache(
            size,
            ttu=lambda _name, copy, _now: copy.expires,
            timer=now,
            getsizeof=lambda copy: len(copy.data) + _OVERHEAD,
        )

    def get(self, name: str) -> Copy | None:
        with self._lock:
            return self._copies.get(name)

    def put(self, name: str, copy: Copy) -> None:
        try:
            with self._lock:
                self._copies[name] = copy
        except ValueError:
            raise Full(_("The value is larger than the cache level.")) from None

    def delete(self, names: Collection[str]) -> None:
        with self._lock:
            for name in names:
                self._copies.pop(name, None)
