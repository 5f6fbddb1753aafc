from django import template
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from apps.verification import clearing
from apps.verification.clearing import Position
from apps.wisunits.models import Version

register = template.Library()

_WORDS = {
    "passed": pgettext_lazy("review", "Passed"),
    "failed": pgettext_lazy("review", "Failed"),
    "rejected": _("Rejected"),
    "cancelled": _("Cancelled"),
    "pending": _("Pending"),
    "in_progress": _("In progress"),
    "overruled": _("Overruled"),
    "overridden": _("Overridden"),
    "needed": _("Needed"),
    "skipped": _("Nothing to check"),
    "lacking": _("Lacking"),
    "not_needed": _("Not needed"),
    "schema_validation": _("Schemas"),
    "dependency_check": _("Dependencies"),
    "format_check": _("Format"),
    "security_scan": _("Security scan"),
    "examples": _("Examples"),
    "consistency": _("Consistency"),
    "performance": _("Performance"),
    "functional": _("Functional tests"),
    "security": _("Security tests"),
    "integration": _("Integration tests"),
    "not_asked": _("This review left that check out."),
    "not_run": _("Its examples could not be run."),
    "no_code": _("It has no code to run."),
    "no_examples": _("It has no examples that could be judged."),
    "no_input_schema": _("The scan found nothing, but no input schema guards its code."),
    "no_egress": _("It may not use the network."),
    "offline": _("Code by an agent or a model is checked without the network."),
    "no_requests": _("It may use the network, but no example does."),
}
_TONES = {
    "good": ("passed",),
    "active": ("pending", "in_progress"),
    "warn": ("overruled", "overridden", "needed", "lacking"),
    "bad": ("failed", "rejected"),
}


@register.filter
def review_positions(version: Version) -> list[Position]:
    """It takes no query for a version whose `reviews` were prefetched."""
    return clearing.positions(version, reviews=list(version.reviews.all()))


@register.filter
def review_word(name: str) -> str:
    return str(_WORDS.get(name, name))


@register.filter
def review_tone(name: str) -> str:
    return next((tone for tone, names in _TONES.items() if name in names), "plain")
