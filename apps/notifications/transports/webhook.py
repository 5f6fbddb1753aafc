import base64
import logging
import secrets
from datetime import UTC, datetime
from urllib.parse import urlsplit

import httpx
from django.conf import settings
from django.utils.translation import gettext as _
from standardwebhooks import Webhook

from apps.core import payloads
from apps.core.errors import Invalid
from apps.notifications import destinations
from apps.notifications.messages import Message
from apps.notifications.models import Cause
from apps.notifications.transports import TIMEOUT_SECONDS, NotSent

_TRY_LATER = {408, 425, 429}
_PORTS = {"http": 80, "https": 443}

# At INFO, httpx logs every URL.
logging.getLogger("httpx").setLevel(logging.WARNING)


def new_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


def check(url: str) -> None:
    try:
        parsed = httpx.URL(url)
        # httpx lets a broken host or port pass, and urlsplit raises on both.
        is_valid = parsed.scheme in ("http", "https") and parsed.host and urlsplit(url).port != 0
    except (httpx.InvalidURL, ValueError):
        is_valid = False
    if not is_valid or " " in url:
        raise Invalid(_("A webhook needs a URL that starts with https:// or http://."))
    destinations.check(parsed.raw_host.decode(), parsed.port or _PORTS[parsed.scheme])


def send(message: Message) -> None:
    target = message.delivery.channel.unseal()
    body, now = payloads.dumps(message.as_event()), datetime.now(UTC)
    message_id = f"msg_{message.delivery.pk.hex}"
    headers = {
        "content-type": "application/json",
        "user-agent": f"WisHub/{settings.WISHUB_VERSION}",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(target["secret"]).sign(message_id, now, body),
    }
    with destinations.guarded(target["url"]):
        status = _post(target["url"], body, headers)
    if status >= 500 or status in _TRY_LATER:
        raise NotSent(Cause.NOT_TAKEN, status)
    if status >= 300:
        raise NotSent(Cause.REDIRECTED if status < 400 else Cause.REFUSED, status, for_good=True)


def _post(url: str, body: str, headers: dict[str, str]) -> int:
    try:
        # Streamed, so that the reply's body, however long, is never read.
        with httpx.stream(
            "POST",
            url,
            content=body,
            headers=headers,
            timeout=TIMEOUT_SECONDS,
            follow_redirects=False,
        ) as reply:
            return reply.status_code
    except httpx.HTTPError as error:
        raise NotSent(Cause.UNREACHABLE, type(error).__name__) from None
