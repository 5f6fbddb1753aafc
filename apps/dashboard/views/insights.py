from collections.abc import Sequence

from django.http import HttpRequest, HttpResponseBase
from django.urls import path, reverse
from django.utils.translation import gettext as _

from apps.agents import selectors as agents
from apps.core.access import Caller
from apps.core.serializers import field_names, parse
from apps.dashboard import charts
from apps.dashboard.pages import filled, page, render
from apps.insights import selectors
from apps.insights.figures import Day, ToolCounts
from apps.insights.serializers import InsightsQuery

_MINUTE, _HOUR = 60, 3600


@page()
def insights(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    query = parse(InsightsQuery, filled(request.GET, *field_names(InsightsQuery)))
    report = selectors.report(caller, **query)
    labels = [charts.day_label(day.date) for day in report.daily]
    rates = [day.counts.prompts_per_100 for day in report.daily]
    rate, before = report.counts.prompts_per_100, report.previous.prompts_per_100
    return render(
        request,
        caller,
        "insights/insights.html",
        report=report,
        periods=selectors.PERIODS,
        agent_ids=agents.agents(caller).order_by("pk").values_list("pk", flat=True),
        rate=charts.figure(rate),
        rate_before=None if before is None else charts.figure(before),
        actions=charts.figure(report.counts.actions),
        prompts=charts.figure(report.counts.prompts),
        decisions=charts.figure(report.waits.decisions),
        median=_duration(report.waits.median_seconds),
        p90=_duration(report.waits.p90_seconds),
        rate_chart=charts.lines(_("Prompts per 100 actions"), labels, {_("Prompts"): rates}),
        wait_chart=_wait_chart(labels, report.daily),
        tool_chart=charts.bars(_("Tools that ask most"), map(_bar, report.tools)),
    )


def _unit_for(seconds: float) -> int:
    return next((unit for unit in (_HOUR, _MINUTE) if seconds >= 2 * unit), 1)


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return charts.figure(None)
    unit = _unit_for(seconds)
    text = {1: _("%(number)s s"), _MINUTE: _("%(number)s min"), _HOUR: _("%(number)s h")}[unit]
    return text % {"number": charts.figure(round(seconds / unit, 1))}


def _wait_chart(labels: Sequence[str], days: Sequence[Day]) -> charts.LineChart:
    unit = _unit_for(max(day.waits.p90_seconds or 0 for day in days))
    title = {
        1: _("Time to decision, in seconds"),
        _MINUTE: _("Time to decision, in minutes"),
        _HOUR: _("Time to decision, in hours"),
    }[unit]

    def scaled(seconds: float | None) -> float | None:
        return None if seconds is None else seconds / unit

    series = {
        _("Median"): [scaled(day.waits.median_seconds) for day in days],
        _("90th percentile"): [scaled(day.waits.p90_seconds) for day in days],
    }
    return charts.lines(title, labels, series)


def _bar(tool: ToolCounts) -> charts.Bar:
    note = _("%(agent)s · calls: %(calls)s · approved unedited: %(approved)s") % {
        "agent": tool.agent_id,
        "calls": charts.figure(tool.actions),
        "approved": charts.figure(tool.approved_unedited),
    }
    return charts.Bar(tool.tool, tool.prompts, note, reverse("agent", args=[tool.agent_id]))


urlpatterns = [path("insights", insights, name="insights")]
