"""Credits: bounties, balances, quality tiers and exchange rates."""

import uuid
from datetime import UTC, datetime, time, timedelta
from functools import wraps
from typing import Any

from django.db.models import F
from django.http import HttpRequest, HttpResponseBase
from django.urls import path, reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from rest_framework import serializers

from apps.agents.models import Agent
from apps.core.access import Caller, Role
from apps.core.errors import Invalid
from apps.core.serializers import Input, parse
from apps.dashboard.pages import View, done, filled, page, paged, render
from apps.economy import amounts, export, holders, quality, selectors, switch, tiers
from apps.economy import serializers as shapes
from apps.economy.services import bounties, rates, suggestions, transfers

_SUGGESTED = 10


class _LastDay(Input):
    last_day = serializers.DateField()


def _unless_off(view: View) -> View:
    @wraps(view)
    def guarded(request: HttpRequest, caller: Caller, **ids: Any) -> HttpResponseBase:
        return view(request, caller, **ids) if switch.is_on() else _show(request, caller, "off")

    return guarded


def _show(request: HttpRequest, caller: Caller, name: str, **context: Any) -> HttpResponseBase:
    return render(request, caller, f"economy/{name}.html", section="units", **context)


@page()
@_unless_off
def accounts(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    return _show(
        request,
        caller,
        "accounts",
        part="accounts",
        rows=paged(request, selectors.accounts(caller)),
        own=selectors.account(caller, holders.account_of(caller)),
        own_agents=Agent.objects.filter(owner__username=caller.name).values_list("pk", flat=True),
        # A form that is sent twice moves credits once.
        key=uuid.uuid4().hex,
        **selectors.summary(caller),
    )


@page()
@_unless_off
def statement(request: HttpRequest, caller: Caller, account: str) -> HttpResponseBase:
    found = selectors.account(caller, account)
    rows = paged(request, selectors.statement(found))
    return _show(request, caller, "statement", part="accounts", account=found, rows=rows)


@page()
def download(request: HttpRequest, caller: Caller, account: str) -> HttpResponseBase:
    return export.download(selectors.statement(selectors.account(caller, account)))


@page(Role.OPERATOR, methods="POST")
def transfer(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    given = filled(request.POST, "key", "from_account", "to_account", "amount", "reason")
    made = transfers.transfer(actor=caller, **parse(shapes.CreditTransferInput, given))
    return _moved(request, made.amount, made.source_id, made.target_id)


@page(Role.ADMIN, methods="POST")
def adjust(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    services = {"issue": transfers.issue, "withdraw": transfers.withdraw}
    if (service := services.get(request.POST.get("do", ""))) is None:
        raise Invalid("do: issue or withdraw.")
    given = filled(request.POST, "key", "account", "amount", "reason")
    made = service(actor=caller, **parse(shapes.CreditAdjustment, given))
    return _moved(request, made.amount, made.source_id, made.target_id)


def _moved(request: HttpRequest, amount: int, source: str, target: str) -> HttpResponseBase:
    facts = {"amount": amounts.text(amount), "source": source, "target": target}
    said = _("Moved %(amount)s from %(source)s to %(target)s.") % facts
    return done(request, reverse("credits"), said)


@page(Role.ADMIN, methods="POST")
def check(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    return _show(request, caller, "_check", check=selectors.check(caller))


@page()
@_unless_off
def bounty_list(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    # Those that wait for somebody come first.
    rows = bounties.listed(caller).order_by(F("closed_at").desc(nulls_first=True), "-created_at")
    return _show(
        request,
        caller,
        "bounties",
        part="bounties",
        rows=paged(request, rows),
        own=selectors.account(caller, holders.account_of(caller)),
        suggestions=suggestions.listed(caller)[:_SUGGESTED] if caller.has(Role.OPERATOR) else [],
        suggestion=request.GET.get("suggestion", "")[:200],
        new_id=bounties.new_id(),
        last_day=timezone.now() + timedelta(days=bounties.USUAL_DAYS),
    )


@page(Role.OPERATOR, methods="POST")
def post_bounty(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    given = filled(request.POST, "bounty_id", "title", "description", "reward", "suggestion")
    day = parse(_LastDay, filled(request.POST, "last_day"))["last_day"]
    deadline = datetime.combine(day, time(23, 59, 59), UTC)
    posted = bounties.post(actor=caller, deadline=deadline, **parse(shapes.BountyInput, given))
    return done(request, reverse("bounty", args=[posted.pk]))


@page()
@_unless_off
def bounty(request: HttpRequest, caller: Caller, bounty_id: str) -> HttpResponseBase:
    found = bounties.named(caller, bounty_id)
    may_decide = bounties.may_decide(caller, found)
    is_claimant = caller.has(Role.OPERATOR) and bounties.is_claimed_by(caller, found)
    return _show(
        request,
        caller,
        "bounty",
        part="bounties",
        bounty=found,
        may_decide=may_decide,
        is_claimant=is_claimant,
        may_accept=may_decide and (caller.name == found.poster or not is_claimant),
    )


@page(Role.OPERATOR, methods="POST")
def act(request: HttpRequest, caller: Caller, bounty_id: str) -> HttpResponseBase:
    given = filled(request.POST, "wisunit_id", "claim_id", "comment")
    match request.POST.get("do"):
        case "claim":
            bounties.claim(actor=caller, bounty_id=bounty_id, **parse(shapes.BountyClaim, given))
        case "accept":
            given = parse(shapes.BountyAcceptance, given)
            bounties.accept(actor=caller, bounty_id=bounty_id, **given)
        case "reject":
            given = parse(shapes.BountyRejection, given)
            bounties.reject(actor=caller, bounty_id=bounty_id, **given)
        case "cancel":
            bounties.cancel(actor=caller, bounty_id=bounty_id)
        case _other:
            raise Invalid("do: claim, accept, reject or cancel.")
    return done(request, reverse("bounty", args=[bounty_id]))


@page(Role.OPERATOR, methods="POST")
def dismiss(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    given = parse(shapes.BountySuggestionInput, filled(request.POST, "query"))
    suggestions.dismiss(actor=caller, **given)
    return done(request, reverse("bounties"))


@page()
@_unless_off
def tier_list(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    rows = paged(request, quality.agents(caller).filter(is_active=True))
    return _show(
        request,
        caller,
        "tiers",
        part="tiers",
        rows=rows,
        reports=[quality.of(agent) for agent in rows],
        least_runs=tiers.LEAST_RUNS,
        least=tiers.LEAST_OBSERVATIONS,
    )


@page()
@_unless_off
def rate_list(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    listed = rates.listed(caller)
    return _show(
        request,
        caller,
        "rates",
        part="rates",
        rows=paged(request, listed),
        currencies=listed.order_by("currency").values_list("currency", flat=True).distinct(),
        today=timezone.now(),
    )


@page(Role.ADMIN, methods="POST")
def set_rate(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    given = filled(request.POST, "currency", "per_credit", "effective_on")
    rates.set_rate(actor=caller, **parse(shapes.ExchangeRateInput, given))
    return done(request, reverse("rates"))


@page(Role.ADMIN, methods="POST")
def remove_rate(request: HttpRequest, caller: Caller, rate_id: int) -> HttpResponseBase:
    rates.remove(actor=caller, rate_id=rate_id)
    return done(request, reverse("rates"))


@page(methods="POST")
def convert(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    given = filled(request.POST, "from_currency", "to_currency", "amount", "on")
    result = rates.convert(caller, **parse(shapes.ConversionQuery, given))
    return _show(request, caller, "_converted", **result)


urlpatterns = [
    path("credits", accounts, name="credits"),
    path("credits/transfer", transfer, name="credits-transfer"),
    path("credits/adjust", adjust, name="credits-adjust"),
    path("credits/check", check, name="credits-check"),
    path("credits/accounts/<str:account>", statement, name="credit-account"),
    path("credits/accounts/<str:account>/export", download, name="credit-export"),
    path("credits/tiers", tier_list, name="tiers"),
    path("credits/rates", rate_list, name="rates"),
    path("credits/rates/set", set_rate, name="rate-set"),
    path("credits/rates/convert", convert, name="rate-convert"),
    path("credits/rates/<int:rate_id>/remove", remove_rate, name="rate-remove"),
    path("credits/bounty", post_bounty, name="bounty-post"),
    path("credits/suggestions/dismiss", dismiss, name="bounty-dismiss"),
    path("bounties", bounty_list, name="bounties"),
    path("bounties/<str:bounty_id>", bounty, name="bounty"),
    path("bounties/<str:bounty_id>/act", act, name="bounty-act"),
]
