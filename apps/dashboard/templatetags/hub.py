import json
import re
from datetime import datetime
from decimal import Decimal
from typing import Any
from urllib.parse import urlencode

from django import template
from django.templatetags.static import static
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from apps import safety
from apps.agents.arguments import Kind, declared
from apps.agents.models import Level, Tool
from apps.audit import erasing
from apps.core.access import Role
from apps.dashboard import arguments, cards, charts, evolving, standings, stored
from apps.policy import reasons
from apps.runs.models import Phase
from apps.scheduling import evidence

register = template.Library()

# Characters that draw nothing, or that reorder the text around them.
_INVISIBLE = re.compile(
    "[\x01-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u180e\u200b-\u200f\u2028-\u202e\u2060-\u206f"
    "\u3164\ufeff\U000e0000-\U000e01ef]"
)
_TONES = {
    "good": ("succeeded", "approved", "allow", "run", "published", "completed"),
    "active": ("running", "executing", "confirm"),
    "warn": ("pending", "paused", "taken_over", "unknown", "high", "approve", "draft"),
    "bad": ("failed", "rejected", "denied", "stopped", "urgent", "deny", "critical"),
}
_OUTCOMES = {
    "run": _("Runs alone"),
    "confirm": _("Confirmation"),
    "approve": _("Full approval"),
    "deny": _("Denied"),
}
_DOMAINS = {
    "medical": _("Medical"),
    "education": _("Education"),
    "research": _("Research"),
    "engineering": _("Engineering"),
    "legal": _("Legal"),
    "finance": _("Finance"),
    "game": _("Game"),
}
_PERMISSIONS = {
    "read": pgettext_lazy("permission", "Read"),
    "write": pgettext_lazy("permission", "Write"),
    "delete": pgettext_lazy("permission", "Delete"),
    "admin": pgettext_lazy("permission", "Administer"),
    "call": pgettext_lazy("permission", "Call"),
}
_RESOURCES = {
    "agent": _("Agent"),
    "approval": _("Request"),
    "namespace": _("Namespace"),
    "person": _("Person"),
    "run": _("Run"),
    "unit": _("Unit"),
    "operation": _("API operation"),
}

register.filter("translated", stored.translated)
register.filter("pretty", arguments.pretty)
register.filter("described", arguments.describe)
register.filter("blank_arguments", arguments.blank)
register.filter("changes_to", arguments.changes)
register.filter("factor_rows", standings.factor_rows)
register.filter("as_query", urlencode)
register.filter("file_edit", arguments.file_edit)
register.simple_tag(evolving.summary, name="feedback_of")


@register.filter
def visible(text: object) -> SafeString:
    """Escaped, with invisible characters spelled out, so that what is approved is what was seen."""
    spelled = _INVISIBLE.sub(lambda m: f'<mark class="char">U+{ord(m[0]):04X}</mark>', escape(text))
    return mark_safe(spelled)


@register.filter
def as_text(value: Any) -> str:
    return value if isinstance(value, str) else arguments.pretty(value)


@register.filter
def compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


@register.filter
def tone(status: str) -> str:
    return next((name for name, statuses in _TONES.items() if status in statuses), "plain")


@register.filter
def risk_tone(score: int) -> str:
    return "plain" if score <= 2 else "warn" if score <= 5 else "bad"


@register.filter
def kind_name(approval: Any) -> str:
    return str(wording(approval).name or approval.get_audience_display())


@register.filter
def wording(approval: Any) -> cards.Wording:
    return cards.WORDING[approval.kind]


@register.filter
def level_name(level: str) -> str:
    return str(Level(level).label)


@register.simple_tag
def outcome(name: str) -> SafeString:
    return format_html('<span class="badge {}">{}</span>', tone(name), _OUTCOMES[name])


@register.filter
def domain_name(domain: str) -> str:
    return str(_DOMAINS.get(domain, domain))


