"""Detectors that are described as data, as a domain pack does. They run as one."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from stdnum import isin, luhn
from stdnum.iso7064 import mod_97_10

from apps.safety.findings import Category, Kind, Match
from apps.safety.text import lower, mentions

CHECKSUMS: dict[str, Callable[[str], bool]] = {
    "luhn": luhn.is_valid,
    "isin": isin.is_valid,
    "iban": lambda number: mod_97_10.is_valid(number[4:] + number[:4]),
}

_SECONDS = 2.0
_SEPARATORS = re.compile(r"[\s_.-]+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
# Between a caption and its value, in prose, JSON, an address, Markdown or HTML. A full stop
# may end an abbreviation such as "no." or "D.O.B.", but not a sentence.
_MARKUP = r"""(?:[ \t\\"'*`>]|</?\w{1,6}>){0,6}"""
_JOINT = r"(?:(?:is|was) |[:=#：]{1,2}(?:\r?\n)?|[-–(/]|[,|] |为|是)?"
_GAP = rf"(?:(?<=\b\w\w?)\.|\))?{_MARKUP}{_JOINT}{_MARKUP}"


@dataclass(frozen=True)
class Description:
    kind: Kind
    # Empty to report any field that has a caption as its name.
    pattern: str
    # With these, a value counts only right after one, or in a field whose name ends with one.
    captions: Sequence[str] = ()
    checksum: str = ""


def _spelt(name: str) -> str:
    return lower(_HUMP.sub("_", name))


class _Compiled:
    def __init__(self, described: Description) -> None:
        import regex

        self.kind, self._checksum = described.kind, CHECKSUMS.get(described.checksum)
        self._names_fields = not described.pattern
        phrases = [_SEPARATORS.split(lower(each).strip()) for each in described.captions]
        # Any text has a single letter, so "d o b" is looked for as it is written.
        self.cues = {words[0] if words[0][1:] else ".".join(words) for words in phrases}
        self.parents = {words[0] for words in phrases if len(words) > 1}
        longest_first = sorted(phrases, key=lambda words: -len("".join(words)))
        caption = "|".join("[ _.-]?".join(map(re.escape, words)) for words in longest_first)
        self.key = re.compile(rf"(?<![a-z])(?:{caption})s?$") if phrases else None
        value = rf"(?P<_value>{described.pattern})(?![A-Za-z0-9])"
        self._whole = regex.compile(rf"\s*{value}")
        # With nothing before it, the library skips quickly to where a value could start.
        self._anywhere = None if phrases else regex.compile(described.pattern)
        lead = rf"(?i:{caption})(?![A-Za-z]){_GAP}" if phrases else ""
        # In JSON that is held as text, a line starts after a written \n.
        self._within = regex.compile(rf"(?:(?<![A-Za-z0-9])|(?<=\\[nt])){lead}{value}")

    def find(self, text: str, key: str, *, is_named: bool, is_mentioned: bool) -> list[Match]:
        if self._names_fields:
            # A key comes as text of its own, which matters where its value is a short number.
            is_name = key in ("", "columns", "headers") and len(text) < 100
            is_key = is_name and self.key and self.key.fullmatch(_spelt(text))
            return [Match(self.kind, 0, len(text))] if is_named or is_key else []
        found: list[Any] = []
        try:
            if is_named and (whole := self._whole.match(text, timeout=_SECONDS)):
                found.append(whole)
            if self._anywhere:
                is_mentioned = bool(self._anywhere.search(text, timeout=_SECONDS))
            if is_mentioned:
                found += self._within.finditer(text, timeout=_SECONDS)
        except TimeoutError:
            # What could not be searched is taken to hold it.
            return [Match(self.kind, 0, len(text))]
        return [Match(self.kind, *each.span("_value")) for each in found if self._holds(each)]

    def _holds(self, found: Any) -> bool:
        value = found["_value"]
        if self._checksum:
            return self._checksum(value.replace(" ", "").replace("-", ""))
        return bool(value)


class _Group:
    def __init__(self, members: Sequence[_Compiled]) -> None:
        self._captioned = [each for each in members if each.key]
        self._bare = [each for each in members if not each.key]
        self._cues = sorted({cue for each in members for cue in each.cues})
        self._named = lru_cache(maxsize=4096)(self._find_named)
        # Half of all texts are keys, and the same few come again and again.
        self._remembered = lru_cache(maxsize=4096)(self._is_plain)

    def find(self, text: str, key: str) -> Iterator[Match]:
        if not key and len(text) <= 32 and text.isidentifier() and self._remembered(text):
            return
        yield from self._find(text, key)

    def _find(self, text: str, key: str) -> Iterator[Match]:
        named, lowered = self._named(key), lower(text)
        if named or mentions(lowered, self._cues):
            for each in self._captioned:
                is_named, is_mentioned = each in named, mentions(lowered, each.cues)
                if is_named or is_mentioned:
                    yield from each.find(text, key, is_named=is_named, is_mentioned=is_mentioned)
        for each in self._bare:
            yield from each.find(text, key, is_named=False, is_mentioned=True)

    def _is_plain(self, name: str) -> bool:
        return not any(self._find(name, ""))

    def _find_named(self, key: str) -> list[_Compiled]:
        key = _spelt(key)
        return [each for each in self._captioned if each.key and each.key.search(key)]


class Described:
    """Raises `regex.error` for a bad pattern."""

    def __init__(self, descriptions: Sequence[Description]) -> None:
        compiled = [_Compiled(each) for each in descriptions]
        self.slugs = frozenset(each.kind.slug for each in compiled)
        # Inside an object of such a name, the field `name` goes by `patient_name`.
        self.parents = frozenset(word for each in compiled for word in each.parents)
        self.masked = _Group([c for c in compiled if c.kind.category is Category.regulated])
        self.noted = _Group([c for c in compiled if c.kind.category is Category.noted])
