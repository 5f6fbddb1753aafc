"""Writing the inverted index. Small segments are made in a write, and joined in the background."""

from collections.abc import Iterable, Sequence

import numpy as np
from django.db.models import Count, Max, Sum
from django.db.models.functions import Length

from apps.core import db
from apps.search import postings, selectors, sql
from apps.search.models import Entry, Page, Segment
from apps.wisunits import registry

# Every search reads the entries that no segment holds yet.
LOOSE_ENTRIES = 64
_LOOSE_POSTINGS = 30_000


def fold_loose_entries() -> None:
    first = (Segment.objects.aggregate(last=Max("last"))["last"] or 0) + 1
    loose = Entry.objects.filter(pk__gte=first).aggregate(
        count=Count("pk"), size=Sum(Length("terms"), default=0), last=Max("pk")
    )
    if loose["count"] >= LOOSE_ENTRIES or postings.count_in(loose["size"]) >= _LOOSE_POSTINGS:
        segment, _numbers, pages = _build(first, loose["last"])
        _store(segment, pages)


def bury(numbers: Sequence[int]) -> None:
    """These entries are gone. Their postings stay until their segments are built again."""
    for segment in Segment.objects.filter(first__lte=max(numbers), last__gte=min(numbers)):
        if own := [number for number in numbers if segment.first <= number <= segment.last]:
            db.change(segment, dead=bytes(segment.dead) + np.array(own, postings.NUMBER).tobytes())


def tidy() -> None:
    while old := selectors.segments_to_join():
        _join(old)


def _join(old: Sequence[Segment]) -> None:
    segment, numbers, pages = _build(old[0].first, old[-1].last)
    ids = [each.pk for each in old]
    with db.atomic():
        registry.lock()
        if Segment.objects.filter(pk__in=ids).count() < len(ids):
            return
        Page.objects.filter(segment__in=ids).delete()
        Segment.objects.filter(pk__in=ids).delete()
        alive = Entry.objects.filter(pk__range=(segment.first, segment.last))
        dead = numbers.difference(alive.values_list("pk", flat=True))
        segment.dead = np.fromiter(dead, postings.NUMBER).tobytes()
        if numbers:
            _store(segment, pages)


def _build(first: int, last: int) -> tuple[Segment, set[int], list[tuple[int, bytes]]]:
    entries = sql.fetch(
        "SELECT number, terms FROM search_entry WHERE number BETWEEN %s AND %s", first, last
    )
    numbers, found = {number for number, _terms in entries}, postings.of_entries(entries)
    del entries
    segment = Segment(first=first, last=last, entries=len(numbers), postings=len(found))
    return segment, numbers, list(postings.to_pages(found))


def _store(segment: Segment, pages: Iterable[tuple[int, bytes]]) -> None:
    segment.save()
    sql.insert("search_page (segment_id, key, postings)", ((segment.pk, *page) for page in pages))
