"""What a write to units does here, inside its transaction."""

from collections.abc import Collection, Sequence

from apps.search import matching, minhash, pairs, postings, segments, text
from apps.search.matching import Match
from apps.search.models import Entry, Kind
from apps.wisunits.models import Status, Unit

_MOST_ORPHANS = 20


def update(units: Sequence[Unit]) -> None:
    partners = _remove([unit.pk for unit in units])
    new = Entry.objects.bulk_create(_entry(u) for u in units if u.status == Status.PUBLISHED)
    orphans = _orphans(partners, {entry.unit_id for entry in new})
    buckets = minhash.Buckets(bytes(entry.signature) for entry in new + orphans)
    repeated = matching.repeated({entry.unit.digest for entry in new + orphans})
    found = []
    for entry in new + orphans:
        matches = _matches(entry, buckets, repeated, partners.get(entry.unit_id, ()))
        found += [(entry.unit_id, match) for match in matches]
        if entry not in orphans:
            buckets.enter(entry.number, bytes(entry.signature))
    buckets.save()
    pairs.record(found)
    pairs.link(found)
    segments.fold_loose_entries()


def _remove(unit_ids: list[str]) -> dict[str, set[str]]:
    entries = Entry.objects.filter(unit__in=unit_ids).defer("terms")
    if not (old := list(entries)):
        return {}
    buckets = minhash.Buckets(bytes(entry.signature) for entry in old)
    for entry in old:
        buckets.leave(entry.number, bytes(entry.signature))
    buckets.save()
    segments.bury([entry.number for entry in old])
    entries.delete()
    return pairs.forget([entry.unit_id for entry in old])


def _entry(unit: Unit) -> Entry:
    fields = text.fields_of(unit)
    terms = postings.pack(fields, text.labels_of(unit))
    return Entry(unit=unit, signature=minhash.signature(fields), terms=terms)


def _orphans(partners: dict[str, set[str]], staying: set[str]) -> list[Entry]:
    """Two copies of a unit that has gone may never have been paired with each other."""
    left = {other for unit_id in partners.keys() - staying for other in partners[unit_id]}
    entries = Entry.objects.filter(unit__in=sorted(left - staying)[:_MOST_ORPHANS])
    return list(entries.defer("terms").select_related("unit")) if left else []


def _matches(
    entry: Entry, buckets: minhash.Buckets, repeated: set[str], partners: Collection[str]
) -> list[Match]:
    unit, signature, most = entry.unit, bytes(entry.signature), matching.MOST_PAIRS + len(partners)
    same = matching.exact(unit, most) if unit.digest in repeated else []
    alike = matching.near(unit, signature, buckets)
    if unseen := set(partners) - {match.unit_id for match in alike}:
        others = Entry.objects.filter(unit__in=unseen).values_list("unit", "signature")
        alike += [Match(pk, Kind.NEAR, minhash.similarity(signature, bytes(s))) for pk, s in others]
    copies = {match.unit_id for match in same}
    alike = [match for match in alike if match.unit_id not in copies]
    return same + matching.worth_review(alike, partners)
