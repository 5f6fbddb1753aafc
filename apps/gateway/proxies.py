"""Where a request came from, and whether by TLS, when a proxy stands in between."""

import logging
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings

logger = logging.getLogger(__name__)


def resolve(scope: dict[str, Any]) -> None:
    """Put the real `client` and `scheme` in an ASGI scope."""
    # daphne takes this from any client's header, and Django would cut it off the path: a proxy's
    # rules and the redirect to https would then judge another page than the one that is served.
    scope["root_path"] = ""
    peer = (scope.get("client") or [""])[0]
    hops, scheme = _listed(scope, b"x-forwarded-for"), ""
    trusted = tuple(settings.WISHUB_TRUSTED_PROXIES)
    if trusted and _is_among(peer, trusted):
        # Each proxy appends whom it heard from. Left of the first stranger, anything may stand.
        for hop in reversed(hops):
            if (address := _address(hop)) is None:
                break
            scope["client"] = [str(address), 0]
            if not _is_among(hop, trusted):
                break
        scheme = "".join(_listed(scope, b"x-forwarded-proto")[-1:]).lower()
    elif hops:
        _warn(peer)
    if scope["type"] == "http" and (scheme == "https" or (not scheme and _is_public_tls(scope))):
        scope["scheme"] = "https"


def _is_public_tls(scope: dict[str, Any]) -> bool:
    """The hub's https address is reached by TLS. Doubting that would redirect it to itself."""
    if not settings.WISHUB_PUBLIC_URL.startswith("https:"):
        return False
    public = urlsplit(settings.WISHUB_PUBLIC_URL.lower())
    host = "".join(_listed(scope, b"host")).lower()
    return host.removesuffix(":443") in (public.netloc, public.hostname)


def _listed(scope: dict[str, Any], header: bytes) -> list[str]:
    lines = [value.decode("latin1") for name, value in scope["headers"] if name == header]
    return [item.strip() for line in lines for item in line.split(",")]


def _address(text: str) -> IPv4Address | IPv6Address | None:
    # Some balancers add the port.
    if text.startswith("["):
        text = text[1:].partition("]")[0]
    elif text.count(":") == 1:
        text = text.partition(":")[0]
    try:
        address = ip_address(text.partition("%")[0])
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


@lru_cache(1024)
def _is_among(text: str, networks: tuple[str, ...]) -> bool:
    address = _address(text)
    return address is not None and any(address in ip_network(n, strict=False) for n in networks)


_warned: set[str] = set()


def _warn(peer: str) -> None:
    if peer not in _warned and len(_warned) < 10:
        _warned.add(peer)
        message = "X-Forwarded-For from %s is ignored. WISHUB_TRUSTED_PROXIES does not list it."
        logger.warning(message, peer)
