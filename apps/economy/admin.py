from django.contrib import admin

from apps.core.admin import ReadOnlyAdmin, ReadOnlyInline
from apps.economy import amounts
from apps.economy.models import Account, Bounty, Entry, Rate, Transfer


@admin.register(Account)
class AccountAdmin(ReadOnlyAdmin):
    list_display = ["name", "credits"]
    search_fields = ["name"]
    ordering = ["name"]

    def credits(self, account: Account) -> str:
        return amounts.text(account.balance)


class EntryInline(ReadOnlyInline):
    model = Entry


@admin.register(Transfer)
class TransferAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "kind", "reference", "created_by", "created_at"]
    list_filter = ["kind"]
    search_fields = ["=reference", "=created_by"]
    exclude = ["key"]
    inlines = [EntryInline]


@admin.register(Bounty)
class BountyAdmin(ReadOnlyAdmin):
    list_display = ["title", "status", "poster", "claimant", "deadline"]
    list_filter = ["status"]
    search_fields = ["title", "=poster"]


@admin.register(Rate)
class RateAdmin(ReadOnlyAdmin):
    list_display = ["currency", "per_credit", "effective_on", "set_by"]
    list_filter = ["currency"]
