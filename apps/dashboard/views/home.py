from datetime import timedelta
from operator import attrgetter
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.agents import selectors as agents
from apps.approvals import eligibility
from apps.approvals import selectors as approvals
from apps.approvals.models import Status
from apps.core import counting
from apps.core.access import Caller, Role
from apps.core.errors import NotFound
from apps.dashboard import cards, demo
from apps.dashboard.pages import done, page, render
from apps.monitoring import processes
from apps.runs import selectors as runs
from apps.runs.models import OPEN, ActionStatus, RunStatus
from apps.trust.models import LevelChange, Outcome

_SHOWN = 6
_FINISHED = 10


@page()
def home(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    day_ago = timezone.now() - timedelta(days=1)
    running = runs.listed(caller, status__in=OPEN)
    unknown = runs.brief(runs.actions(caller, status=ActionStatus.UNKNOWN)).reverse()
    recent = runs.brief(runs.actions(caller, created_at__gt=day_ago)).reverse()
    failed = [recent.filter(status=status) for status in (ActionStatus.FAILED, ActionStatus.DENIED)]
    ended = runs.listed(caller, changed_at__gt=day_ago).order_by("-changed_at")
    broken = ended.filter(status=RunStatus.FAILED)
    expired = approvals.approvals(caller, status=Status.EXPIRED, deadline__gt=day_ago)
    demotions = LevelChange.objects.filter(created_at__gt=day_ago).exclude(
        cause__in=["promoted", "set"]
    )
    wrong = (unknown, *failed, broken, expired, demotions)
    over = [ended.filter(status=status) for status in (RunStatus.SUCCEEDED, RunStatus.STOPPED)]
    finished = _newest(over, "changed_at", _FINISHED)
    outcomes = Outcome.objects.defer("calls").in_bulk([run.pk for run in finished])
    return render(
        request,
        caller,
        "home/home.html",
        has_agents=agents.agents(caller).exists(),
        sweeping=processes.are_sweeping(),
        waiting=cards.grouped(approvals.most_pressing(eligibility.waiting_for(caller))[:100])[:4],
        running=running[:_SHOWN],
        running_count=running.count(),
        unknown=unknown[:_SHOWN],
        failed_actions=_newest(failed, "created_at", _SHOWN),
        failed_runs=broken[:_SHOWN],
        expired=expired[:_SHOWN],
        wrong_count=sum(map(counting.count, wrong), counting.Total()),
        demotions=demotions.select_related("standing")[:_SHOWN],
        finished=[(run, outcomes.get(run.pk)) for run in finished],
    )


@page(Role.OPERATOR, methods="POST")
def start_demo(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    if demo.current is None:
        raise NotFound(_("This hub is not a demo."))
    to = demo.current.start(request.POST.get("scene", "tidy"), caller)
    return done(request, to, _("The demo agent is starting.") if to == reverse("home") else "")


def _newest(lists: list[QuerySet[Any]], by: str, count: int) -> list[Any]:
    """An index has each status in order. One query for several would sort the whole day's rows."""
    found = [row for rows in lists for row in rows[:count]]
    return sorted(found, key=attrgetter(by), reverse=True)[:count]
