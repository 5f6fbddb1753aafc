"""Checking one unit for duplicates on request. It may be a draft, and nothing is recorded."""

from django.utils.translation import gettext as _

from apps.core.access import Caller
from apps.core.errors import Invalid, NotFound, Unavailable
from apps.inference import embeddings
from apps.search import matching, minhash, nearest, selectors, text, vectors
from apps.search.matching import Match
from apps.search.models import Vector
from apps.search.suspects import Duplicate
from apps.wisunits import selectors as units
from apps.wisunits.models import Unit

_MOST = 100


def check(
    reader: Caller,
    ref: str,
    *,
    strategy: str = "exact",
    threshold: float | None = None,
    plugin_id: str = "",
) -> list[Duplicate]:
    if strategy == "plugin" or plugin_id:
        raise NotFound(_("This hub has no plugin that finds duplicates."), code="DED_003")
    try:
        unit = units.unit(reader, ref)
    except NotFound as error:
        raise NotFound(error.message, code="DED_001") from None
    return alike(reader, unit, strategy=strategy, threshold=threshold)


def alike(
    reader: Caller, unit: Unit, *, strategy: str, threshold: float | None = None
) -> list[Duplicate]:
    matches = {match.unit_id: match for match in matching.exact(unit, _MOST)}
    if strategy != "exact":
        for match in _by_wording(unit) if strategy == "similarity" else _by_meaning(unit):
            least = matching.THRESHOLDS[match.kind] if threshold is None else threshold
            if match.similarity >= least:
                matches.setdefault(match.unit_id, match)
    readable = units.units(reader).in_bulk(list(matches))
    return [
        Duplicate(readable[match.unit_id], match.kind, round(match.similarity, 3))
        for match in matches.values()
        if match.unit_id in readable
    ]


def _by_wording(unit: Unit) -> list[Match]:
    signature = minhash.signature(text.fields_of(unit))
    return matching.near(unit, signature, minhash.Buckets([signature]))


def _by_meaning(unit: Unit) -> list[Match]:
    if (embedder := embeddings.configured()) is None:
        raise Invalid(_("Search by meaning is not set up on this hub."), code="DED_002")
    if stored := Vector.objects.filter(entry__unit=unit, model=embedder.model).first():
        return vectors.alike(unit, nearest.unpack(bytes(stored.values)), embedder.model)
    is_started = selectors.last_embedded(embedder.model)
    if not is_started or (vector := embedder.embed_query(vectors.text_of(unit))) is None:
        raise Unavailable(_("Search by meaning is not ready. Try again later."), code="DED_002")
    return vectors.alike(unit, nearest.normalised(vector), embedder.model)
