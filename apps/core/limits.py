"""The fixed limits, and the rate limit per key."""

import threading
import time
from collections import Counter

from django.conf import settings

from apps.core.errors import TooLarge, TooMany

BODY_BYTES = 4 * 1024 * 1024
UPLOAD_BYTES = 64 * 1024 * 1024
NESTING = 64
OUTPUT_BYTES = 256 * 1024
PAGE_SIZE = 20
MAX_PAGE_SIZE = 100
WAIT_SECONDS = 60
# The largest value that an integer column holds on both databases.
MAX_INTEGER = 2**31 - 1
_UPLOADS = frozenset(
    {"/api/v1/skills/import", "/units/upload"}
    | {"/api/v1/sync/import", "/api/v1/sync/exchange", "/sync/import"}
)


def body_bytes(path: str) -> int:
    """Skills and sync bundles come as files."""
    is_upload = path.removesuffix("/") in _UPLOADS
    return UPLOAD_BYTES if is_upload else BODY_BYTES


def body_too_large(limit: int = BODY_BYTES) -> TooLarge:
    what = "A body or message" if limit == BODY_BYTES else "An upload"
    return TooLarge(f"{what} may be {limit >> 20} MiB at most.", details={"limit": limit})


class RateLimit:
    """Counts per process: a shared counter would put a Redis round trip before every call."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._second = 0
        self._counts: Counter[str] = Counter()

    def count(self, key: str) -> None:
        second, limit = int(time.monotonic()), settings.WISHUB_REQUESTS_PER_SECOND
        with self._lock:
            if second != self._second:
                self._second, self._counts = second, Counter()
            self._counts[key] += 1
            if self._counts[key] > limit:
                message = f"A key may make {limit} requests a second."
                raise TooMany(message, details={"limit": limit})


requests = RateLimit()
