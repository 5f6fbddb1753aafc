"""How terms are weighed and packed. A posting says how strongly one entry holds one term."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from apps.search.text import Fields

Array = NDArray[Any]

NUMBER = np.dtype("<u4")
FULL_IMPACT = 255
_IN_ENTRY = np.dtype([("term", "<i8"), ("impact", "u1")])
_IN_OWN_PAGE = np.dtype([("number", NUMBER), ("impact", "u1")])
_IN_SHARED_PAGE = np.dtype([("term", "<i8"), ("number", NUMBER), ("impact", "u1")])
_OWN_PAGE_FROM = 24
_SHARED_PAGE_COUNTS = (64, 512, 4096)

# BM25F. A field's usual length is fixed, so that no write changes another unit's weights.
_SATURATION = 2.0
_FIELDS = {  # Its weight, its usual length, and how much length counts.
    "heading": (3.0, 8, 0.3),
    "description": (2.5, 40, 0.5),
    "body": (0.5, 1000, 0.75),
}


def pack(fields: Fields, labels: Iterable[int]) -> bytes:
    terms = [np.fromiter(labels, np.int64)]
    weights = [np.full(len(terms[0]), np.inf)]
    for name, (weight, usual, b) in _FIELDS.items():
        field = getattr(fields, name)
        counts = field.counts()
        terms.append(np.fromiter(counts, np.int64, len(counts)))
        scale = weight / (1 - b + b * len(field.terms) / usual)
        weights.append(np.fromiter(counts.values(), float, len(counts)) * scale)
    distinct, places = np.unique(np.concatenate(terms), return_inverse=True)
    frequency = np.bincount(places, np.concatenate(weights))
    packed = np.empty(len(distinct), _IN_ENTRY)
    packed["term"] = distinct
    packed["impact"] = np.ceil(FULL_IMPACT * (1 - _SATURATION / (frequency + _SATURATION)))
    return packed.tobytes()


def count_in(packed_bytes: int) -> int:
    return packed_bytes // _IN_ENTRY.itemsize


def count_in_own_pages(packed_bytes: int) -> int:
    return packed_bytes // _IN_OWN_PAGE.itemsize


def of_entries(entries: Sequence[tuple[int, bytes]]) -> Array:
    held = np.frombuffer(b"".join(terms for _number, terms in entries), _IN_ENTRY)
    postings = np.empty(len(held), _IN_SHARED_PAGE)
    postings["term"], postings["impact"] = held["term"], held["impact"]
    numbers = np.array([number for number, _terms in entries], NUMBER)
    postings["number"] = numbers.repeat([count_in(len(terms)) for _number, terms in entries])
    return postings


def to_pages(postings: Array) -> Iterator[tuple[int, bytes]]:
    """Most terms are rare, and a row for each would cost more than all the rest of a write."""
    postings = postings[postings["term"].argsort()]
    terms, starts, counts = _runs(postings["term"])
    is_frequent = counts >= _OWN_PAGE_FROM
    own = postings[["number", "impact"]].astype(_IN_OWN_PAGE)
    for term, start, count in zip(*(a[is_frequent] for a in (terms, starts, counts)), strict=True):
        yield int(term), own[start : start + count].tobytes()
    rare = postings[~is_frequent.repeat(counts)]
    pages = next((n for n in _SHARED_PAGE_COUNTS if len(rare) < 400 * n), _SHARED_PAGE_COUNTS[-1])
    for key, start, count in zip(*_runs(_shared_key(rare["term"], pages)), strict=True):
        yield int(key), rare[start : start + count].tobytes()


def page_keys(terms: Iterable[int]) -> set[int]:
    """Wherever a segment of any size may have put these terms."""
    return {k for t in terms for k in (t, *(_shared_key(t, n) for n in _SHARED_PAGE_COUNTS))}


def by_term(
    terms: Iterable[int], pages: Iterable[tuple[int, bytes]], last: int, later: Array
) -> dict[int, Array]:
    """Each term's postings: from the pages up to entry `last`, and then from `later`."""
    own: dict[int, list[bytes]] = {term: [] for term in terms}
    shared: list[bytes] = []
    for key, page in pages:
        own.get(key, shared).append(page)
    rare = np.frombuffer(b"".join(shared), _IN_SHARED_PAGE)
    wanted = np.fromiter(own, np.int64)
    rare = rare[np.isin(rare["term"], wanted) & (rare["number"] <= last)]
    loose = np.concatenate([rare, later[np.isin(later["term"], wanted)]])
    found = {}
    for term, parts in own.items():
        frequent = np.frombuffer(b"".join(parts), _IN_OWN_PAGE)
        if len(frequent) and frequent["number"].max() > last:
            frequent = frequent[frequent["number"] <= last]
        rest = loose[loose["term"] == term][["number", "impact"]].astype(_IN_OWN_PAGE)
        found[term] = np.frombuffer(frequent.tobytes() + rest.tobytes(), _IN_OWN_PAGE)
    return found


def _shared_key(term: Any, pages: int) -> Any:
    return -(pages + (term >> (64 - pages.bit_length())))


def _runs(ordered: Array) -> tuple[Array, Array, Array]:
    """Each value, where it starts and how often it repeats."""
    starts = np.flatnonzero(np.diff(ordered, prepend=ordered[:1] - 1))
    return ordered[starts], starts, np.diff(starts, append=len(ordered))
