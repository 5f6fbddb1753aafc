"""Ranking by words."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.db import connection

from apps.search import postings, sql, text
from apps.search.postings import Array

# Of one query. Its rarest terms are read first, and those that no longer fit are left out.
MOST_POSTINGS = 100_000
_NAME_SHARE = 0.25


@dataclass(frozen=True)
class Scores:
    """Both by entry number. A score of 1 would be every term, at its strongest."""

    values: Array
    allowed: Array


def score(query: str, hidden: Sequence[str], filters: Mapping[str, Any]) -> Scores:
    # In this order, a write or a join between two statements hides no entry and doubles none.
    segments = sql.fetch("SELECT last, entries, dead FROM search_segment")
    last = max((segment[0] for segment in segments), default=0)
    loose = sql.fetch("SELECT number, terms FROM search_entry WHERE number > %s", last)
    size = sum(segment[1] for segment in segments) + len(loose)

    terms = _affordable(text.query_terms(query), size)
    name = text.label("name", query.strip().lower())
    unseen = [text.label("namespace", namespace) for namespace in hidden]
    required = [
        [text.label(key, each) for each in ([value] if isinstance(value, str) else value)]
        for key, value in filters.items()
    ]
    wanted = {*terms, name, *unseen, *(label for any_of in required for label in any_of)}
    found = _read(wanted, last, postings.of_entries(loose))

    allowed = np.ones(max([last, *(number for number, _terms in loose)]) + 1, bool)
    allowed[np.frombuffer(b"".join(segment[2] for segment in segments), postings.NUMBER)] = False
    for label in unseen:
        allowed[found[label]["number"]] = False
    # Counted over what the reader may see, so that a score says nothing of the rest.
    values = _bm25([found[term] for term in terms], allowed, size - int((~allowed).sum()))
    values[found[name]["number"]] = _NAME_SHARE * values[found[name]["number"]] + 1 - _NAME_SHARE
    for any_of in required:
        matches = np.zeros_like(allowed)
        for label in any_of:
            matches[found[label]["number"]] = True
        allowed &= matches
    return Scores(values * allowed, allowed)


def best(values: Array, count: int) -> tuple[int, list[int]]:
    """How many entries scored, and the numbers of the best. Of equals, the earlier is first."""
    numbers = np.flatnonzero(values > 0)
    total = len(numbers)
    if 0 < count < total:
        numbers = numbers[values[numbers] >= np.partition(values[numbers], -count)[-count]]
    return total, numbers[np.argsort(-values[numbers], kind="stable")[:count]].tolist()


def _read(terms: set[int], last: int, loose: Array) -> dict[int, Array]:
    """In one statement, so that a join is seen whole or not at all.

    The database cuts a rare term's postings out of their page, since sending them costs most.
    """
    places = [
        (term, key, term.to_bytes(8, "little"))
        for term in terms
        for key in (term, *postings.shared_keys(term))
    ]
    start = "instr(postings, column3)"
    if connection.vendor == "postgresql":
        start = "position(column3 IN postings)"
    rows = sql.fetch(
        "SELECT column1, key < 0, CASE WHEN key >= 0 THEN postings"
        f" ELSE substr(postings, {start}, {postings.SHARED_BYTES}) END"
        f" FROM (VALUES {', '.join(['(%s, %s, %s)'] * len(places))}) AS places"
        f" CROSS JOIN search_page WHERE key = column2 AND (key >= 0 OR {start} > 0)",
        *(value for place in places for value in place),
    )
    parts: dict[int, tuple[list[bytes], list[bytes]]] = {term: ([], []) for term in terms}
    for term, is_shared, part in rows:
        parts[term][is_shared].append(part)
    loose = loose[np.isin(loose["term"], np.fromiter(terms, np.int64))]
    return {
        term: postings.of_term(term, b"".join(own), b"".join(shared), last, loose)
        for term, (own, shared) in parts.items()
    }


def _bm25(terms: Sequence[Array], visible: Array, size: int) -> Array:
    values, ideal = np.zeros(len(visible), np.float32), 0.0
    for held in terms:
        numbers = held["number"].astype(np.intp)
        frequency = max(1, int(np.count_nonzero(visible[numbers])))
        rarity = math.log(1 + (max(size - frequency, 0) + 0.5) / (frequency + 0.5))
        values[numbers] += held["impact"] * np.float32(rarity)
        ideal += postings.FULL_IMPACT * rarity
    return values / np.float32(ideal or 1)


def _affordable(terms: list[int], entries: int) -> list[int]:
    if len(terms) * entries <= MOST_POSTINGS:
        return terms
    sizes = dict.fromkeys(terms, 0) | dict(
        sql.fetch(
            "SELECT key, SUM(LENGTH(postings)) FROM search_page"
            f" WHERE key {sql.among(terms)} GROUP BY key"
        )
    )
    kept, spent = list[int](), 0
    for term in sorted(terms, key=sizes.__getitem__):
        count = postings.count_in_own_pages(sizes[term])
        if spent and spent + count > MOST_POSTINGS:
            break
        kept.append(term)
        spent += count
    return kept
