from typing import Any

from django.urls import path

from apps.core.access import AGENT, Caller, Role
from apps.core.api import View, route
from apps.core.serializers import page_of, present, present_page
from apps.monitoring import agent_metrics, status
from apps.monitoring import serializers as shapes

_READERS = (Role.VIEWER, AGENT)


class SystemView(View):
    @route("system.get", who=Role.ADMIN, returns=shapes.SystemOutput)
    def get(self, caller: Caller) -> Any:
        """Servers, workers, queues and sweep lag."""
        return present(shapes.SystemOutput, status.for_admin(caller))


class MetricsView(View):
    @route(
        "metrics.report",
        who=AGENT,
        body=shapes.MetricInput,
        returns=shapes.MetricSeriesOutput,
        status=201,
    )
    def post(self, caller: Caller, **given: Any) -> Any:
        """Report one value. A counter's is added to its total."""
        return present(shapes.MetricSeriesOutput, agent_metrics.report(actor=caller, **given))

    @route(
        "metrics.query",
        who=_READERS,
        query=shapes.MetricSamplesQuery,
        returns=page_of(shapes.MetricSampleOutput),
    )
    def get(self, caller: Caller, limit: int, offset: int, **which: Any) -> Any:
        """The values that an agent has reported, newest first."""
        rows = agent_metrics.samples(caller, **which)
        return present_page(shapes.MetricSampleOutput, rows, limit=limit, offset=offset)

    @route(
        "metrics.delete",
        who=(Role.OPERATOR, AGENT),
        query=shapes.MetricNameQuery,
        returns=shapes.MetricDeletedOutput,
    )
    def delete(self, caller: Caller, **which: str) -> Any:
        """Delete a metric with all its series."""
        return {"deleted_series": agent_metrics.forget(actor=caller, **which)}


class SeriesView(View):
    @route(
        "metrics.series",
        who=_READERS,
        query=shapes.MetricSeriesQuery,
        returns=page_of(shapes.MetricSeriesOutput),
    )
    def get(self, caller: Caller, limit: int, offset: int, **which: Any) -> Any:
        """An agent's metrics: the figures of each name with each set of labels."""
        rows = agent_metrics.series_of(caller, **which)
        return present_page(shapes.MetricSeriesOutput, rows, limit=limit, offset=offset)


urlpatterns = [
    path("system", SystemView.as_view()),
    path("agents/<str:agent_id>/metrics", MetricsView.as_view()),
    path("agents/<str:agent_id>/metrics/series", SeriesView.as_view()),
]
