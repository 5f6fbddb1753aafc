"""Embedding the units that wait for it, and finding those that mean the same."""

from collections.abc import Sequence

from django.db.models import Q

from apps.core import db
from apps.inference.embeddings import Embedder
from apps.search import matching, nearest, pairs, selectors
from apps.search.matching import Match
from apps.search.models import Entry, Kind, Pair, Vector
from apps.search.postings import Array
from apps.wisunits import registry
from apps.wisunits.models import Unit

BATCH = 16
_CANDIDATES = 40
# Close enough for an edge, though not for a duplicate.
_RELATED = 0.7


def text_of(unit: Unit) -> str:
    """What it is for. Small models read little more than this, and a body would dilute it."""
    name = unit.name.replace("-", " ")
    title = "" if unit.title.lower() in (name, unit.name) else unit.title
    return ". ".join(filter(None, [name, title, unit.description, ", ".join(unit.tags)]))


def embed_some(embedder: Embedder) -> bool:
    """Whether there was anything to do. No transaction is open while the model works."""
    waiting = selectors.not_embedded(embedder.model).select_related("unit")
    entries = list(waiting.defer("terms", "signature")[:BATCH])
    if not entries:
        return False
    vectors = [nearest.normalised(v) for v in embedder.embed([text_of(e.unit) for e in entries])]
    # Each is compared with the stored vectors, and with those before it in the batch.
    found = {}
    for place, (entry, vector) in enumerate(zip(entries, vectors, strict=True)):
        matches = alike(entry.unit, vector, embedder.model) + [
            Match(other.unit_id, Kind.SEMANTIC, min(1.0, float(vector @ earlier)))
            for other, earlier in zip(entries[:place], vectors, strict=False)
        ]
        found[entry.unit_id] = sorted(matches, key=lambda match: -match.similarity)
    _store(embedder.model, entries, vectors, found)
    return True


def alike(unit: Unit, vector: Array, model: str) -> list[Match]:
    numbers, cosines = (found[:_CANDIDATES].tolist() for found in nearest.to(vector, model))
    ids = dict(Entry.objects.filter(pk__in=numbers).values_list("pk", "unit"))
    return [
        Match(ids[number], Kind.SEMANTIC, cosine)
        for number, cosine in zip(numbers, cosines, strict=True)
        if ids.get(number, unit.pk) != unit.pk
    ]


@db.atomic()
def _store(
    model: str, entries: Sequence[Entry], vectors: Sequence[Array], found: dict[str, list[Match]]
) -> None:
    registry.lock()
    if not (done := selectors.last_embedded(model)):
        Vector.objects.all().delete()
        Pair.objects.filter(kind=Kind.SEMANTIC, dismissed_at=None).delete()
    # Meanwhile another worker may have done these, or a write may have replaced them.
    others = {match.unit_id for matches in found.values() for match in matches}
    wanted = Q(unit__in=others | found.keys(), pk__lte=entries[-1].pk)
    current = dict(Entry.objects.filter(wanted).values_list("unit", "pk"))
    rows, duplicates, related = [], list[tuple[str, Match]](), list[tuple[str, Match]]()
    for entry, vector in zip(entries, vectors, strict=True):
        if entry.pk > done and current.get(entry.unit_id) == entry.pk:
            signs, values = nearest.pack(vector)
            rows.append(Vector(entry=entry, model=model, signs=signs, values=values))
            matches = [match for match in found[entry.unit_id] if match.unit_id in current]
            duplicates += [(entry.unit_id, match) for match in matching.worth_review(matches)]
            closest = matches[: matching.MOST_PAIRS]
            related += [(entry.unit_id, m) for m in closest if m.similarity >= _RELATED]
    Vector.objects.bulk_create(rows)
    pairs.record(duplicates)
    pairs.link(related)
