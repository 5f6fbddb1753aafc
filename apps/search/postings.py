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
# The most that one term takes up in a shared page.
SHARED_BYTES = (_OWN_PAGE_FROM - 1) * _IN_SHARED_PAGE.itemsize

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
    postings = postings.take(postings["term"].argsort())
    terms, starts, counts = _runs(postings["term"])
    is_frequent = counts >= _OWN_PAGE_FROM
    own = _without_terms(postings)
    for term, start, count in zip(*(a[is_frequent] for a in (terms, starts, counts)), strict=True):
        yield int(term), own[start : start + count].tobytes()
    rare = postings.compress(~is_frequent.repeat(counts))
    pages = next((n for n in _SHARED_PAGE_COUNTS if len(rare) < 400 * n), _SHARED_PAGE_COUNTS[-1])
    for key, start, count in zip(*_runs(_shared_key(rare["term"], pages)), strict=True):
        yield int(key), rare[start : start + count].tobytes()


def shared_keys(term: int) -> list[int]:
    """Wherever a segment of any size may have put the term, if it is rare there."""
    return [_shared_key(term, pages) for pages in _SHARED_PAGE_COUNTS]


def of_term(term: int, own: bytes, shared: bytes, last: int, later: Array) -> Array:
    """Its postings: from pages up to entry `last`, and then from `later`."""
    rare = np.frombuffer(shared, _IN_SHARED_PAGE)
    found = np.frombuffer(own + _only(term, rare), _IN_OWN_PAGE)
    if len(found) and found["number"].max() > last:
        found = found[found["number"] <= last]
    return np.frombuffer(b"".join([found.view("u1").data, _only(term, later)]), _IN_OWN_PAGE)


def _only(term: int, postings: Array) -> bytes:
    return bytes(_without_terms(postings[postings["term"] == term]).tobytes())


def _without_terms(postings: Array) -> Array:
    return postings.view("u1").reshape(-1, postings.itemsize)[:, -_IN_OWN_PAGE.itemsize :]


def _shared_key(term: Any, pages: int) -> Any:
    return -(pages + (term >> (64 - pages.bit_length())))


def _runs(ordered: Array) -> tuple[Array, Array, Array]:
    """Each value, where it starts and how often it repeats."""
    starts = np.flatnonzero(np.diff(ordered, prepend=ordered[:1] - 1))
    return ordered[starts], starts, np.diff(starts, append=len(ordered))
