"""Find given strings in a text, in time that does not grow with their number."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator

_FEW = 48
_HEAD = 6


class Literals:
    def __init__(self, needles: Iterable[str]) -> None:
        self._direct = sorted(set(needles) - {""})
        self._indexed: list[str] = []
        if len(self._direct) > _FEW:
            self._indexed = [needle for needle in self._direct if len(needle) >= _HEAD]
            self._direct = [needle for needle in self._direct if len(needle) < _HEAD]
        self._longest: dict[str, int] = {}
        # For each indexed needle, the needles that it starts with, shortest first.
        self._prefixes: list[tuple[str, ...]] = []
        chain: list[str] = []
        for needle in self._indexed:
            head = needle[:_HEAD]
            self._longest[head] = max(len(needle), self._longest.get(head, 0))
            while chain and not needle.startswith(chain[-1]):
                chain.pop()
            chain.append(needle)
            self._prefixes.append(tuple(chain))

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Where the needles are. Spans of different needles may overlap."""
        for needle in self._direct:
            start = text.find(needle)
            while start >= 0:
                yield start, start + len(needle)
                start = text.find(needle, start + len(needle))
        if self._indexed:
            end = 0
            for start in range(len(text) - _HEAD + 1):
                longest = self._longest.get(text[start : start + _HEAD])
                if longest and start >= end and (size := self._at(text[start : start + longest])):
                    end = start + size
                    yield start, end

    def _at(self, window: str) -> int:
        # A needle that starts the window also starts the last needle sorted before the window.
        chain = self._prefixes[bisect_right(self._indexed, window) - 1]
        if not window.startswith(chain[0]):
            return 0
        count = bisect_right(chain, False, key=lambda needle: not window.startswith(needle))
        return len(chain[count - 1])
