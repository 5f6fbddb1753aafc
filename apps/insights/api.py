from typing import Any

from django.urls import path

from apps.core.access import Caller, Role
from apps.core.api import View, route
from apps.core.serializers import present
from apps.insights import selectors
from apps.insights.serializers import InsightsOutput, InsightsQuery


class InsightsView(View):
    @route("insights.get", who=Role.VIEWER, query=InsightsQuery, returns=InsightsOutput)
    def get(self, caller: Caller, **query: Any) -> Any:
        """Prompts per 100 actions, time to decision, and the tools that ask most."""
        return present(InsightsOutput, selectors.report(caller, **query))


urlpatterns = [path("insights", InsightsView.as_view())]
