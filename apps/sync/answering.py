"""The side of the hub that is called. A pinned key's signature takes the place of an API key."""

import time
from typing import IO

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.audit import services as audit
from apps.core import db, limits
from apps.core.access import SYSTEM
from apps.sync import identity, receiving, selectors, sending, wire
from apps.sync.errors import Untrusted
from apps.sync.models import Peer

_FRESH_SECONDS = 900


def answer(body: IO[bytes]) -> bytes:
    envelope = wire.Envelope(body)
    peer = selectors.signer(envelope)
    request = envelope.open("request", pinned=peer.public_key, own=identity.own().public_key)
    limits.requests.count(f"peer/{peer.pk}")
    if abs(time.time() - request["sent_at"]) > _FRESH_SECONDS:
        message = _("The request is over 15 minutes old, or the two hubs' clocks differ by that.")
        raise Untrusted(message, code="stale_request")
    with db.atomic():
        Peer.objects.filter(pk=peer.pk).update(heard_at=timezone.now())
    reply: wire.Json = {"kind": "reply", "to": peer.public_key, "nonce": request["nonce"]}
    if pull := request.get("pull"):
        reply["page"] = sending.page(
            peer, pull["cursors"], wants_echoes=pull["wants_echoes"], limit=sending.PAGE
        )
        if count := len(reply["page"]["changes"]):
            with db.atomic():
                subject = ("sync", peer.name)
                audit.record("sync.served", actor=SYSTEM, subject=subject, data={"changes": count})
    else:
        if page := request.get("push"):
            reply["outcomes"] = receiving.take(peer, page, may_rewind=True)
            peer = selectors.signer(envelope)
        reply["position"] = receiving.position(peer)
    return identity.signed(reply)
