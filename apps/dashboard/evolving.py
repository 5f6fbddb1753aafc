"""What the pages about feedback and evolution show."""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from apps.approvals.models import Approval
from apps.core.access import Caller
from apps.dashboard import charts
from apps.evolution import selectors
from apps.evolution.comparison import Comparison
from apps.evolution.models import Candidate, Case, Correction, Evolution
from apps.evolution.services import candidates, cases, rollouts
from apps.evolution.sums import Sums
from apps.evolution.triggers import Limit
from apps.runs.models import Run
from apps.wisunits import comparing
from apps.wisunits.models import State, Unit, Version
from apps.wisunits.namespaces import Rights

KINDS = (candidates.KIND, rollouts.KIND)

_DAYS = 14
_VERSIONS_CHARTED = 4
_ROWS_SHOWN = 30


@dataclass(frozen=True)
class Report:
    """A candidate's diff and results."""

    candidate: Candidate
    base: Version

    @cached_property
    def changes(self) -> list[comparing.Change]:
        return comparing.compare(self.base, self.candidate.version)

    @cached_property
    def comparison(self) -> Comparison:
        return Comparison(self.candidate.rows or [])

    @cached_property
    def newer_cases(self) -> int:
        """How many came too late for a candidate that is still to be approved."""
        if self.candidate.version.state != State.CANDIDATE or self.candidate.rows is None:
            return 0
        newer = {"is_removed": False, "created_at__gt": self.candidate.created_at}
        return Case.objects.filter(unit=self.base.unit_id, **newer).count()

    @property
    def rows(self) -> list[Any]:
        """What differs or fails, the worst first. A refused candidate's author will try again."""
        rows = [*self.comparison.broken, *self.comparison.still_failing, *self.comparison.fixed]
        return [r for r in rows if not (r["is_held_out"] and self.candidate.refusal)][:_ROWS_SHOWN]


@dataclass(frozen=True)
class Offer:
    """A correction, and the test case that it would make."""

    correction: Correction

    @cached_property
    def _suggested(self) -> cases.Suggestion:
        return cases.suggestion(self.correction)

    @property
    def is_complete(self) -> bool:
        return self._suggested.is_complete

    @cached_property
    def case(self) -> dict[str, Any]:
        return dict(cases.masked(self.correction, self._suggested).shown)


def offers_in(reader: Caller, run: Run) -> list[Offer]:
    if not run.has_contested:
        return []
    return [Offer(correction) for correction in selectors.corrections(reader, action__run=run)[:5]]


def details(reader: Caller, approval: Approval) -> dict[str, Any]:
    """For the card of a candidate or of an undecided rollout. Empty if it may not be read."""
    evolution = selectors.evolutions(reader, pk=approval.subject_id).first()
    if evolution is None:
        return {}
    candidate = evolution.candidates.get(
        pk=approval.record.get("candidate_id", evolution.candidate_id)
    )
    return {
        "evolution": evolution,
        "report": Report(candidate, evolution.base),
        "records": rollout_rows(evolution) if approval.kind == rollouts.KIND else [],
        "may_write": Rights(reader).may_write(evolution.unit.namespace),
    }


def rollout_rows(evolution: Evolution) -> list[tuple[Version, Sums]]:
    assert evolution.candidate
    old, new = rollouts.records(evolution)
    return [(evolution.candidate.version, new), (evolution.base, old)]


def summary(unit: Unit) -> dict[str, Any]:
    """For the unit's own page."""
    versions = selectors.by_version(unit, _VERSIONS_CHARTED)
    is_used = any(sums != Sums() for _version, sums in versions)
    return {
        "running": selectors.under_way(unit.pk),
        "versions": versions if is_used else [],
        "charts": charts_of([version for version, _sums in versions]) if is_used else [],
    }


def charts_of(versions: list[Version]) -> list[charts.LineChart]:
    """By day, with a line for each of the latest versions."""
    today = timezone.now().replace(hour=0, minute=0, second=0, microsecond=0)
    days = [today - timedelta(days=back) for back in reversed(range(_DAYS))]
    records = {v.number: selectors.by_day(v.pk, days[0]) for v in versions[:_VERSIONS_CHARTED]}

    def chart(title: str, measure: str, top: float | None) -> charts.LineChart:
        series = {
            number: [
                getattr(sums[day.date()], measure) if day.date() in sums else None for day in days
            ]
            for number, sums in records.items()
        }
        return charts.lines(title, list(map(charts.day_label, days)), series, top=top)

    every = [
        chart(_("Calls"), "calls", None),
        chart(_("Success rate"), "success_rate", 1),
        chart(_("Mean rating"), "mean_rating", 5),
    ]
    return [each for each in every if not each.is_empty]


def trigger_sentences(limits: list[Limit]) -> list[str]:
    sentences = {
        "feedback_low": _("%(threshold)s ratings under 3, corrections included"),
        "success_rate_low": _("A success rate under %(threshold)s, from %(calls)s calls"),
        "usage_high": _("%(threshold)s calls"),
    }
    return [
        _("%(trigger)s, within %(window)s")
        % {
            "trigger": sentences[limit.kind]
            % {"threshold": f"{limit.threshold:,g}", "calls": f"{limit.least_calls:g}"},
            "window": _length(limit.window or selectors.WINDOW),
        }
        for limit in limits
    ]


def _length(window: timedelta) -> str:
    """In the largest unit that needs no rounding."""
    minutes = window // timedelta(minutes=1)
    if minutes % 60:
        return ngettext("%(count)d minute", "%(count)d minutes", minutes) % {"count": minutes}
    if (hours := minutes // 60) % 24:
        return ngettext("%(count)d hour", "%(count)d hours", hours) % {"count": hours}
    return ngettext("%(count)d day", "%(count)d days", window.days) % {"count": window.days}
