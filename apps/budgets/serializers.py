from datetime import timedelta
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from apps.budgets import selectors
from apps.budgets.amounts import dollars
from apps.core.serializers import Input, Output


class BudgetInput(Input):
    daily_usd = serializers.DecimalField(max_digits=15, decimal_places=6, min_value=0)


class _Amount(serializers.CharField):
    def to_representation(self, value: Any) -> str:
        return str(dollars(max(value, 0)))


class BudgetDayOutput(Output):
    date = serializers.DateField()
    spent_usd = _Amount()


class BudgetOutput(Output):
    agent_id = serializers.CharField(source="budget.agent_id", allow_null=True)
    owner = serializers.CharField(source="budget.owner", allow_null=True)
    daily_usd = _Amount(source="budget.daily_micros")
    spent_usd = _Amount(source="spent")
    reserved_usd = _Amount(source="reserved")
    left_usd = _Amount(source="left")
    renews_at = serializers.SerializerMethodField()
    days = serializers.SerializerMethodField()
    set_by = serializers.CharField(source="budget.set_by")
    set_at = serializers.DateTimeField(source="budget.set_at")

    @extend_schema_field(serializers.DateTimeField())
    def get_renews_at(self, use: selectors.Use) -> str:
        tomorrow = selectors.today() + timedelta(days=1)
        return serializers.DateTimeField().to_representation(selectors.midnight(tomorrow))

    @extend_schema_field(BudgetDayOutput(many=True))
    def get_days(self, use: selectors.Use) -> Any:
        days = [{"date": day, "spent_usd": spent} for day, spent in selectors.history(use.budget)]
        return BudgetDayOutput(days, many=True).data
