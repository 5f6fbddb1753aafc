from typing import Any

from django.utils.translation import gettext_lazy as _
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from apps.core.serializers import Choice, Input, Output, PageQuery
from apps.economy import amounts
from apps.economy.models import Status

_ACCOUNT = "A person's name, `person:NAME` or `agent:ID`."


@extend_schema_field({"type": "string", "format": "decimal", "example": "12.5"})
class _Amount(serializers.Field[int, Any, str, Any]):
    default_error_messages = {
        "invalid": _("Give a number like 12.5: above 0, up to a billion, with at most 6 decimals.")
    }

    def to_internal_value(self, data: Any) -> int:
        try:
            return amounts.parse(data)
        except ValueError:
            self.fail("invalid")

    def to_representation(self, value: int) -> str:
        return amounts.text(int(value))


class _PerCredit(serializers.CharField):
    default_error_messages = {
        "invalid": _("Give a number like 0.1: above 0, up to a billion, with at most 12 decimals.")
    }

    def to_internal_value(self, data: Any) -> str:
        try:
            return amounts.plain(amounts.decimal(data, 12))
        except ValueError:
            self.fail("invalid")


class _Currency(serializers.CharField):
    def to_internal_value(self, data: Any) -> str:
        return super().to_internal_value(data).upper()


class _Movement(Input):
    key = serializers.CharField(max_length=200, help_text="A repeat under it moves nothing.")
    amount = _Amount()
    reason = serializers.CharField(max_length=500, default="", allow_blank=True)


class CreditAdjustment(_Movement):
    account = serializers.CharField(max_length=160, help_text=_ACCOUNT)


class CreditTransferInput(_Movement):
    from_account = serializers.CharField(
        source="source", max_length=160, required=False, help_text="Yours, if absent."
    )
    to_account = serializers.CharField(source="target", max_length=160, help_text=_ACCOUNT)


class CreditTransferOutput(Output):
    transfer_id = serializers.UUIDField(source="pk")
    kind = serializers.CharField()
    from_account = serializers.CharField(source="source_id")
    to_account = serializers.CharField(source="target_id")
    amount = _Amount()
    reason = serializers.CharField()
    created_by = serializers.CharField()
    created_at = serializers.DateTimeField()


class CreditSummary(Output):
    in_circulation = _Amount(help_text="With what is in escrow.")
    in_escrow = _Amount()


class CreditAccountOutput(Output):
    account = serializers.CharField(source="name")
    balance = _Amount()


class StatementPeriod(Input):
    since = serializers.DateTimeField(required=False)
    until = serializers.DateTimeField(required=False, help_text="Up to, and not including.")


class StatementQuery(StatementPeriod, PageQuery):
    pass


class StatementLine(Output):
    created_at = serializers.DateTimeField(source="transfer.created_at")
    kind = serializers.CharField(source="transfer.kind")
    amount = _Amount(help_text="Below zero for what left the account.")
    balance = _Amount(help_text="Afterwards.")
    counterparty = serializers.CharField()
    reference = serializers.CharField(source="transfer.reference", help_text="A unit or a bounty.")
    reason = serializers.CharField(source="transfer.reason")
    created_by = serializers.CharField(source="transfer.created_by")
    transfer_id = serializers.UUIDField()


class CreditCheckOutput(Output):
    ok = serializers.BooleanField()
    total = _Amount(help_text="Of all balances, the hub's included.")
    problems = serializers.ListField(child=serializers.CharField())


class QualityOutput(Output):
    agent_id = serializers.CharField(source="agent.pk")
    tier = serializers.CharField(source="quality.tier", help_text="S, A, B, C, D or `unrated`.")
    multiplier = serializers.CharField(source="quality.multiplier")
    score = serializers.FloatField(source="quality.score", allow_null=True)
    parts = serializers.DictField(
        source="quality.parts",
        child=serializers.FloatField(allow_null=True),
        help_text="`success`, `response_time` and `stars`, 0-100. Null for too little evidence.",
    )
    runs = serializers.IntegerField(source="record.runs")
    timed_runs = serializers.IntegerField(source="record.timed_runs")
    ratings = serializers.IntegerField(source="record.ratings")
    median_seconds = serializers.FloatField(source="record.median_seconds", allow_null=True)
    target_seconds = serializers.IntegerField()


