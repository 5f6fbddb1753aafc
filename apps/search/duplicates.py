"""Suspected duplicates, as one reader may see them, and what a reviewer does about them."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.audit import services as audit
from apps.core import db
from apps.core.access import Caller, Role
from apps.core.errors import Invalid
from apps.search.models import Pair
from apps.search.suspects import Duplicate
from apps.wisunits import contents, drafts, namespaces, registry, services
from apps.wisunits.models import Status, Unit

STATUSES = ("open", "template", "dismissed")
RESOLUTIONS = ("keep_older", "keep_newer", "revise_older")
_MOST_SHOWN = 10
_MOST_FOR_A_DRAFT = 3


def listed(reader: Caller, *, status: str = "open", **equal: Any) -> QuerySet[Pair]:
    pairs = _visible(reader).filter(**equal)
    if status == "dismissed":
        both = {"older__status": Status.PUBLISHED, "newer__status": Status.PUBLISHED}
        return pairs.filter(dismissed_at__isnull=False, **both)
    return pairs.filter(dismissed_at=None, is_template=status == "template")


def pair(reader: Caller, pair_id: UUID) -> Pair:
    return db.find(_visible(reader), pk=pair_id)


def of(reader: Caller, unit: Unit) -> list[Duplicate]:
    """The closest first, without those that were dismissed. A draft is checked on the spot."""
    return _of_each(reader, [unit])[unit.pk]


def flag(reader: Caller, units: Sequence[Unit]) -> dict[str, list[dict[str, Any]]]:
    found = _of_each(reader, units)
    return {unit_id: [each.as_dict() for each in found[unit_id]] for unit_id in found}


@db.atomic()
def dismiss(*, actor: Caller, pair_id: UUID) -> Pair:
    """For someone who may write at least one of the two."""
    actor.require(Role.OPERATOR)
    registry.lock()
    found, rights = pair(actor, pair_id), namespaces.Rights(actor)
    if not rights.may_write(found.older.namespace):
        rights.require_write(found.newer.namespace)
    if found.dismissed_at is None:
        db.change(found, dismissed_by=actor.name, dismissed_at=timezone.now())
        subject, facts = ("unit", found.newer_id), {"other": found.older_id}
        audit.record("unit.duplicate_dismissed", actor=actor, subject=subject, data=facts)
    return found


@db.atomic()
def resolve(*, actor: Caller, pair_id: UUID, resolution: str) -> Unit:
    """Merge the two, and return the one that stays. An open pair's id names both versions."""
    actor.require(Role.OPERATOR)
    if resolution not in RESOLUTIONS:
        raise Invalid(_("Say which of the two units to keep."))
    registry.lock()
    found = pair(actor, pair_id)
    kept, merged = found.older, found.newer
    if resolution == "keep_newer":
        kept, merged = merged, kept
    # First, so that whatever the newer one says of itself is not taken for a dependency.
    kept = services.merge(actor=actor, ref=merged.pk, into=kept.pk)
    if resolution == "revise_older":
        _revise(actor, kept, merged)
    return kept


def _revise(actor: Caller, unit: Unit, source: Unit) -> None:
    new = source.head
    document = new.document | {"name": unit.name}
    if source.title == source.name:
        document["layer_3"] = document["layer_3"] | {"title": unit.title}
    if tags := list(dict.fromkeys([*unit.tags, *source.tags]))[:100]:
        document["tags"] = tags
    if unit.domain:
        document.setdefault("domain", unit.domain)
    content = contents.prepared(document, new)
    if not content.equals(unit.head):
        with registry.writing(actor) as writer:
            note = f"Taken from {source.pk} {source.version}."
            drafts.release(writer, unit, writer.draft(unit, content, note=note))


def _visible(reader: Caller) -> QuerySet[Pair]:
    pairs = Pair.objects.select_related("older", "newer")
    if hidden := namespaces.hidden_from(reader):
        return pairs.exclude(older__namespace__in=hidden).exclude(newer__namespace__in=hidden)
    return pairs


def _of_each(reader: Caller, units: Sequence[Unit]) -> dict[str, list[Duplicate]]:
    found: dict[str, list[Duplicate]] = {unit.pk: [] for unit in units}
    ids = list(found)
    # A template's pair is shown on the unit that came later, or the first few would have hundreds.
    theirs = Q(older__in=ids, is_template=False) | Q(newer__in=ids)
    for each in _visible(reader).filter(theirs, dismissed_at=None):
        for own, other in (each.older, each.newer), (each.newer, each.older):
            if own.pk in found and len(found[own.pk]) < _MOST_SHOWN:
                found[own.pk].append(Duplicate(other, each.kind, each.similarity, each.pk))
    for unit in units:
        if unit.status == Status.DRAFT:
            # It loads numpy, which a start should not.
            from apps.search.checking import alike

            found[unit.pk] = alike(reader, unit, strategy="similarity")[:_MOST_FOR_A_DRAFT]
    return found
