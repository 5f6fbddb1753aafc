"""The side of the hub that calls. A sync is a row with a lease, so another process can go on."""

import logging
from collections.abc import Mapping
from datetime import datetime, timedelta
from uuid import UUID

import httpx
from django.db import InterfaceError, OperationalError
from django.db.models import F, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.audit import services as audit
from apps.core import db, draining, threads
from apps.core.access import SYSTEM, Caller
from apps.core.errors import Conflict, HubError
from apps.sync import history, receiving, selectors, sending, transport, wire
from apps.sync.errors import Interrupted, Malformed, Missing, Unreachable
from apps.sync.models import OPEN, Mode, Peer, Status, Sync
from apps.wisunits import registry

logger = logging.getLogger(__name__)

_LEASE_SECONDS = 30


@db.atomic()
def start(*, actor: Caller, name: str, mode: str = "", full: bool = False) -> Sync:
    """A worker carries it out. Asking again for one that is under way returns it."""
    registry.lock()
    peer = selectors.peer(actor, name)
    mode = mode or peer.mode
    if mode != Mode.PULL:
        sending.require_allowed(peer)
    if mode != Mode.PUSH:
        receiving.require_allowed(peer)
    if under_way := peer.syncs.filter(status__in=OPEN).first():
        if (under_way.mode, under_way.is_full) == (mode, full):
            return under_way
        message = _("Another sync with %(peer)s is under way.") % {"peer": name}
        raise Conflict(message, code="sync_under_way", details={"sync_id": str(under_way.pk)})
    sync = peer.syncs.create(mode=mode, is_full=full, requested_by=actor.name)
    if not peer.url:
        message = _("%(peer)s has no address. Give it one, or use a bundle.") % {"peer": name}
        return history.finish(sync, actor, Unreachable(message))
    facts = {"sync_id": str(sync.pk), "mode": mode}
    audit.record("sync.requested", actor=actor, subject=("sync", name), data=facts)
    return sync


@db.atomic()
def start_scheduled(peer_id: int) -> None:
    registry.lock()
    now = timezone.now()
    if peer := Peer.objects.filter(pk=peer_id, due_at__lte=now).first():
        db.change(peer, due_at=now + timedelta(minutes=peer.every_minutes))
        if not peer.syncs.filter(status__in=OPEN).exists():
            peer.syncs.create(mode=peer.mode, requested_by=SYSTEM.name, held_until=now)


def unattended() -> QuerySet[Sync]:
    return Sync.objects.filter(status__in=OPEN, held_until__lte=timezone.now())


def carry_out(sync_id: UUID) -> None:
    with db.atomic():
        taken = {"status": Status.IN_PROGRESS, "held_until": _lease(), "tries": F("tries") + 1}
        if not unattended().filter(pk=sync_id).update(**taken):
            return
        sync = Sync.objects.select_related("peer").get(pk=sync_id)
    own, error = Sync.objects.filter(pk=sync_id, tries=sync.tries), None
    try:
        with (
            threads.beating(lambda: own.update(held_until=_lease()), every=_LEASE_SECONDS / 3),
            transport.client() as http,
        ):
            _Call(sync, own, http).run()
    except _GiveWay:
        own.update(held_until=timezone.now())
        return
    except HubError as cause:
        error = cause
    except (OperationalError, InterfaceError):
        # The lease lapses, and the sync goes on once the database is back.
        raise
    except Exception:
        logger.exception("Sync %s failed", sync_id)
        error = HubError(_("The sync failed unexpectedly. The hub's log says why."))
    with db.atomic():
        registry.lock()
        if latest := own.select_related("peer").first():
            history.finish(latest, SYSTEM, error)


def _lease() -> datetime:
    return timezone.now() + timedelta(seconds=_LEASE_SECONDS)


class _GiveWay(Exception):
    """This process is stopping, or the sync is no longer its own."""


class _Call:
    def __init__(self, sync: Sync, own: QuerySet[Sync], http: httpx.Client) -> None:
        self._sync, self._own, self._http = sync, own, http

    def run(self) -> None:
        if self._sync.mode != Mode.PUSH:
            self._pull()
        if self._sync.mode != Mode.PULL:
            self._push()

    def _pull(self) -> None:
        peer = self._peer()
        position = self._first(receiving.position(peer))
        while True:
            page = _part(transport.ask(self._http, peer, {"pull": position}), "page")
            self._compare(peer, page["spans"])
            receiving.take(peer, page, may_rewind=True, tell=self._received)
            peer = self._peer()
            earlier, position = position, receiving.position(peer)
            if _is_done(page, earlier, position):
                return

    def _push(self) -> None:
        peer = self._peer()
        position = self._first(_part(transport.ask(self._http, peer, {}), "position"))
        self._compare(peer, position["cursors"])
        while True:
            page = sending.page(
                peer, position["cursors"], wants_echoes=position["wants_echoes"], limit=sending.PAGE
            )
            reply = transport.ask(self._http, peer, {"push": page})
            self._note(sent=history.added(self._sync.sent, _part(reply, "outcomes")))
            earlier, position = position, _part(reply, "position")
            if _is_done(page, earlier, position):
                return
            peer = self._peer()

    def _first(self, position: wire.Json) -> wire.Json:
        zeros = {"cursors": dict.fromkeys(position["cursors"], 0)}
        return position | zeros if self._sync.is_full else position

    def _peer(self) -> Peer:
        latest = self._own.select_related("peer").first()
        if latest is None or draining.begun.is_set():
            raise _GiveWay
        return latest.peer

    def _compare(self, peer: Peer, theirs: Mapping[str, object]) -> None:
        if theirs.keys().isdisjoint(peer.namespaces):
            message = _("%(peer)s shares none of these namespaces with this hub: %(names)s.")
            raise Missing(message % {"peer": peer.name, "names": ", ".join(peer.namespaces)})
        left_out = sorted({*self._sync.left_out, *selectors.left_out(peer, list(theirs))})
        if left_out != self._sync.left_out:
            self._note(left_out=left_out)

    def _received(self, outcomes: Mapping[str, int]) -> None:
        self._note(received=history.added(self._sync.received, outcomes))

    @db.atomic()
    def _note(self, **facts: object) -> None:
        vars(self._sync).update(facts)
        self._own.update(**facts)


def _part(reply: wire.Json, name: str) -> wire.Json:
    if name not in reply:
        raise Malformed(_("It is signed, but malformed at %(where)s.") % {"where": name})
    return dict(reply[name])


def _is_done(page: wire.Json, earlier: wire.Json, position: wire.Json) -> bool:
    if not (page["has_more"] or position["wants_echoes"]):
        return True
    if position == earlier:
        raise Interrupted(_("The sync made no progress. Sync again."))
    return False
