"""Peers, syncs and conflicts. Only admins read them, since they name units of any namespace."""

from collections.abc import Sequence
from uuid import UUID

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from apps.core import payloads
from apps.core.access import Caller, Role
from apps.sync import wire
from apps.sync.errors import Interrupted, Missing, Untrusted
from apps.sync.models import Conflict, Peer, Sync
from apps.wisunits import registry


def peers(reader: Caller) -> QuerySet[Peer]:
    reader.require(Role.ADMIN)
    return Peer.objects.all()


def peer(reader: Caller, name: str) -> Peer:
    if found := peers(reader).filter(name=name).first():
        return found
    raise Missing(_("No peer is called %(name)s.") % {"name": payloads.shorten(name, 80)})


def signer(envelope: wire.Envelope) -> Peer:
    if found := Peer.objects.filter(public_key=envelope.signer).first():
        return found
    message = _("The key %(key)s is not pinned. An admin can pin it under Units, Sync.")
    raise Untrusted(message % {"key": envelope.signer}, code="key_not_pinned")


def still_pinned(seen: Peer) -> Peer:
    """Takes the registry's lock, so that nothing comes in once an admin has said no."""
    registry.lock()
    same = Peer.objects.filter(pk=seen.pk, public_key=seen.public_key, mode=seen.mode)
    if (now := same.first()) is None or now.namespaces != seen.namespaces:
        raise Interrupted(_("The peer was changed or removed during the sync. Sync again."))
    return now


def left_out(of: Peer, shared: Sequence[str]) -> list[str]:
    return sorted(set(of.namespaces) ^ set(shared))


def syncs(reader: Caller, peer: str = "") -> QuerySet[Sync]:
    reader.require(Role.ADMIN)
    found = Sync.objects.select_related("peer")
    return found.filter(peer__name=peer) if peer else found


def sync(reader: Caller, sync_id: UUID) -> Sync:
    if found := syncs(reader).filter(pk=sync_id).first():
        return found
    raise Missing(_("There is no such sync."))


def conflicts(reader: Caller) -> QuerySet[Conflict]:
    reader.require(Role.ADMIN)
    return Conflict.objects.select_related("peer", "entry").defer("change")


def conflict(reader: Caller, conflict_id: UUID) -> Conflict:
    if found := conflicts(reader).filter(pk=conflict_id).first():
        return found
    raise Missing(_("That conflict has been settled, or a later change has replaced it."))
