from decimal import Decimal

from django.contrib import admin

from apps.budgets.amounts import dollars
from apps.budgets.models import Budget, Day
from apps.core.admin import ReadOnlyAdmin, ReadOnlyInline


class DayInline(ReadOnlyInline):
    model = Day
    ordering = ["-date"]


@admin.register(Budget)
class BudgetAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "daily_usd", "day", "spent_usd", "set_by"]
    list_select_related = ["owner"]
    search_fields = ["=agent__id", "=owner__username"]
    inlines = [DayInline]

    def daily_usd(self, budget: Budget) -> Decimal:
        return dollars(budget.daily_micros)

    def spent_usd(self, budget: Budget) -> Decimal:
        return dollars(budget.spent_micros)
