from typing import Any

from django.urls import path

from apps.audit import chain, export, selectors
from apps.audit.serializers import EventOutput, EventQuery, ExportQuery, VerificationOutput
from apps.core import counting
from apps.core.access import Caller, Role
from apps.core.api import View, route
from apps.core.serializers import history_of, present, present_history


class EventsView(View):
    @route("audit.list", who=Role.VIEWER, query=EventQuery, returns=history_of(EventOutput))
    def get(self, caller: Caller, limit: int, offset: int, **filters: Any) -> Any:
        """The audit log, newest first."""
        events = selectors.newest(caller, counting.reach(offset), **filters)
        return present_history(EventOutput, events, limit=limit, offset=offset)


class ExportView(View):
    @route(
        "audit.export",
        who=Role.VIEWER,
        query=ExportQuery,
        returns={(200, "application/x-ndjson"): str, (200, "text/csv"): str},
    )
    def get(self, caller: Caller, format: str, **filters: Any) -> Any:
        """Download the log as JSON Lines or CSV, oldest first."""
        return export.download(selectors.events(caller, **filters), format)


class VerifyView(View):
    @route("audit.verify", who=Role.ADMIN, returns=VerificationOutput)
    def get(self, caller: Caller) -> Any:
        """Check the whole hash chain."""
        return present(VerificationOutput, chain.verify())


urlpatterns = [
    path("audit", EventsView.as_view()),
    path("audit/export", ExportView.as_view()),
    path("audit/verify", VerifyView.as_view()),
]
