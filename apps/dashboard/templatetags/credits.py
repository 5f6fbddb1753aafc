from decimal import Decimal

from django import template

from apps.economy import amounts

register = template.Library()


@register.filter
def credits(amount: int) -> str:
    return f"{Decimal(amounts.text(amount)):,f}"


@register.filter
def holder(account: str) -> str:
    """As it is typed into a form."""
    return account.removeprefix("person:")
