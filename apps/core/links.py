from functools import cache
from typing import Any
from urllib.parse import quote
from uuid import UUID

from django.conf import settings
from django.urls import reverse
from django.utils.http import RFC3986_SUBDELIMS

# It passes for a UUID and for a name.
_STAND_IN = str(UUID(int=0))


def page(name: str, *args: Any) -> str:
    """The address at which a person opens a page."""
    if len(args) == 1 and name in ("run", "task", "request"):
        # Replies to agents name these, and `reverse` takes as long as the rest of such a reply.
        own = quote(str(args[0]), safe=f"{RFC3986_SUBDELIMS}~:@")
        return settings.WISHUB_BASE_URL + _pattern(name).replace(_STAND_IN, own)
    return settings.WISHUB_BASE_URL + reverse(name, args=args)


@cache
def _pattern(name: str) -> str:
    return reverse(name, args=[_STAND_IN])