class BountyInput(Input):
    bounty_id = serializers.RegexField(
        r"^[A-Za-z0-9][A-Za-z0-9_.-]*\Z",
        max_length=100,
        required=False,
        help_text="Give one, and the request is safe to repeat.",
    )
    title = serializers.CharField(max_length=200)
    description = serializers.CharField(max_length=4000)
    reward = _Amount()
    deadline = serializers.DateTimeField(required=False, help_text="In 30 days, if absent.")
    suggestion = serializers.CharField(
        max_length=200, required=False, help_text="A suggested query that this one answers."
    )


class BountyQuery(PageQuery):
    status = Choice(Status.values, required=False)


class BountyClaim(Input):
    wisunit_id = serializers.CharField(max_length=200, help_text="An id, or `namespace:name`.")


class BountyAcceptance(Input):
    claim_id = serializers.UUIDField()


class BountyRejection(BountyAcceptance):
    comment = serializers.CharField(max_length=1000)


class BountyOutput(Output):
    bounty_id = serializers.CharField(source="pk")
    title = serializers.CharField()
    description = serializers.CharField()
    reward = _Amount()
    poster = serializers.CharField()
    status = serializers.CharField(help_text=f"One of: {', '.join(Status.values)}.")
    deadline = serializers.DateTimeField()
    expires_at = serializers.DateTimeField(source="due_at", allow_null=True)
    claim_id = serializers.UUIDField(allow_null=True)
    claimant = serializers.CharField(help_text="The account that the claim would pay, or paid.")
    wisunit_id = serializers.CharField(source="version.unit_id", allow_null=True)
    version = serializers.CharField(source="version.number", allow_null=True)
    comment = serializers.CharField(help_text="Why the last claim was dropped.")
    created_at = serializers.DateTimeField()
    closed_at = serializers.DateTimeField(allow_null=True)


class BountySuggestionOutput(Output):
    query = serializers.CharField()
    searchers = serializers.IntegerField()
    last_at = serializers.DateTimeField()


class BountySuggestionInput(Input):
    query = serializers.CharField(max_length=200)


class BountyDismissal(Output):
    dismissed = serializers.BooleanField()


class ExchangeRateInput(Input):
    currency = _Currency(help_text="Three letters, such as USD.")
    per_credit = _PerCredit(help_text="What one credit counts as.")
    effective_on = serializers.DateField(required=False, help_text="Today in UTC, if absent.")

    def validate_currency(self, code: str) -> str:
        if not (len(code) == 3 and code.isascii() and code.isalpha()):
            raise serializers.ValidationError(_("Give three letters, such as USD."))
        return code


class ExchangeRateOutput(Output):
    rate_id = serializers.IntegerField(source="pk")
    currency = serializers.CharField()
    per_credit = serializers.CharField()
    effective_on = serializers.DateField()
    set_by = serializers.CharField()
    set_at = serializers.DateTimeField()


class ConversionQuery(Input):
    from_currency = _Currency(max_length=16, help_text="A currency, or CREDIT.")
    to_currency = _Currency(max_length=16)
    amount = _Amount(default=amounts.ONE)
    on = serializers.DateField(required=False, help_text="Today in UTC, if absent.")


class ConversionOutput(Output):
    from_currency = serializers.CharField()
    to_currency = serializers.CharField()
    amount = _Amount()
    converted = serializers.CharField()
    rate = serializers.CharField()
    on = serializers.DateField()
    rates = ExchangeRateOutput(many=True, help_text="Those that were used.")
