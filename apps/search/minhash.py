"""Signatures that estimate how much wording two units share, and the buckets that find them."""

import hashlib
import struct
from collections.abc import Iterable

import numpy as np

from apps.search import sql
from apps.search.models import Bucket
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
    shingles = ((terms[:-1] >> 31) ^ terms[1:]).astype(np.uint32) | 1
    if len(shingles) < _FEWEST_SHINGLES:
        return b""
    parts = [shingles[start : start + 1024] for start in range(0, len(shingles), 1024)]
    least = np.min([(_FACTORS * part).min(axis=1) for part in parts], axis=0)
    return bytes((least >> 1).astype("<u2").tobytes())


def similarity(one: bytes, other: bytes) -> float:
    if not one or not other:
        return 0.0
    agreeing = np.count_nonzero(np.frombuffer(one, "<u2") == np.frombuffer(other, "<u2"))
    return int(agreeing) / (BANDS * _ROWS)


def keys(of: bytes) -> list[int]:
    return (np.frombuffer(of, "<i8") ^ _SALTS).tolist() if of else []


class Buckets:
    """Those of some signatures, read at once and written at once."""

    def __init__(self, signatures: Iterable[bytes]) -> None:
        wanted = sql.among({key for each in signatures for key in keys(each)})
        rows = sql.fetch(f"SELECT key, members FROM search_bucket WHERE key {wanted}")
        self._members: dict[int, list[int]] = {
            key: np.frombuffer(members, NUMBER).tolist() for key, members in rows
        }
        self._changed: set[int] = set()

    def of(self, signature: bytes) -> list[list[int]]:
        """The entries in each of its buckets that has any."""
        return [members for key in keys(signature) if (members := self._members.get(key))]

    def enter(self, number: int, signature: bytes) -> None:
        for key in keys(signature):
            if len(members := self._members.setdefault(key, [])) < BUCKET_SIZE:
                members.append(number)
                self._changed.add(key)

    def leave(self, number: int, signature: bytes) -> None:
        for key in keys(signature):
            if number in self._members.get(key, ()):
                self._members[key].remove(number)
                self._changed.add(key)

    def save(self) -> None:
        changed = {key: self._members[key] for key in sorted(self._changed)}
        sql.insert(
            "search_bucket (key, members)",
            ((key, struct.pack(f"<{len(held)}I", *held)) for key, held in changed.items() if held),
            "ON CONFLICT (key) DO UPDATE SET members = excluded.members",
        )
        Bucket.objects.filter(pk__in=[key for key, held in changed.items() if not held]).delete()
