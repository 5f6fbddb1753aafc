from django import template

from apps.economy import amounts

register = template.Library()

register.filter("credits", amounts.text)


@register.filter
def holder(account: str) -> str:
    """As it is typed into a form."""
    return account.removeprefix("person:")
