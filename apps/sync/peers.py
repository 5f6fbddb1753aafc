"""Pinning other hubs."""

import re
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from apps import skills
from apps.audit import services as audit
from apps.core import db
from apps.core.access import Caller, Role
from apps.core.errors import Conflict, Invalid
from apps.sync import held, identity, log, selectors, transport
from apps.sync.models import Peer
from apps.wisunits import namespaces, registry


def pin(*, actor: Caller, name: str, **terms: Any) -> Peer:
    actor.require(Role.ADMIN)
    if not name or name != skills.strict_name(name):
        message = _("A name has up to 64 lower-case letters, digits and single hyphens.")
        raise Invalid(f"name: {message}")
    terms = _checked(terms)
    with db.atomic():
        registry.lock()
        if Peer.objects.filter(name=name).exists():
            message = _("There is already a peer called %(name)s.") % {"name": name}
            raise Conflict(message, code="name_taken")
        return _save(Peer(name=name, created_by=actor.name), terms, actor, "sync.peer_pinned")


def change(*, actor: Caller, name: str, **terms: Any) -> Peer:
    if terms.get("url") == selectors.peer(actor, name).url:
        del terms["url"]
    terms = _checked(terms)
    with db.atomic():
        registry.lock()
        return _save(selectors.peer(actor, name), terms, actor, "sync.peer_changed")


@db.atomic()
def remove(*, actor: Caller, name: str) -> None:
    """The units that came from it stay. Its conflicts go, with their drafts."""
    registry.lock()
    peer = selectors.peer(actor, name)
    _drop_conflicts(peer, keeping=[])
    peer.delete()
    audit.record("sync.peer_removed", actor=actor, subject=("sync", name))


def _checked(given: dict[str, Any]) -> dict[str, Any]:
    terms = dict(given)
    if "public_key" in terms:
        terms["public_key"] = terms["public_key"].lower()
        if not re.fullmatch("[0-9a-f]{64}", terms["public_key"]):
            message = _("It is 64 hex digits. The other hub shows it under Units, Sync.")
            raise Invalid(f"public_key: {message}")
        if terms["public_key"] == identity.own().public_key:
            message = _("That is this hub's own key. If one hub is a copy, replace its key.")
            raise Invalid(f"public_key: {message}")
    if terms.get("url"):
        terms["url"] = transport.checked(terms["url"])
    if "namespaces" in terms:
        terms["namespaces"] = sorted(set(terms["namespaces"]))
    return terms


def _save(peer: Peer, terms: dict[str, Any], actor: Caller, event: str) -> Peer:
    changes = {name: value for name, value in terms.items() if getattr(peer, name) != value}
    added = set(terms.get("namespaces", ())) - set(peer.namespaces)
    for name, value in changes.items():
        setattr(peer, name, value)
    if other := Peer.objects.filter(public_key=peer.public_key).exclude(pk=peer.pk).first():
        message = _("That key is pinned already, as %(name)s.") % {"name": other.name}
        raise Conflict(message, code="key_taken")
    if peer.every_minutes and not peer.url:
        raise Invalid(f"every_minutes: {_('A schedule needs the address of the other hub.')}")
    if "every_minutes" in changes:
        peer.due_at = timezone.now() if peer.every_minutes else None
    # Another key may be another hub, with another log.
    kept = [] if "public_key" in changes else peer.namespaces
    peer.cursors = {name: at for name, at in peer.cursors.items() if name in kept}
    peer.exported = {name: at for name, at in peer.exported.items() if name in kept}
    if not peer.may_give:
        # Its conflicts go, so they have to be read again if it may ever give again.
        peer.cursors, kept = {}, []
    peer.save()
    _drop_conflicts(peer, keeping=kept)
    if changes.get("trusts_reviews"):
        held.count_reviews(peer)
    for name in added:
        namespaces.for_new_unit(actor, name)
    log.mark_all(added)
    if changes:
        audit.record(event, actor=actor, subject=("sync", peer.name), data=changes)
    return peer


def _drop_conflicts(peer: Peer, *, keeping: list[str]) -> None:
    for conflict in peer.conflicts.defer("change").exclude(entry__namespace__in=keeping):
        # Its draft may have been published, which the log has yet to learn.
        log.refresh([(conflict.entry.namespace, conflict.entry.name)])
        log.close(conflict)
