from collections.abc import Mapping
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponseBase
from django.urls import path, reverse
from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from apps.core import downloads
from apps.core.access import Caller, Role
from apps.core.errors import Invalid
from apps.core.serializers import parse
from apps.dashboard.pages import done, filled, lines, page, paged, render
from apps.sync import bundles, identity, peers, selectors, services, settling
from apps.sync.models import Mode, Reason
from apps.sync.serializers import PeerChange, PeerInput, SettleInput

_LATEST = 10


@page(Role.ADMIN)
def overview(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    return render(
        request,
        caller,
        "units/sync.html",
        public_key=identity.own().public_key,
        peers=[(peer, peer.syncs.first()) for peer in selectors.peers(caller)],
        rows=paged(request, settling.unsettled(caller)),
        syncs=_latest(caller),
    )


@page(Role.ADMIN, methods="GET POST")
def edit(request: HttpRequest, caller: Caller, peer: str = "") -> HttpResponseBase:
    if request.method == "POST":
        given = {"url": "", "every_minutes": 0, "trusts_reviews": False}
        given |= filled(request.POST, "name", "public_key", "mode", *given)
        given["namespaces"] = lines(request.POST.get("namespaces", "").replace(",", "\n"))
        if peer:
            peers.change(actor=caller, name=peer, **parse(PeerChange, given))
            return done(request, reverse("sync"), _("The peer is saved."))
        peers.pin(actor=caller, **parse(PeerInput, given))
        return done(request, reverse("sync"), _("Pinned. That hub has to pin this one's key too."))
    meanings = {
        Mode.PUSH: _("From this hub to that one."),
        Mode.PULL: _("From that hub to this one."),
        Mode.BOTH: _("Both ways."),
    }
    return render(
        request,
        caller,
        "units/sync_peer.html",
        peer=selectors.peer(caller, peer) if peer else None,
        modes=[(mode.value, mode.label, meaning) for mode, meaning in meanings.items()],
        syncs=_latest(caller, peer) if peer else [],
    )


@page(Role.ADMIN, methods="POST")
def manage(request: HttpRequest, caller: Caller, peer: str) -> HttpResponseBase:
    match request.POST.get("command"):
        case "sync":
            services.request(actor=caller, target_node=peer)
        case "remove":
            peers.remove(actor=caller, name=peer)
        case "export":
            bundle = bundles.export(actor=caller, name=peer, full="full" in request.POST)
            return downloads.attachment(bundle.filename, bundle.content)
        case _other:
            raise Invalid("command: Must be one of: sync, remove, export.")
    return done(request, reverse("sync"))


@page(Role.ADMIN, methods="POST")
def replace_key(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    identity.replace(actor=caller)
    return done(request, reverse("sync"), _("This hub has a new key. Have each peer pin it."))


@page(Role.ADMIN, methods="POST")
def import_bundle(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    upload = request.FILES.get("bundle")
    if upload is None or upload.file is None:
        raise Invalid(_("Choose a bundle to import."))
    bundles.import_(actor=caller, upload=upload.file)
    return done(request, reverse("sync"), _("The bundle was read. Latest syncs has the outcome."))


@page(Role.ADMIN, methods="GET POST")
def conflict(request: HttpRequest, caller: Caller, conflict_id: UUID) -> HttpResponseBase:
    if request.method == "POST":
        given = parse(SettleInput, {k: request.POST.get(k, "") for k in ("keep", "revision")})
        outcome = settling.settle(actor=caller, conflict_id=conflict_id, **given)
        in_review = _("It is published once it has passed this hub's reviews.")
        said = in_review if outcome == Reason.IN_REVIEW else _("The conflict is settled.")
        return done(request, reverse("sync"), said)
    sides = settling.sides(caller, conflict_id)
    return render(request, caller, "units/sync_conflict.html", **vars(sides))


def _latest(caller: Caller, peer: str = "") -> list[tuple[Any, ...]]:
    found = selectors.syncs(caller, peer)[:_LATEST]
    return [(sync, _counted(sync.received), _counted(sync.sent)) for sync in found]


def _counted(counts: Mapping[str, int]) -> list[tuple[str, int, str]]:
    words = {
        "applied": (pgettext("sync", "Applied"), "good"),
        "exported": (pgettext("sync", "Exported"), "good"),
        "deleted": (_("Deleted"), "plain"),
        "unchanged": (pgettext("sync", "Unchanged"), "plain"),
        "in_review": (pgettext("sync", "In review"), "warn"),
        "diverged": (str(Reason.DIVERGED.label), "warn"),
        "blocked": (str(Reason.BLOCKED.label), "bad"),
    }
    return [(label, counts[name], tone) for name, (label, tone) in words.items() if name in counts]


urlpatterns = [
    path("sync", overview, name="sync"),
    path("sync/key", replace_key, name="sync-key"),
    path("sync/import", import_bundle, name="sync-import"),
    path("sync/pin", edit, name="sync-peer-new"),
    path("sync/peers/<str:peer>", edit, name="sync-peer"),
    path("sync/peers/<str:peer>/manage", manage, name="sync-manage"),
    path("sync/conflicts/<uuid:conflict_id>", conflict, name="sync-conflict"),
]
