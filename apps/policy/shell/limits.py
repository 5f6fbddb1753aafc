"""Bounds on the work that one command can cause."""

from collections.abc import Iterator
from contextlib import contextmanager

MAX_CHARACTERS = 100_000
MAX_DEPTH = 40
MAX_PARTS = 500
MAX_WORDS = 5_000


class Unparsable(Exception):
    """The text is invalid, too large, or read differently by different shells."""


class Budget:
    """Shared by all that is nested in a command, since wrappers and loops are read repeatedly."""

    def __init__(self) -> None:
        self._characters = 10 * MAX_CHARACTERS
        self._words = MAX_WORDS
        self._parts = MAX_PARTS
        self._depth = MAX_DEPTH

    def spend(self, *, characters: int = 0, words: int = 0, parts: int = 0) -> None:
        self._characters -= characters
        self._words -= words
        self._parts -= parts
        if min(self._characters, self._words, self._parts, self._depth) < 0:
            raise Unparsable

    @contextmanager
    def deeper(self) -> Iterator[None]:
        self._depth -= 1
        self.spend()
        yield
        self._depth += 1
