"""One signed request to a peer, and its signed reply."""

import io
import secrets
import time
from urllib.parse import urlsplit

import httpx
from django.conf import settings
from django.utils.translation import gettext as _

from apps.core import limits, payloads
from apps.core.errors import HubError, Invalid
from apps.notifications import destinations
from apps.notifications.models import Cause
from apps.notifications.transports import NotSent
from apps.sync import identity, wire
from apps.sync.errors import Interrupted, Malformed, Unreachable, Untrusted
from apps.sync.models import Peer

_PORTS = {"http": 80, "https": 443}
_TIMEOUT = httpx.Timeout(120, connect=10)
# A reply that trickles in must end too.
_REPLY_SECONDS = 600


def checked(url: str) -> str:
    try:
        parsed = httpx.URL(url)
        is_valid = parsed.scheme in _PORTS and parsed.host and urlsplit(url).port != 0
    except (httpx.InvalidURL, ValueError):
        is_valid = False
    if not is_valid or set(url) & set(" @?#"):
        message = _("It is written like https://hub.example.com, with no password or query.")
        raise Invalid(f"url: {message}")
    destinations.check(parsed.raw_host.decode(), parsed.port or _PORTS[parsed.scheme])
    return url.rstrip("/").removesuffix("/api/v1")


def client() -> httpx.Client:
    agent = {"user-agent": f"WisHub/{settings.WISHUB_VERSION}"}
    return httpx.Client(timeout=_TIMEOUT, headers=agent | {"accept-encoding": "identity"})


def ask(http: httpx.Client, peer: Peer, request: wire.Json) -> wire.Json:
    nonce = secrets.token_hex(16)
    about = {"kind": "request", "to": peer.public_key, "nonce": nonce, "sent_at": int(time.time())}
    status, body = _post(http, peer, identity.signed(request | about))
    if status != 200:
        raise _refusal(peer, status, body)
    try:
        envelope = wire.Envelope(io.BytesIO(body))
    except Malformed:
        raise _refusal(peer, status, b"") from None
    reply = envelope.open("reply", pinned=peer.public_key, own=identity.own().public_key)
    if reply["nonce"] != nonce:
        raise Untrusted(_("The reply was made for another request."))
    return reply


def _post(http: httpx.Client, peer: Peer, content: bytes) -> tuple[int, bytes]:
    facts = {"peer": peer.name, "url": peer.url}
    try:
        with destinations.guarded(""):
            return _read(http, f"{peer.url}/api/v1/sync/exchange", content)
    except NotSent as error:
        facts["cause"] = error.detail
        if error.cause == Cause.NOT_ALLOWED:
            message = _("%(url)s leads to %(cause)s, which webhook_hosts does not allow.")
            raise Unreachable(message % facts) from None
        if error.cause == Cause.UNREACHABLE:
            message = _("%(peer)s could not be reached at %(url)s: %(cause)s")
            raise Unreachable(message % facts) from None
        raise Interrupted(_("The connection to %(peer)s broke: %(cause)s") % facts) from None


def _read(http: httpx.Client, url: str, content: bytes) -> tuple[int, bytes]:
    body, deadline = bytearray(), time.monotonic() + _REPLY_SECONDS
    headers = {"content-type": "application/octet-stream"}
    try:
        with http.stream("POST", url, content=content, headers=headers) as reply:
            for piece in reply.iter_raw():
                body += piece
                if len(body) > limits.UPLOAD_BYTES:
                    raise limits.body_too_large(limits.UPLOAD_BYTES)
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("timed out")
            return reply.status_code, bytes(body)
    except httpx.HTTPError as error:
        never_began = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
        cause = Cause.UNREACHABLE if never_began else Cause.NOT_TAKEN
        raise NotSent(cause, _short(str(error) or type(error).__name__)) from None


def _refusal(peer: Peer, status: int, body: bytes) -> HubError:
    """It is not signed, so it is only shown."""
    try:
        error = payloads.loads(body[: limits.OUTPUT_BYTES])["error"]
        code, said = _short(error["code"] + "", 64), _short(error["message"] + "")
    except (HubError, KeyError, TypeError):
        message = _("%(url)s did not answer like a hub (HTTP %(status)d).")
        return Unreachable(message % {"url": peer.url, "status": status})
    message = _("%(peer)s refused: %(cause)s") % {"peer": peer.name, "cause": said}
    return Unreachable(message) if status == 503 else HubError(message, code=code)


def _short(text: str, length: int = 500) -> str:
    return payloads.shorten(payloads.storable(text), length)
