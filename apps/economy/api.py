from typing import Any

from django.urls import path
from drf_spectacular.types import OpenApiTypes

from apps.core.access import AGENT, Caller, Role
from apps.core.api import View, route
from apps.core.serializers import PageQuery, page_of, present, present_page
from apps.economy import export, quality, selectors
from apps.economy import serializers as shapes
from apps.economy.serializers import BountyOutput, CreditTransferOutput, ExchangeRateOutput
from apps.economy.services import bounties, rates, suggestions, transfers

READERS = (Role.VIEWER, AGENT)
CLAIMANTS = (Role.OPERATOR, AGENT)


class SummaryView(View):
    @route("credits.summary", who=Role.VIEWER, returns=shapes.CreditSummary)
    def get(self, caller: Caller) -> Any:
        """How many credits there are."""
        return present(shapes.CreditSummary, selectors.summary(caller))


class CheckView(View):
    @route("credits.check", who=Role.ADMIN, returns=shapes.CreditCheckOutput)
    def get(self, caller: Caller) -> Any:
        """Check that the books sum to zero, and that every balance matches its entries."""
        return present(shapes.CreditCheckOutput, selectors.check(caller))


class AccountsView(View):
    @route(
        "credits.accounts",
        who=Role.VIEWER,
        query=PageQuery,
        returns=page_of(shapes.CreditAccountOutput),
    )
    def get(self, caller: Caller, **page: int) -> Any:
        """The balances of people and agents, the highest first."""
        return present_page(shapes.CreditAccountOutput, selectors.accounts(caller), **page)


class AccountView(View):
    @route("credits.balance", who=READERS, returns=shapes.CreditAccountOutput)
    def get(self, caller: Caller, account: str) -> Any:
        """One account's balance."""
        return present(shapes.CreditAccountOutput, selectors.account(caller, account))


class StatementView(View):
    @route(
        "credits.statement",
        who=READERS,
        query=shapes.StatementQuery,
        returns=page_of(shapes.StatementLine),
    )
    def get(self, caller: Caller, account: str, limit: int, offset: int, **period: Any) -> Any:
        """An account's entries, newest first."""
        entries = selectors.statement(selectors.account(caller, account), **period)
        return present_page(shapes.StatementLine, entries, limit=limit, offset=offset)


class ExportView(View):
    @route(
        "credits.export",
        who=READERS,
        query=shapes.StatementPeriod,
        returns={(200, "text/csv"): OpenApiTypes.STR},
    )
    def get(self, caller: Caller, account: str, **period: Any) -> Any:
        """An account's entries as CSV, oldest first."""
        return export.download(selectors.statement(selectors.account(caller, account), **period))


class IssueView(View):
    @route(
        "credits.issue", who=Role.ADMIN, body=shapes.CreditAdjustment, returns=CreditTransferOutput
    )
    def post(self, caller: Caller, **given: Any) -> Any:
        """Put new credits into an account."""
        return present(CreditTransferOutput, transfers.issue(actor=caller, **given))


class WithdrawView(View):
    @route(
        "credits.withdraw",
        who=Role.ADMIN,
        body=shapes.CreditAdjustment,
        returns=CreditTransferOutput,
    )
    def post(self, caller: Caller, **given: Any) -> Any:
        """Take credits out of an account, and out of circulation."""
        return present(CreditTransferOutput, transfers.withdraw(actor=caller, **given))


class TransferView(View):
    @route(
        "credits.transfer",
        who=Role.OPERATOR,
        body=shapes.CreditTransferInput,
        returns=CreditTransferOutput,
    )
    def post(self, caller: Caller, **given: Any) -> Any:
        """Give credits of your own, or of one of your agents."""
        return present(CreditTransferOutput, transfers.transfer(actor=caller, **given))


class QualityView(View):
    @route("agents.quality", who=READERS, returns=shapes.QualityOutput)
    def get(self, caller: Caller, agent_id: str) -> Any:
        """An agent's quality tier, and the evidence for it."""
        return present(shapes.QualityOutput, quality.named(caller, agent_id))


class BountiesView(View):
    @route("bounties.list", who=READERS, query=shapes.BountyQuery, returns=page_of(BountyOutput))
    def get(self, caller: Caller, status: str = "", **page: int) -> Any:
        """Bounties, newest first."""
        return present_page(BountyOutput, bounties.listed(caller, status=status), **page)

    @route(
        "bounties.post",
        who=Role.OPERATOR,
        body=shapes.BountyInput,
        returns=BountyOutput,
        status=201,
    )
    def post(self, caller: Caller, **given: Any) -> Any:
        """Ask for a unit. The reward goes from your account into escrow."""
        return present(BountyOutput, bounties.post(actor=caller, **given))


class BountyView(View):
    @route("bounties.get", who=READERS, returns=BountyOutput)
    def get(self, caller: Caller, bounty_id: str) -> Any:
        """One bounty."""
        return present(BountyOutput, bounties.named(caller, bounty_id))


