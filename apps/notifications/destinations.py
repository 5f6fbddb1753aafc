"""Keeps webhooks and chat messages to the addresses that `webhook_hosts` allows.

Apprise's services each make their own connections, and a name may resolve differently from one
moment to the next. So the check sits where they all pass: Python's audit event for a socket that
is about to connect, which has the very address that it will connect to.
"""

import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from ipaddress import ip_address
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _

from apps.core.errors import Invalid
from apps.notifications.models import Cause
from apps.notifications.transports import NotSent
from apps.sandbox.egress import covers, is_public

_WATCHED = frozenset({"socket.getaddrinfo", "socket.connect", "socket.sendto"})


def allows(entries: Sequence[str], host: str, address: str, port: int) -> bool:
    """A name opens only its public addresses, since whoever owns it can point it at the inside."""
    if not _is_address(address):
        return False
    if any(covers(entry, address, port) for entry in entries if "*" not in entry):
        return True
    return is_public(address) and any(covers(entry, host, port) for entry in entries)


def check(host: str, port: int) -> None:
    """For a channel that is being saved. A name that does not resolve yet is judged as a name."""
    entries = settings.WISHUB_WEBHOOK_HOSTS
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, ValueError):
        found = []
    addresses = sorted({str(each[4][0]) for each in found})
    if any(allows(entries, host, address, port) for address in addresses):
        return
    if private := [address for address in addresses if not is_public(address)]:
        message = _(
            "This URL leads to %(address)s, which is not a public address. To allow it, add that "
            "address to webhook_hosts under System, Settings."
        ) % {"address": private[0]}
    elif not addresses and any(covers(entry, host, port) for entry in entries):
        return
    else:
        message = _(
            "This URL's host is not allowed. Add it to webhook_hosts under System, Settings."
        )
    raise Invalid(message, code="address_not_allowed")


@dataclass
class _Sending:
    entries: Sequence[str]
    # The name that was last looked up.
    host: str = ""
    refused: str | None = None
    # One of that name's addresses was allowed, so a failure is no fault of the list.
    is_allowed: bool = False


_sending: ContextVar[_Sending | None] = ContextVar("sending", default=None)


@contextmanager
def guarded(url: str) -> Iterator[None]:
    """Refuse this thread's other connections. A failure that this caused is reported as such."""
    _watch_sockets()
    sending = _Sending(settings.WISHUB_WEBHOOK_HOSTS)
    token = _sending.set(sending)
    try:
        yield
    except NotSent:
        if sending.refused is None or sending.is_allowed:
            raise
        # A chat service's own host is worth naming, but the URL's may be part of its secret.
        is_secret = not _is_address(sending.refused) and sending.refused.lower() in url.lower()
        raise NotSent(Cause.NOT_ALLOWED, "" if is_secret else sending.refused[:100]) from None
    finally:
        _sending.reset(token)


@cache
def _watch_sockets() -> None:
    sys.addaudithook(_on_event)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _WATCHED or (sending := _sending.get()) is None:
        return
    if event == "socket.getaddrinfo":
        host = arguments[0] or ""
        sending.host = host.decode() if isinstance(host, bytes) else host
        sending.is_allowed = False
        return
    address, port = arguments[1][:2] if isinstance(arguments[1], tuple) else ("", 0)
    if allows(sending.entries, sending.host, address, port):
        sending.refused, sending.is_allowed = None, True
        return
    is_private = _is_address(address) and not is_public(address)
    sending.refused = address if is_private else sending.host or address
    raise PermissionError("webhook_hosts does not allow this address.")


def _is_address(text: str) -> bool:
    try:
        ip_address(text)
    except ValueError:
        return False
    return True
