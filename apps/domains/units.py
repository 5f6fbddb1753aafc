"""What the packs that are on ask of units, and say to those who read them."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from graphlib import CycleError, TopologicalSorter
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.agents import schemas
from apps.core.access import Caller
from apps.core.errors import Conflict, Invalid, NotFound
from apps.domains import enforcing
from apps.domains.pack_format import Pack, UnitTerms
from apps.wisunits import documents
from apps.wisunits import selectors as units
from apps.wisunits.documents import Document
from apps.wisunits.models import DEPENDS_ON, Status, Unit

_LONGEST_PATH = 200


@dataclass(frozen=True)
class LearningPath:
    # Each comes after all that it needs. The last is the one that was asked for.
    steps: list[Unit]
    # Prerequisites that are not published here, or that the reader may not see.
    missing: list[str]


def check(document: Document) -> None:
    for pack in _covering(document):
        if problem := _problem(pack.units, document["layer_2"]["metadata"]):
            message = _("The pack %(name)s refuses this unit. %(problem)s")
            facts = {"name": pack.name, "problem": problem}
            raise Invalid(message % facts, code="WU_005", details={"pack": pack.name})


def reviews(document: Document) -> Iterator[str]:
    return (level for pack in _covering(document) for level in pack.units.reviews)


def notices(document: Document) -> Iterator[str]:
    today = timezone.now().date()
    for pack in _covering(document):
        metadata = document["layer_2"]["metadata"]
        if pack.units.period:
            first, last = (_day(metadata.get(key)) for key in pack.units.period)
            if first and today < first:
                yield _("It is not in force until %(day)s.") % {"day": first.isoformat()}
            if last and today > last:
                yield _("It was in force only until %(day)s.") % {"day": last.isoformat()}
        if pack.units.disclaimer:
            yield pack.units.disclaimer


def path_packs(document: Document) -> Iterator[str]:
    return (pack.name for pack in _covering(document) if pack.units.prerequisites)


def path(reader: Caller, name: str, ref: str) -> LearningPath:
    pack = next((each.pack for each in enforcing.in_force() if each.name == name), None)
    if pack is None or not (key := pack.units.prerequisites):
        raise NotFound(_("No pack of that name is on and has learning paths."), code="PLUGIN_002")
    goal = units.unit(reader, ref)
    found, missing = {goal.pk: goal}, set[str]()
    needs: dict[str, list[str]] = {}
    for unit in (queue := [goal]):
        needs[unit.pk] = []
        for wanted in _prerequisites(unit.head.document, key):
            if (earlier := found.get(wanted) or _published(reader, wanted)) is None:
                missing.add(wanted)
                continue
            needs[unit.pk].append(earlier.pk)
            if earlier.pk not in found:
                found[earlier.pk] = earlier
                queue.append(earlier)
        if len(queue) + len(missing) > _LONGEST_PATH:
            raise Invalid(_("A path has %(count)d units at most.") % {"count": _LONGEST_PATH})
    try:
        order = list(TopologicalSorter(needs).static_order())
    except CycleError as error:
        message = _("These units are each other's prerequisites: %(ids)s.")
        raise Invalid(message % {"ids": ", ".join(error.args[1][1:])}, code="WU_007") from None
    return LearningPath([found[pk] for pk in order], sorted(missing))


def _covering(document: Document) -> list[Pack]:
    if not (document.get("domain") or document.get("tags")):
        return []
    return [each.pack for each in enforcing.in_force() if each.pack.units.covers(document)]


def _problem(terms: UnitTerms, metadata: dict[str, Any]) -> str:
    fit = schemas.check(terms.metadata, metadata)
    if fit.unchecked:
        return _("Its metadata could not be checked against the pack's schema.")
    if fit.problem:
        return f"layer_2.metadata.{fit.problem}".replace(".arguments: ", ": ", 1)
    days = [_day(metadata.get(key)) for key in terms.period]
    for key, day in zip(terms.period, days, strict=True):
        if key in metadata and day is None:
            return f"layer_2.metadata.{key}: {_('Write a day like 2027-03-05.')}"
    if days and days[0] and days[1] and days[1] < days[0]:
        return f"layer_2.metadata.{terms.period[1]}: {_('It is before the first day.')}"
    stated = metadata.get(terms.prerequisites, []) if terms.prerequisites else []
    if not (isinstance(stated, list) and all(isinstance(each, str) for each in stated)):
        return f"layer_2.metadata.{terms.prerequisites}: {_('List the ids or names of units.')}"
    return ""


def _day(value: Any) -> date | None:
    try:
        return date.fromisoformat(value)
    except (TypeError, ValueError):
        return None


def _prerequisites(document: Document, key: str) -> list[str]:
    stated = document["layer_2"]["metadata"].get(key)
    named = [each for each in stated if isinstance(each, str)] if isinstance(stated, list) else []
    named += [to for kind, to, _weight in documents.relations(document) if kind == DEPENDS_ON]
    return list(dict.fromkeys(named))[: _LONGEST_PATH + 1]


def _published(reader: Caller, ref: str) -> Unit | None:
    try:
        unit = units.unit(reader, ref)
    except (NotFound, Conflict):
        return None
    return unit if unit.status == Status.PUBLISHED else None
