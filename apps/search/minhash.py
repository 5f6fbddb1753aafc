"""Signatures that estimate how much wording two units share, and the buckets that find them."""

import hashlib

import numpy as np

from apps.search import sql
from apps.search.postings import NUMBER, Array
from apps.search.text import Fields

BANDS = 32
# A band that more units share is boilerplate. Their own words put them in other buckets.
BUCKET_SIZE = 8
_ROWS = 4
_FEWEST_SHINGLES = 6


def _constants(name: bytes, count: int, kind: str) -> Array:
    """Stored signatures must outlive any change to numpy's random numbers."""
    return np.frombuffer(hashlib.shake_128(name).digest(count * np.dtype(kind).itemsize), kind)


_FACTORS = _constants(b"factors", BANDS * _ROWS, "<u4")[:, None] | 1
_SALTS = _constants(b"salts", BANDS, "<i8")


def signature(fields: Fields) -> bytes:
    """Of neighbouring terms in twos: longer shingles would lose a copy with many small edits."""
    terms = np.array(fields.description.terms + fields.body.terms, np.int64)
    shingles = np.unique(((terms[:-1] >> 31) ^ terms[1:]).astype(np.uint32) | 1)
    if len(shingles) < _FEWEST_SHINGLES:
        return b""
    parts = np.array_split(shingles, len(shingles) // 4096 + 1)
    least = np.min([(_FACTORS * part).min(axis=1) for part in parts], axis=0)
    return bytes((least >> 1).astype("<u2").tobytes())


def similarity(one: bytes, other: bytes) -> float:
    if not one or not other:
        return 0.0
    agreeing = np.count_nonzero(np.frombuffer(one, "<u2") == np.frombuffer(other, "<u2"))
    return int(agreeing) / (BANDS * _ROWS)


def keys(of: bytes) -> list[int]:
    return (np.frombuffer(of, "<i8") ^ _SALTS).tolist() if of else []


def buckets(of: bytes) -> dict[int, list[int]]:
    """The entries in each of a signature's buckets."""
    found: dict[int, list[int]] = {key: [] for key in keys(of)}
    if found:
        rows = sql.fetch(f"SELECT key, members FROM search_bucket WHERE key {sql.among(found)}")
        found |= {key: np.frombuffer(members, NUMBER).tolist() for key, members in rows}
    return found


def enter(number: int, into: dict[int, list[int]]) -> None:
    _write({key: [*held, number] for key, held in into.items() if len(held) < BUCKET_SIZE})


def leave(number: int, of: bytes) -> None:
    rest = {
        k: [n for n in held if n != number] for k, held in buckets(of).items() if number in held
    }
    _write({key: held for key, held in rest.items() if held})
    if empty := [key for key, held in rest.items() if not held]:
        sql.fetch(f"DELETE FROM search_bucket WHERE key {sql.among(empty)} RETURNING key")


def _write(members: dict[int, list[int]]) -> None:
    sql.insert(
        "search_bucket (key, members)",
        ((key, np.array(held, NUMBER).tobytes()) for key, held in members.items()),
        "ON CONFLICT (key) DO UPDATE SET members = excluded.members",
    )
