"""An agent's trust as its page shows it."""

from typing import Any

from django.utils.translation import gettext_lazy as _

from apps.agents.models import Agent
from apps.dashboard import charts
from apps.retention.history import READINGS_KEPT
from apps.trust import scoring, selectors

FACTORS = {
    "success_rate": _("Success rate"),
    "quality_score": _("Quality"),
    "consistency": _("Consistency"),
    "user_feedback": _("Ratings"),
    "expert_validation": _("Approved unedited"),
}

_GAPS = {
    "runs": _("%(needs)d finished runs in 30 days; it has %(has)d."),
    "score": _("A score of %(needs).2f; it has %(has).2f. Ratings raise it fastest."),
    "quality": _("A quality of %(needs).2f; it has %(has).2f."),
    "success_rate": _("A success rate of %(needs).2f; it has %(has).2f."),
    "coverage": _("Test coverage of %(needs)d percent; it has %(has)d."),
}


def describe(agent: Agent, wanted: str) -> dict[str, Any]:
    """The standing whose id is `wanted`, or else the one that worked last."""
    standings = list(agent.standings.select_related("owner")[:20])
    shown = next((s for s in standings if str(s.pk) == wanted), next(iter(standings), None))
    shown = shown or selectors.standing_of(agent.pk, agent.owner_id, "general")
    summary = selectors.summary(shown)
    readings = list(shown.readings.all()[:READINGS_KEPT])[::-1] if shown.pk else []
    series = {str(_("Score")): [reading.score or None for reading in readings]} | {
        str(label): [reading.factors[name] for reading in readings]
        for name, label in FACTORS.items()
    }
    moments = [reading.created_at.strftime("%m-%d %H:%M") for reading in readings]
    return summary | {
        "standing": shown,
        "standings": standings,
        "lacks": [_GAPS[gap.what] % vars(gap) for gap in summary["lacks"]],
        "runs_until_offer": max(0, shown.no_offer_before - shown.finished_runs),
        "chart": readings and charts.lines(str(_("Trust over time")), moments, series, top=1),
    }


def factor_rows(factors: dict[str, float | None]) -> list[dict[str, Any]]:
    return [
        {"name": label, "value": factors[name], "weight": scoring.WEIGHTS[name]}
        for name, label in FACTORS.items()
    ]