@register.filter
def permission_name(permission: str) -> str:
    return str(_PERMISSIONS[permission])


@register.filter
def resource_name(kind: str) -> str:
    return str(_RESOURCES[kind])


@register.filter
def or_erased(title: str) -> str:
    return f"[{_('Erased')}]" if title == erasing.MARK else title


@register.filter
def milliseconds(count: float) -> str:
    return str(_("%(count)s ms") % {"count": f"{count:,.0f}"})


@register.filter
def role_name(role: str) -> str:
    return str(Role(role).label)


@register.filter
def injections(definition: dict[str, Any]) -> list[str]:
    """A description is read by the model, so it is a place to plant instructions."""
    return [f.excerpt for f in safety.scan(definition) if f.category == safety.Category.injection]


@register.filter
def parsed_arguments(tool: Tool) -> list[tuple[str, str]]:
    names = declared(tool.definition) or tool.argument_kinds
    shown = {n: kind for n, kind in tool.kinds.items() if n in names and kind != Kind.TEXT}
    return [(name, str(Kind(kind).label)) for name, kind in shown.items()]


@register.filter
def text_arguments(tool: Tool) -> list[tuple[str, str]]:
    """The arguments that could have a kind, each with the one that it has."""
    kinds, untextual = tool.kinds, ("boolean", "integer", "number", "object")
    return [
        (name, kinds.get(name, ""))
        for name, schema in declared(tool.definition).items()
        if name in kinds or not (isinstance(schema, dict) and schema.get("type") in untextual)
    ]


@register.filter
def evidence_level(level: int) -> str:
    return str(evidence.LEVELS[level])


@register.filter
def evidence_problem(code: str) -> str:
    return str(evidence.PROBLEMS[code])


@register.simple_tag
def phases() -> list[tuple[str, Any]]:
    return list(Phase.choices)


@register.filter
def figure(value: float) -> str:
    return ("-" if value < 0 else "") + charts.figure(abs(value))


@register.filter
def duration(seconds: float) -> str:
    if seconds < 90:
        return str(_("%(count)d s") % {"count": round(seconds)})
    if seconds < 5400:
        return str(_("%(count)d min") % {"count": round(seconds / 60)})
    return str(_("%(count).1f h") % {"count": seconds / 3600})


@register.filter
def trigger_name(trigger: str) -> str:
    return str(reasons.TRIGGERS[trigger])


@register.filter
def explained(risk: dict[str, Any]) -> list[dict[str, Any]]:
    """A row for each dimension, and for each trigger that has reasons of its own."""
    rows = [
        {
            "name": name,
            "points": risk["dimensions"].get(subject),
            "reasons": [
                reasons.sentence(reason["code"], reason["facts"])
                for reason in risk["reasons"]
                if reason["subject"] == subject
            ],
        }
        for subject, name in (reasons.DIMENSIONS | reasons.TRIGGERS).items()
    ]
    return [row for row in rows if row["points"] is not None or row["reasons"]]


@register.filter
def when(moment: datetime | None) -> str:
    """UTC, which the page's script turns into a relative time."""
    if not moment:
        return "–"
    text = moment.strftime("%Y-%m-%d %H:%M:%S UTC")
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), text, text)


@register.filter
def dollars(amount: Decimal | float) -> str:
    """Whole cents, and smaller digits only where there are any."""
    amount = round(Decimal(str(amount)), 6)
    return f"{amount:,.2f}" if amount == round(amount, 2) else f"{amount.normalize():,f}"


@register.filter
def percent(share: float | None) -> int:
    return round((share or 0) * 100)


@register.simple_tag
def icon(name: str) -> SafeString:
    sprite = static("wishub/icons.svg")
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', sprite, name
    )


@register.simple_tag
def status(thing: Any) -> SafeString:
    label = thing.get_status_display()
    return format_html('<span class="badge dot {}">{}</span>', tone(thing.status), label)
