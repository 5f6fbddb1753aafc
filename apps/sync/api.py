import io
from typing import IO, Any
from uuid import UUID

from django.http import HttpResponse
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request

from apps.core import downloads
from apps.core.access import Caller, Role
from apps.core.api import View, route
from apps.core.serializers import PageQuery, page_of, present, present_page
from apps.sync import answering, bundles, identity, peers, selectors, services, settling
from apps.sync.serializers import (
    ExportInput,
    PeerChange,
    PeerInput,
    PeerOutput,
    SettledOutput,
    SettleInput,
    SidesOutput,
    SyncConflictOutput,
    SyncInput,
    SyncKeyOutput,
    SyncOutput,
    SyncQuery,
)

_BINARY = "application/octet-stream"
_BYTES = {(200, _BINARY): OpenApiTypes.BINARY}


class SyncsView(View):
    @route("sync.list", who=Role.ADMIN, query=SyncQuery, returns=page_of(SyncOutput))
    def get(self, caller: Caller, peer: str = "", **page: int) -> Any:
        """Syncs and bundles, newest first."""
        return present_page(SyncOutput, selectors.syncs(caller, peer), **page)

    @route("sync.start", who=Role.ADMIN, body=SyncInput, returns=SyncOutput, status=201)
    def post(self, caller: Caller, **given: Any) -> Any:
        """Start a sync with a peer."""
        return present(SyncOutput, services.request(actor=caller, **given))


class SyncView(View):
    @route("sync.get", who=Role.ADMIN, returns=SyncOutput)
    def get(self, caller: Caller, sync_id: UUID) -> Any:
        """One sync."""
        return present(SyncOutput, selectors.sync(caller, sync_id))


class KeyView(View):
    @route("sync.key", who=Role.ADMIN, returns=SyncKeyOutput)
    def get(self, caller: Caller) -> Any:
        """The public key that other hubs pin."""
        return present(SyncKeyOutput, identity.own())


class ReplaceKeyView(View):
    @route("sync.replace_key", who=Role.ADMIN, returns=SyncKeyOutput)
    def post(self, caller: Caller) -> Any:
        """Make a new key pair. Every peer has to pin the new public key."""
        return present(SyncKeyOutput, identity.replace(actor=caller))


class PeersView(View):
    @route("peers.list", who=Role.ADMIN, query=PageQuery, returns=page_of(PeerOutput))
    def get(self, caller: Caller, **page: int) -> Any:
        """The hubs whose keys are pinned."""
        return present_page(PeerOutput, selectors.peers(caller), **page)

    @route("peers.pin", who=Role.ADMIN, body=PeerInput, returns=PeerOutput, status=201)
    def post(self, caller: Caller, **given: Any) -> Any:
        """Pin another hub's key, and say which namespaces it shares and which way."""
        return present(PeerOutput, peers.pin(actor=caller, **given))


class PeerView(View):
    @route("peers.change", who=Role.ADMIN, body=PeerChange, returns=PeerOutput)
    def patch(self, caller: Caller, peer: str, **given: Any) -> Any:
        """Change a peer."""
        return present(PeerOutput, peers.change(actor=caller, name=peer, **given))

    @route("peers.remove", who=Role.ADMIN, returns=PeerOutput)
    def delete(self, caller: Caller, peer: str) -> Any:
        """Unpin a peer. The units that came from it stay."""
        shown = present(PeerOutput, selectors.peer(caller, peer))
        peers.remove(actor=caller, name=peer)
        return shown


class ExportView(View):
    @route("sync.export", who=Role.ADMIN, body=ExportInput, returns=_BYTES)
    def post(self, caller: Caller, peer: str, full: bool) -> Any:
        """A signed bundle of what has changed since the last one for this peer."""
        bundle = bundles.export(actor=caller, name=peer, full=full)
        response = downloads.attachment(bundle.filename, bundle.content)
        response["X-WisHub-Sync-Id"] = str(bundle.sync.pk)
        return response


class ImportView(View):
    @route("sync.import", who=Role.ADMIN, upload=True, returns=SyncOutput)
    def post(self, caller: Caller, upload: IO[bytes]) -> Any:
        """Import the bundle in the body."""
        return present(SyncOutput, bundles.import_(actor=caller, upload=upload))


class ConflictsView(View):
    @route("sync.conflicts", who=Role.ADMIN, query=PageQuery, returns=page_of(SyncConflictOutput))
    def get(self, caller: Caller, **page: int) -> Any:
        """Peers' changes that wait for a person, oldest first."""
        return present_page(SyncConflictOutput, settling.unsettled(caller), **page)


class ConflictView(View):
    @route("sync.conflict", who=Role.ADMIN, returns=SidesOutput)
    def get(self, caller: Caller, conflict_id: UUID) -> Any:
        """One conflict, with what differs between the two versions."""
        return present(SidesOutput, settling.sides(caller, conflict_id))


class SettleView(View):
    @route("sync.settle", who=Role.ADMIN, body=SettleInput, returns=SettledOutput)
    def post(self, caller: Caller, conflict_id: UUID, **given: Any) -> Any:
        """Keep this hub's version, or take the peer's."""
        return {"outcome": settling.settle(actor=caller, conflict_id=conflict_id, **given)}


class ExchangeView(View):
    authentication_classes = []

    @extend_schema(exclude=True)
    def post(self, request: Request) -> HttpResponse:
        body: Any = request.stream or io.BytesIO()
        return HttpResponse(answering.answer(body), content_type=_BINARY)


urlpatterns = [
    path("sync", SyncsView.as_view()),
    path("sync/key", KeyView.as_view()),
    path("sync/key/replace", ReplaceKeyView.as_view()),
    path("sync/peers", PeersView.as_view()),
    path("sync/peers/<str:peer>", PeerView.as_view()),
    path("sync/peers/<str:peer>/export", ExportView.as_view()),
    path("sync/import", ImportView.as_view()),
    path("sync/conflicts", ConflictsView.as_view()),
    path("sync/conflicts/<uuid:conflict_id>", ConflictView.as_view()),
    path("sync/conflicts/<uuid:conflict_id>/settle", SettleView.as_view()),
    path("sync/exchange", ExchangeView.as_view()),
    path("sync/<uuid:sync_id>", SyncView.as_view()),
]
