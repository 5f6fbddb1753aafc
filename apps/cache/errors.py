from collections.abc import Iterator
from contextlib import contextmanager

from django.utils.translation import gettext as _

from apps.core import payloads
from apps.core.errors import HubError, NotFound, Unavailable
from apps.core.failures import explain


class StoreError(HubError):
    """A cache level could not do what it was asked."""


class Down(StoreError, Unavailable):
    code = "cache_unavailable"


class Full(StoreError):
    code, status = "CACHE_004", 507


def missing(key: str) -> NotFound:
    message = _("The cache does not hold %(key)s.") % {"key": payloads.shorten(key, 140)}
    return NotFound(message, code="CACHE_001")


@contextmanager
def unexpected_as(code: str) -> Iterator[None]:
    """Give the hub's own failure the code that a protocol has for it."""
    try:
        yield
    except HubError:
        raise
    except Exception as error:
        explained = explain(error)
        if explained.code == HubError.code:
            explained.code = code
        raise explained from error
