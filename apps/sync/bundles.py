"""A page of the log on a file, for a hub that no network reaches."""

from dataclasses import dataclass
from typing import IO

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.core import db
from apps.core.access import Caller, Role
from apps.sync import history, identity, receiving, selectors, sending, wire
from apps.sync.errors import Missing, OutOfStep
from apps.sync.models import Kind, Mode, Sync


@dataclass(frozen=True)
class Bundle:
    filename: str
    content: bytes
    sync: Sync


def export(*, actor: Caller, name: str, full: bool = False) -> Bundle:
    """What has changed since the last bundle for this peer, or with `full` all there is."""
    peer = selectors.peer(actor, name)
    cursors = {each: 0 if full else peer.exported.get(each, 0) for each in peer.namespaces}
    wants_echoes = full or peer.exports_echoes
    page = sending.page(peer, cursors, wants_echoes=wants_echoes, limit=sending.BUNDLE)
    content = identity.signed({"kind": "bundle", "to": peer.public_key, "page": page})
    sync = Sync(peer=peer, kind=Kind.EXPORT, mode=Mode.PUSH, requested_by=actor.name)
    sync.is_full, sync.has_more = full, page["has_more"]
    sync.sent = history.added({}, {"exported": len(page["changes"])})
    with db.atomic():
        db.change(
            selectors.still_pinned(peer),
            exported={each: span["upto"] for each, span in page["spans"].items()},
            exports_echoes=wants_echoes and sync.has_more,
        )
        history.finish(sync, actor)
    ending = "-more-follows" if sync.has_more else ""
    return Bundle(f"{name}-{timezone.now():%Y%m%d-%H%M%S}{ending}.wissync", content, sync)


def import_(*, actor: Caller, upload: IO[bytes]) -> Sync:
    """One that is refused changes nothing. One that is old takes nothing back."""
    actor.require(Role.ADMIN)
    envelope = wire.Envelope(upload)
    peer = selectors.signer(envelope)
    page = envelope.open("bundle", pinned=peer.public_key, own=identity.own().public_key)["page"]
    cursors, spans = receiving.position(peer)["cursors"], page["spans"]
    if not (shared := cursors.keys() & spans.keys()):
        message = _("%(peer)s shares none of these namespaces with this hub: %(names)s.")
        raise Missing(message % {"peer": peer.name, "names": ", ".join(peer.namespaces)})
    if any(spans[n]["after"] > cursors[n] for n in shared) or receiving.has_lost(peer, page):
        message = _(
            "This hub lacks changes that came before this bundle. Import the earlier bundle "
            "first, or have %(peer)s export everything."
        )
        raise OutOfStep(message % {"peer": peer.name})
    sync = Sync(peer=peer, kind=Kind.IMPORT, mode=Mode.PULL, requested_by=actor.name)
    sync.has_more, sync.left_out = page["has_more"], selectors.left_out(peer, list(spans))
    sync.received = dict(receiving.take(peer, page, may_rewind=False))
    with db.atomic():
        db.change(selectors.still_pinned(peer), heard_at=timezone.now())
        return history.finish(sync, actor)
