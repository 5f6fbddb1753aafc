"""Finding the units that are like one unit. None of these reads more than a few hundred rows."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from statistics import median

from django.db.models import Count

from apps.search import minhash, sql
from apps.search.models import Kind
from apps.wisunits.models import Unit

THRESHOLDS = {Kind.EXACT: 1.0, Kind.NEAR: 0.5, Kind.SEMANTIC: 0.9}
MOST_PAIRS = 3
_CANDIDATES = 40
# With this many matches, a unit is taken for one of a family.
_CROWD = 4


@dataclass(frozen=True)
class Match:
    unit_id: str
    kind: Kind
    similarity: float
    is_template: bool = False


def repeated(digests: Collection[str]) -> set[str]:
    """Those that several units have, which spares most units a query of their own."""
    counted = Unit.objects.filter(digest__in=digests).values("digest").annotate(count=Count("*"))
    return set(counted.filter(count__gt=1).values_list("digest", flat=True))


def exact(unit: Unit, most: int) -> list[Match]:
    """Those in its own namespace first, since whoever reads the unit may read them."""
    rows = sql.fetch(
        "SELECT id FROM wisunits_unit WHERE digest = %s AND id <> %s AND status || '' = 'published'"
        " ORDER BY namespace_id = %s DESC, created_at DESC LIMIT %s",
        *(unit.digest, unit.pk, unit.namespace_id, most),
    )
    return [Match(unit_id, Kind.EXACT, 1.0) for (unit_id,) in rows]


def near(unit: Unit, signature: bytes, buckets: minhash.Buckets) -> list[Match]:
    """Every candidate, however unlike, the closest first."""
    shared = Counter[int]()
    for members in buckets.of(signature):
        # Sharing a bucket says more when few others do.
        shared.update(dict.fromkeys(members, minhash.BUCKET_SIZE + 1 - len(members)))
    if not shared:
        return []
    numbers = sql.among([number for number, _weight in shared.most_common(_CANDIDATES)])
    rows = sql.fetch(f"SELECT unit_id, signature FROM search_entry WHERE number {numbers}")
    matches = [
        Match(unit_id, Kind.NEAR, minhash.similarity(signature, other))
        for unit_id, other in rows
        if unit_id != unit.pk
    ]
    return sorted(matches, key=lambda match: (-match.similarity, match.unit_id))


def worth_review(matches: Sequence[Match], known: Collection[str] = ()) -> list[Match]:
    """A few of these, which come closest first, and any that is `known` and still close."""
    close = [match for match in matches if match.similarity >= THRESHOLDS[match.kind]]
    if len(close) >= _CROWD:
        usual = median(match.similarity for match in close)
        bar = usual + max(0.7 * (1 - usual), 0.08)
        close = [replace(match, is_template=match.similarity < bar) for match in close]
    return [
        match
        for place, match in enumerate(close)
        if place < (1 if match.is_template else MOST_PAIRS) or match.unit_id in known
    ]
