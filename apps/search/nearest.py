"""The vectors closest to one. Sign bits in memory make a shortlist, which stored values rank."""

import threading
from functools import lru_cache

import numpy as np

from apps.search import sql
from apps.search.postings import Array

SHORTLIST = 256
_VALUE = np.dtype("<f2")


def normalised(vector: list[float]) -> Array:
    values = np.array(vector, np.float32)
    return values / np.float32(np.linalg.norm(values) or 1)


def pack(vector: Array) -> tuple[bytes, bytes]:
    """Its signs, in whole 64-bit words, and its values."""
    signs = np.packbits(vector > 0).tobytes()
    return signs + bytes(-len(signs) % 8), vector.astype(_VALUE).tobytes()


def unpack(values: bytes) -> Array:
    return np.frombuffer(values, _VALUE).astype(np.float32)


def to(vector: Array, model: str, allowed: Array | None = None) -> tuple[Array, Array]:
    """Entry numbers and their cosines, the closest first."""
    signs, values = pack(vector)
    index = signs_of(model, len(signs))
    shortlist = index.shortlist(signs, allowed)
    rows = sql.fetch(
        f'SELECT entry_id, "values", model FROM search_vector WHERE entry_id {sql.among(shortlist)}'
    )
    rows = [row for row in rows if row[2] == model and len(row[1]) == len(values)]
    numbers = np.array([row[0] for row in rows], np.intp)
    index.drop(np.setdiff1d(shortlist, numbers))
    cosines = unpack(b"".join(row[1] for row in rows)).reshape(-1, len(vector)) @ vector
    order = np.lexsort((numbers, -cosines))
    return numbers[order], cosines[order].clip(max=1)


class Signs:
    """One process's copy. Vectors are stored in order, so it only ever fetches the latest."""

    def __init__(self, model: str, width: int) -> None:
        self._model, self._width, self._lock = model, width, threading.Lock()
        self._last = 0
        self._numbers: Array = np.empty(0, np.intp)
        self._words: Array = np.empty((width // 8, 0), np.uint64)

    def shortlist(self, signs: bytes, allowed: Array | None) -> list[int]:
        with self._lock:
            self._catch_up()
            numbers, words = self._numbers, self._words
        distances = np.zeros(len(numbers), np.uint16)
        for row, word in zip(words, np.frombuffer(signs, np.uint64), strict=True):
            distances += np.bitwise_count(row ^ word)
        if allowed is not None:
            is_wanted = (numbers < len(allowed)) & allowed.take(numbers, mode="clip")
            numbers, distances = numbers[is_wanted], distances[is_wanted]
        if len(numbers) > SHORTLIST:
            numbers = numbers[np.argpartition(distances, SHORTLIST)[:SHORTLIST]]
        return list(numbers.tolist())

    def drop(self, numbers: Array) -> None:
        if len(numbers):
            with self._lock:
                kept = ~np.isin(self._numbers, numbers)
                self._numbers, self._words = self._numbers[kept], self._words[:, kept].copy()

    def _catch_up(self) -> None:
        rows = sql.fetch(
            "SELECT entry_id, signs FROM search_vector WHERE model = %s AND entry_id > %s",
            *(self._model, self._last),
        )
        self._last = max((row[0] for row in rows), default=self._last)
        if rows := [row for row in rows if len(row[1]) == self._width]:
            words = np.frombuffer(b"".join(row[1] for row in rows), np.uint64)
            self._numbers = np.append(self._numbers, [row[0] for row in rows])
            self._words = np.hstack([self._words, words.reshape(len(rows), -1).T]).copy()


@lru_cache(maxsize=1)
def signs_of(model: str, width: int) -> Signs:
    return Signs(model, width)