class ClaimView(View):
    @route("bounties.claim", who=CLAIMANTS, body=shapes.BountyClaim, returns=BountyOutput)
    def post(self, caller: Caller, **given: Any) -> Any:
        """Claim a bounty with a published unit."""
        return present(BountyOutput, bounties.claim(actor=caller, **given))


class AcceptView(View):
    @route("bounties.accept", who=Role.OPERATOR, body=shapes.BountyAcceptance, returns=BountyOutput)
    def post(self, caller: Caller, **given: Any) -> Any:
        """Accept the claim, and pay it."""
        return present(BountyOutput, bounties.accept(actor=caller, **given))


class RejectView(View):
    @route("bounties.reject", who=CLAIMANTS, body=shapes.BountyRejection, returns=BountyOutput)
    def post(self, caller: Caller, **given: Any) -> Any:
        """Reject the claim, or take back your own."""
        return present(BountyOutput, bounties.reject(actor=caller, **given))


class CancelView(View):
    @route("bounties.cancel", who=Role.OPERATOR, returns=BountyOutput)
    def post(self, caller: Caller, bounty_id: str) -> Any:
        """End a bounty that nobody has claimed, and refund it."""
        return present(BountyOutput, bounties.cancel(actor=caller, bounty_id=bounty_id))


class SuggestionsView(View):
    @route(
        "bounties.suggestions",
        who=Role.OPERATOR,
        query=PageQuery,
        returns=page_of(shapes.BountySuggestionOutput),
    )
    def get(self, caller: Caller, **page: int) -> Any:
        """Searches that found nothing, the most wanted first."""
        return present_page(shapes.BountySuggestionOutput, suggestions.listed(caller), **page)


class DismissView(View):
    @route(
        "bounties.dismiss",
        who=Role.OPERATOR,
        body=shapes.BountySuggestionInput,
        returns=shapes.BountyDismissal,
    )
    def post(self, caller: Caller, query: str) -> Any:
        """Forget a suggestion."""
        return {"dismissed": bool(suggestions.dismiss(actor=caller, query=query))}


class RatesView(View):
    @route("rates.list", who=READERS, query=PageQuery, returns=page_of(ExchangeRateOutput))
    def get(self, caller: Caller, **page: int) -> Any:
        """Exchange rates, the latest day first."""
        return present_page(ExchangeRateOutput, rates.listed(caller), **page)

    @route("rates.set", who=Role.ADMIN, body=shapes.ExchangeRateInput, returns=ExchangeRateOutput)
    def post(self, caller: Caller, **given: Any) -> Any:
        """Say what a credit counts as in a currency, from one day on."""
        return present(ExchangeRateOutput, rates.set_rate(actor=caller, **given))


class RateView(View):
    @route("rates.remove", who=Role.ADMIN, returns=ExchangeRateOutput)
    def delete(self, caller: Caller, rate_id: int) -> Any:
        """Remove a rate. The one before it holds again."""
        return present(ExchangeRateOutput, rates.remove(actor=caller, rate_id=rate_id))


class ConvertView(View):
    @route(
        "rates.convert", who=READERS, query=shapes.ConversionQuery, returns=shapes.ConversionOutput
    )
    def get(self, caller: Caller, **given: Any) -> Any:
        """Restate an amount in another currency or in credits, at the rates of one day."""
        return present(shapes.ConversionOutput, rates.convert(caller, **given))


urlpatterns = [
    path("credits", SummaryView.as_view()),
    path("credits/check", CheckView.as_view()),
    path("credits/issue", IssueView.as_view()),
    path("credits/withdraw", WithdrawView.as_view()),
    path("credits/transfer", TransferView.as_view()),
    path("credits/accounts", AccountsView.as_view()),
    path("credits/accounts/<str:account>", AccountView.as_view()),
    path("credits/accounts/<str:account>/statement", StatementView.as_view()),
    path("credits/accounts/<str:account>/export", ExportView.as_view()),
    path("agents/<str:agent_id>/quality", QualityView.as_view()),
    path("bounties", BountiesView.as_view()),
    path("bounties/<str:bounty_id>", BountyView.as_view()),
    path("bounties/<str:bounty_id>/claim", ClaimView.as_view()),
    path("bounties/<str:bounty_id>/accept", AcceptView.as_view()),
    path("bounties/<str:bounty_id>/reject", RejectView.as_view()),
    path("bounties/<str:bounty_id>/cancel", CancelView.as_view()),
    path("bounty-suggestions", SuggestionsView.as_view()),
    path("bounty-suggestions/dismiss", DismissView.as_view()),
    path("exchange-rates", RatesView.as_view()),
    path("exchange-rates/convert", ConvertView.as_view()),
    path("exchange-rates/<int:rate_id>", RateView.as_view()),
]
