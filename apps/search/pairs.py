"""Recording what was found, as pairs to review and as edges. All under the registry's lock."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from django.db.models import Q

from apps.search.matching import Match
from apps.search.models import Pair
from apps.wisunits.models import Edge, Unit

SIMILAR_TO = "similar_to"
# Counting both directions.
MOST_EDGES = 5


def forget(unit_ids: Collection[str]) -> dict[str, set[str]]:
    """Take away what was found for these units, and say whom each was paired with."""
    pairs = Pair.objects.filter(Q(older__in=unit_ids) | Q(newer__in=unit_ids), dismissed_at=None)
    partners = defaultdict(set)
    for older, newer in pairs.values_list("older", "newer"):
        partners[older].add(newer)
        partners[newer].add(older)
    pairs.delete()
    touching = Q(source__in=unit_ids) | Q(target__in=unit_ids)
    Edge.objects.filter(touching, origin=Edge.Origin.SIMILARITY).delete()
    return {unit_id: partners[unit_id] for unit_id in unit_ids}


def record(found: Sequence[tuple[str, Match]]) -> None:
    """A pair that is there already stays as it is, dismissed or not."""
    if not found:
        return
    ids = {each for unit_id, match in found for each in (unit_id, match.unit_id)}
    ages = dict(Unit.objects.filter(pk__in=ids).values_list("pk", "created_at"))
    pairs = []
    for unit_id, match in found:
        older, newer = sorted((unit_id, match.unit_id), key=lambda each: (ages[each], each))
        facts = {"kind": match.kind, "is_template": match.is_template}
        pairs.append(
            Pair(older_id=older, newer_id=newer, similarity=round(match.similarity, 3), **facts)
        )
    Pair.objects.bulk_create(pairs, ignore_conflicts=True)


def link(found: Sequence[tuple[str, Match]]) -> None:
    if not found:
        return
    ids = {each for unit_id, match in found for each in (unit_id, match.unit_id)}
    similar = Edge.objects.filter(origin=Edge.Origin.SIMILARITY)
    touching = similar.filter(Q(source__in=ids) | Q(target__in=ids))
    linked = {frozenset(ends) for ends in touching.values_list("source", "target")}
    degrees, edges = Counter(end for ends in linked for end in ends), []
    for unit_id, match in found:
        ends = frozenset((unit_id, match.unit_id))
        if ends not in linked and all(degrees[end] < MOST_EDGES for end in ends):
            linked.add(ends)
            degrees.update(ends)
            facts = {"type": SIMILAR_TO, "origin": Edge.Origin.SIMILARITY}
            weight = round(match.similarity, 3)
            edges.append(Edge(source_id=unit_id, target=match.unit_id, weight=weight, **facts))
    Edge.objects.bulk_create(edges)
