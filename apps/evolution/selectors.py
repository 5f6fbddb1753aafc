"""Feedback and evolutions as one reader may see them."""

from collections import defaultdict
from dataclasses import dataclass, field, fields
from datetime import date, datetime, timedelta
from functools import cache
from typing import Any
from uuid import UUID

from django.db.models import Count, Q, QuerySet, Sum
from django.db.models.functions import TruncDate
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.core import crypto, db, payloads
from apps.core.access import Caller, Role
from apps.core.errors import NotFound
from apps.evolution import triggers
from apps.evolution.models import Call, Case, Correction, Evolution, Status, Tally
from apps.evolution.sums import Sums
from apps.wisunits import namespaces
from apps.wisunits import selectors as units
from apps.wisunits.models import Rating, State, Unit, Version
from apps.wisunits.models import Status as UnitStatus

WINDOW = timedelta(days=7)

_COUNTS = [each.name for each in fields(Sums)]
_TOTALS = {f"all_{name}": Sum(name, default=0) for name in _COUNTS}
_EXAMPLES_TRIED = 500


def unit(reader: Caller, ref: str) -> Unit:
    try:
        found = units.unit(reader, ref)
    except NotFound as error:
        raise NotFound(error.message, code="EVL_001") from None
    if found.status != UnitStatus.PUBLISHED:
        raise NotFound(_("That unit has not been published."), code="EVL_001")
    return found


def evolutions(reader: Caller, **filters: Any) -> QuerySet[Evolution]:
    rows = Evolution.objects.select_related("unit__namespace", "base", "candidate__version")
    rows = rows.exclude(unit__namespace__in=namespaces.hidden_from(reader)).filter(**filters)
    return rows.filter(unit__status=UnitStatus.PUBLISHED) if reader.is_agent else rows


def evolution(reader: Caller, evolution_id: UUID) -> Evolution:
    return db.find(evolutions(reader), pk=evolution_id)


def under_way(unit_id: str) -> Evolution | None:
    return Evolution.objects.filter(unit=unit_id, status=Status.IN_PROGRESS).first()


def corrections(reader: Caller, **filters: Any) -> QuerySet[Correction]:
    reader.require(Role.VIEWER)
    rows = Correction.objects.select_related("action", "version__unit__namespace", "case")
    rows = rows.filter(action__erased_at=None)
    hidden = namespaces.hidden_from(reader)
    return rows.exclude(version__unit__namespace__in=hidden).filter(**filters)


def cases(reader: Caller, of: Unit) -> QuerySet[Case]:
    rows = of.cases.filter(is_removed=False)
    return rows.filter(is_held_out=False) if reader.is_agent else rows


@dataclass(frozen=True)
class Test:
    """An example or a case, whole."""

    input: Any
    expected: Any
    is_held_out: bool = False
    # Those that its run knew of, which no detector may find.
    secrets: dict[str, str] = field(default_factory=dict, repr=False)

    @property
    def key(self) -> str:
        return crypto.digest([self.input, self.expected])[:32]


def tests(version: Version) -> list[Test]:
    """Its examples and its unit's cases. Only a person's case overrules an example."""
    found = {payloads.canonical(test.input): test for test in examples(version)[:_EXAMPLES_TRIED]}
    for case in Case.objects.filter(unit=version.unit_id, is_removed=False):
        test = Test(*case.whole(), case.is_held_out, case.secrets())
        if (said := payloads.canonical(test.input)) not in found or case.author_type == "person":
            found[said] = test
    return list(found.values())


def examples(version: Version) -> list[Test]:
    stated = version.document["layer_3"].get("examples", ())
    return [
        Test(each["input"], each["output"]) for each in stated if {"input", "output"} <= each.keys()
    ]


def fresh_feedback(version: Version, window: timedelta = WINDOW, *, exact: bool = False) -> Sums:
    """What triggers count: within the window, and since the unit's last evolution ended.

    Unless `exact`, the window starts at the next full hour, which spares reading any call.
    """
    start = timezone.now() - window
    ended = Evolution.objects.filter(unit=version.unit_id).exclude(status=Status.IN_PROGRESS)
    since = max(start, ended.values_list("moved_at", flat=True).first() or start)
    sums = _summed(Tally.objects.filter(version=version, is_spent=False, hour__gte=start))
    if exact:
        hour_ends = start.replace(minute=0, second=0, microsecond=0) + timedelta(hours=1)
        edge = Call.objects.filter(version=version, created_at__gte=since, created_at__lt=hour_ends)
        kinds = (
            edge.filter(tally__hour__lt=start).values_list("success", "score").annotate(Count("pk"))
        )
        sums = sum((_times(Sums.of(success, score), n) for success, score, n in kinds), sums)
    return sums + _rated(Rating.objects.filter(version=version, created_at__gte=since))


def holding(version: Version, usual: Sums) -> dict[str, str]:
    """The triggers that hold. `usual` is the feedback for those that state no window."""

    @cache
    def within(window: timedelta | None) -> Sums:
        # Exact, since a short window may hold no full hour.
        return fresh_feedback(version, window, exact=True) if window else usual

    return triggers.met(version.document, within)


def feedback(version_id: UUID, since: datetime | None = None) -> Sums:
    tallies = Tally.objects.filter(version=version_id)
    ratings = Rating.objects.filter(version=version_id)
    if since:
        tallies, ratings = tallies.filter(hour__gte=since), ratings.filter(created_at__gte=since)
    return _summed(tallies) + _rated(ratings)


def by_version(of: Unit, most: int) -> list[tuple[Version, Sums]]:
    """The latest versions that were served, newest first."""
    served = of.versions.filter(state__in=[State.PUBLISHED, State.WITHDRAWN])
    latest = served.defer("document", "files", "findings").order_by("-published_at")[:most]
    return [(version, feedback(version.pk)) for version in latest]


def by_day(version_id: UUID, since: datetime) -> dict[date, Sums]:
    days: defaultdict[date, Sums] = defaultdict(Sums)
    tallies = Tally.objects.filter(version=version_id, hour__gte=since)
    for row in tallies.values(day=TruncDate("hour")).annotate(**_TOTALS):
        days[row["day"]] += _named(row)
    rated = Rating.objects.filter(version=version_id, created_at__gte=since)
    for at, score in rated.values_list("created_at", "score"):
        days[at.date()] += Sums.of(None, score)
    return days


def comments(version_id: UUID, most: int) -> list[Call | Rating]:
    """The latest, newest first."""
    calls = Call.objects.filter(~Q(comment=""), version=version_id).order_by("-id")[:most]
    ratings = Rating.objects.filter(~Q(comment=""), version=version_id)[:most]
    said: list[Call | Rating] = [*calls, *ratings]
    return sorted(said, key=lambda each: each.created_at, reverse=True)[:most]


def _summed(tallies: QuerySet[Tally]) -> Sums:
    return _named(tallies.aggregate(**_TOTALS))


def _named(totals: Any) -> Sums:
    return Sums(*(totals[name] for name in _TOTALS))


def _rated(ratings: QuerySet[Rating]) -> Sums:
    scores = ratings.order_by().values_list("score").annotate(Count("pk"))
    return sum((_times(Sums.of(None, score), count) for score, count in scores), Sums())


def _times(sums: Sums, count: int) -> Sums:
    return Sums(**{name: value * count for name, value in vars(sums).items()})


def name_in_inbox(unit: Unit) -> str:
    """Every person sees the inbox, and a restricted unit's name can say too much."""
    return unit.pk if unit.namespace.readers else str(unit)
