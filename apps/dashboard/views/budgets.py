from typing import Any

from django.http import HttpRequest, HttpResponseBase
from django.urls import path, reverse
from django.utils.translation import gettext as _

from apps.accounts import selectors as accounts
from apps.agents import selectors as agents
from apps.budgets import selectors, services
from apps.budgets.amounts import dollars
from apps.budgets.serializers import BudgetInput
from apps.core.access import Caller, Role
from apps.core.errors import Invalid
from apps.core.serializers import parse
from apps.dashboard import charts
from apps.dashboard.pages import done, filled, page, paged, render


@page(methods="GET POST")
def budgets(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    if request.method == "POST":
        caller.require(Role.ADMIN)
        daily = parse(BudgetInput, filled(request.POST, "daily_usd"))["daily_usd"]
        services.set_budget(actor=caller, daily_usd=daily, **_whose(request))
        return done(request, reverse("budgets"), _("Saved."))
    rows = paged(request, selectors.budgets(caller).prefetch_related("days"))
    return render(
        request,
        caller,
        "policy/budgets.html",
        rows=rows,
        budgets=[describe(use) | {"chart": _chart(use)} for use in map(selectors.use_of, rows)],
        agents=agents.agents(caller).filter(is_active=True).order_by("pk"),
        people=accounts.people(caller).filter(is_active=True) if caller.has(Role.ADMIN) else [],
    )


@page(Role.ADMIN, methods="POST")
def remove(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    services.remove_budget(actor=caller, **_whose(request))
    return done(request, reverse("budgets"), _("The budget is removed."))


def describe(use: selectors.Use) -> dict[str, Any]:
    budget = use.budget
    return {
        "budget": budget,
        "holder": f"{'agent_id' if budget.agent_id else 'person'}:{budget}",
        "daily": dollars(budget.daily_micros),
        "spent": dollars(use.spent),
        "reserved": dollars(use.reserved),
        "left": dollars(max(use.left, 0)),
        "is_overspent": use.left < 0,
        "share": 1 - max(use.left, 0) / (budget.daily_micros or 1),
    }


def _chart(use: selectors.Use) -> charts.LineChart | None:
    if len(days := selectors.history(use.budget)) < 2:
        return None
    return charts.lines(
        _("Dollars spent each day"),
        [charts.day_label(day) for day, _spent in days],
        {_("Spent"): [float(dollars(spent)) for _day, spent in days]},
    )


def _whose(request: HttpRequest) -> dict[str, str]:
    kind, _colon, name = request.POST.get("holder", "").partition(":")
    if kind not in ("agent_id", "person") or not name:
        raise Invalid(_("Choose an agent or an owner."))
    return {kind: name}


urlpatterns = [
    path("budgets", budgets, name="budgets"),
    path("budgets/remove", remove, name="budget-remove"),
]
