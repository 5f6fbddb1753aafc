"""The background work that is due. Asking is cheap, and loads neither numpy nor a model."""

from django.db.models import Max, QuerySet

from apps.search.models import Entry, Segment, Vector

# In postings. The last bounds the memory and the time that joining takes.
_SEGMENT_SIZES = (200_000, 1_500_000)
_MOST_ALIKE = 8


def segments_to_join() -> list[Segment]:
    """Neighbours that should become one, or a single segment of which much has gone."""
    segments = list(Segment.objects.all())
    for size in _SEGMENT_SIZES:
        run: list[Segment] = []
        for segment in segments:
            run = [*run, segment] if _size(segment) < size else []
            if len(run) == _MOST_ALIKE or sum(map(_size, run)) >= size:
                return run
    return [segment for segment in segments if segment.alive < 0.75 * segment.entries][:1]


def last_embedded(model: str) -> int:
    """Entries are embedded in order, so this number is all the progress that there is to keep."""
    return Vector.objects.filter(model=model).aggregate(last=Max("entry"))["last"] or 0


def not_embedded(model: str) -> QuerySet[Entry]:
    return Entry.objects.filter(pk__gt=last_embedded(model)).order_by("pk")


def _size(segment: Segment) -> int:
    return segment.postings * segment.alive // segment.entries
