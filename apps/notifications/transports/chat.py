"""Chat through Apprise, which is imported on first use because its plugins are slow to load."""

import logging
import re
import threading
from typing import TYPE_CHECKING

from django.utils.translation import gettext as _

from apps.core.errors import Invalid
from apps.notifications import destinations
from apps.notifications.messages import Message, without_markup
from apps.notifications.models import Cause
from apps.notifications.transports import NotSent

if TYPE_CHECKING:
    from apprise import Apprise

# These would show the message on the hub's own machine.
_LOCAL = {"dbus", "glib", "gnome", "kde", "macosx", "qt", "syslog", "windows"}
# These connect from threads or libraries of their own, where no address could be checked.
_UNGUARDED = {"cups", "mqtt", "mqtts", "xmpp", "xmpps"}
_STATUS = re.compile(r"\berror=([1-5]\d\d)\b")
_loading = threading.Lock()

# The warnings of Apprise, and of urllib3 beneath it, quote URLs.
logging.getLogger("urllib3").setLevel(logging.ERROR)
logging.getLogger("apprise").propagate = False
logging.getLogger("apprise").addHandler(logging.NullHandler())


def check(url: str) -> None:
    if url.partition(":")[0].lower() in _LOCAL or not (notifier := _notifier(url)):
        raise Invalid(_("A chat channel needs one Apprise URL, such as slack://… or discord://…."))
    service = notifier[0]
    # In the URLs of hosted services a token stands where the host would, so sending must tell.
    if service.host and service.templates and all("{host}" in t for t in service.templates):
        destinations.check(
            service.host.strip("[]"), service.port or (443 if service.secure else 80)
        )


def send(message: Message) -> None:
    subject, body = message.as_text(without_markup)
    url = message.delivery.channel.unseal()["url"]
    with destinations.guarded(url):
        _notify(_notifier(url), subject, body)


def _notify(notifier: "Apprise", subject: str, body: str) -> None:
    result = notifier.notify(body, subject, body_format="text", interpret_escapes=False)
    if result:
        return
    # Apprise tells a status only in its log, and only for some services.
    found = _STATUS.search(" ".join(entry.message for entry in result.logs()))
    if found and found[1] in ("400", "401", "403", "404", "410"):
        raise NotSent(Cause.REFUSED, found[1], for_good=True)
    raise NotSent(Cause.NOT_TAKEN, found[1] if found else "")


def _notifier(url: str) -> "Apprise":
    """It is empty if the URL is not one that Apprise knows."""
    with _loading:
        from apprise import Apprise, AppriseAsset

        asset = AppriseAsset(app_id="WisHub", app_desc="WisHub", http_redirects=False)
        notifier = Apprise(asset=asset)
        try:
            service = Apprise.instantiate(url, asset=asset)
        except ValueError:
            service = None
        if service is not None and url.partition(":")[0].lower() not in _UNGUARDED:
            notifier.add(service)
        return notifier
