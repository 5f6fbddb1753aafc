from typing import Any
from uuid import UUID

from django.urls import path

from apps.core import db
from apps.core.access import Caller, Role
from apps.core.api import View, route
from apps.core.serializers import PageQuery, page_of, present, present_page
from apps.retention import selectors, services
from apps.retention.serializers import (
    ErasureCounts,
    ErasureInput,
    ErasureOutput,
    ErasureTarget,
    RetentionOutput,
)


class RetentionView(View):
    @route("retention.get", who=Role.ADMIN, returns=RetentionOutput)
    def get(self, caller: Caller) -> Any:
        """How long payloads are kept, and how far pruning has come."""
        return present(RetentionOutput, selectors.status(caller))


class ErasuresView(View):
    @route("erasures.list", who=Role.ADMIN, query=PageQuery, returns=page_of(ErasureOutput))
    def get(self, caller: Caller, **page: int) -> Any:
        """Erasures, newest first."""
        return present_page(ErasureOutput, selectors.erasures(caller), **page)

    @route("erasures.request", who=Role.ADMIN, body=ErasureInput, returns=ErasureOutput, status=201)
    def post(self, caller: Caller, **given: str) -> Any:
        """Erase the payloads of finished work, for good."""
        return present(ErasureOutput, services.request(actor=caller, **given))


class PreviewView(View):
    @route("erasures.preview", who=Role.ADMIN, body=ErasureTarget, returns=ErasureCounts)
    def post(self, caller: Caller, **given: str) -> Any:
        """Count what an erasure would cover. Nothing changes."""
        return present(ErasureCounts, selectors.preview(caller, **given))


class ErasureView(View):
    @route("erasures.get", who=Role.ADMIN, returns=ErasureOutput)
    def get(self, caller: Caller, erasure_id: UUID) -> Any:
        """One erasure."""
        return present(ErasureOutput, db.find(selectors.erasures(caller), pk=erasure_id))


urlpatterns = [
    path("retention", RetentionView.as_view()),
    path("erasures", ErasuresView.as_view()),
    path("erasures/preview", PreviewView.as_view()),
    path("erasures/<uuid:erasure_id>", ErasureView.as_view()),
]
