"""What a write to units does here, inside its transaction."""

from collections.abc import Collection, Sequence

from apps.core import rows
from apps.search import matching, minhash, pairs, postings, segments, text
from apps.search.matching import Match
from apps.search.models import Entry, Kind
from apps.wisunits.models import Status, Unit

_MOST_ORPHANS = 20


def update(units: Sequence[Unit]) -> None:
    partners = _remove([unit.pk for unit in units])
    published = [unit for unit in units if unit.status == Status.PUBLISHED]
    found = [
        (unit.pk, match) for unit in published for match in _add(unit, partners.get(unit.pk, ()))
    ]
    # Two copies of a unit that has gone may never have been paired with each other.
    gone = partners.keys() - {unit.pk for unit in published}
    if orphans := sorted({other for unit_id in gone for other in partners[unit_id]}):
        entries = Entry.objects.filter(unit__in=orphans[:_MOST_ORPHANS]).defer("terms")
        for entry in entries.select_related("unit"):
            signature = bytes(entry.signature)
            matches = _matches(entry.unit, signature, minhash.buckets(signature), ())
            found += [(entry.unit_id, match) for match in matches]
    pairs.record(found)
    pairs.link(found)
    segments.fold_loose_entries()


def _remove(unit_ids: list[str]) -> dict[str, set[str]]:
    entries = Entry.objects.filter(unit__in=unit_ids)
    old = list(entries.values_list("number", "unit", "signature"))
    if not old:
        return {}
    for number, _unit_id, signature in old:
        minhash.leave(number, bytes(signature))
    segments.bury([number for number, _unit_id, _signature in old])
    entries.only("pk").delete()
    return pairs.forget([unit_id for _number, unit_id, _signature in old])


def _add(unit: Unit, partners: Collection[str]) -> list[Match]:
    fields = text.fields_of(unit)
    signature, terms = minhash.signature(fields), postings.pack(fields, text.labels_of(unit))
    buckets = minhash.buckets(signature)
    entry = rows.insert(Entry(unit_id=unit.pk, signature=signature, terms=terms))
    minhash.enter(entry.number, buckets)
    return _matches(unit, signature, buckets, partners)


def _matches(
    unit: Unit, signature: bytes, buckets: dict[int, list[int]], partners: Collection[str]
) -> list[Match]:
    same = matching.exact(unit, matching.MOST_PAIRS + len(partners))
    alike = matching.near(unit, signature, buckets)
    if unseen := set(partners) - {match.unit_id for match in alike}:
        others = Entry.objects.filter(unit__in=unseen).values_list("unit", "signature")
        alike += [Match(pk, Kind.NEAR, minhash.similarity(signature, bytes(s))) for pk, s in others]
    copies = {match.unit_id for match in same}
    alike = [match for match in alike if match.unit_id not in copies]
    return same + matching.worth_review(alike, partners)
