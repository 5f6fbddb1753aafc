"""Text as terms. A term is a 64-bit hash, so nothing that a query says reaches SQL."""

import hashlib
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from operator import add

from py_rust_stemmers import SnowballStemmer  # type: ignore[import-untyped]

from apps.wisunits.models import Unit

LONGEST_FIELD = 200_000
MOST_QUERY_TERMS = 64
_LONGEST_WORD = 64

# Chinese, Japanese and Thai are written without spaces, and Korean joins its endings on.
_UNSPACED = "\u0e01-\u0e4e\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\U00020000-\U000323af"
_RUN = re.compile(f"[{_UNSPACED}]+")
_WORD = re.compile(f"[cf]#|c\\+\\+|[^\\W_{_UNSPACED}]+")
_ASCII_WORD = re.compile(r"[cf]#|c\+\+|[a-z0-9]+")
_ACCENT = re.compile("[\u0300-\u036f]")
_STEMMER = SnowballStemmer("english")
_STOP_WORDS = frozenset(
    """a about all am an and any are as at be been but by can could did do does for from had has
    have how i if in into is it its me my no not of on or our s should so some t than that the
    their them then there these they this those to us was we were what when where which while who
    why will with would you your""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Field:
    """Each spaced word's stem and then each pair of unspaced characters, in order."""

    terms: list[int]
    characters: str

    def counts(self) -> Counter[int]:
        counts = Counter(self.terms)
        counts.update(map(_term, self.characters))
        return counts


@dataclass(frozen=True)
class Fields:
    heading: Field
    description: Field
    body: Field


def fields_of(unit: Unit) -> Fields:
    document = unit.head.document
    words, code = document["layer_3"], document["layer_1"].get("code", {}).get("content", "")
    return Fields(
        _field(unit.name, words["title"], *unit.tags, *words.get("title_i18n", {}).values()),
        _field(words["description"], *words.get("description_i18n", {}).values()),
        _field(words.get("explanation", ""), code),
    )


def labels_of(unit: Unit) -> set[int]:
    """Filters are terms too, so that they cost no more than a word."""
    names = ("name", "kind", "domain", "created_by")
    labels = {label(name, value) for name in names if (value := getattr(unit, name))}
    return labels | {label("namespace", unit.namespace_id), *(label("tags", t) for t in unit.tags)}


def label(name: str, value: str) -> int:
    return _hash(f"{name}={value}")


def query_terms(query: str) -> list[int]:
    words, runs = _split(query)
    telling = [word for word in words if word not in _STOP_WORDS]
    pairs = [pair for run in runs for pair in _pairs(run)]
    found = [*telling, *pairs] or words
    return list(dict.fromkeys(map(_term, found)))[:MOST_QUERY_TERMS]


def _field(*texts: str) -> Field:
    words, runs = _split("\n".join(texts))
    pairs = [pair for run in runs if len(run) > 1 for pair in _pairs(run)]
    return Field(list(map(_term, words + pairs)), "".join(runs))


def _split(text: str) -> tuple[list[str], list[str]]:
    text = text[:LONGEST_FIELD]
    if text.isascii():
        return _ASCII_WORD.findall(text.lower()), []
    text = _ACCENT.sub("", unicodedata.normalize("NFKD", text)).casefold()
    text = unicodedata.normalize("NFC", text)[:LONGEST_FIELD]
    return _WORD.findall(text), _RUN.findall(text)


def _pairs(run: str) -> list[str]:
    return list(map(add, run, run[1:])) or [run]


class _Terms(dict[str, int]):
    """Remembers words. Every word of every write passes here, and `lru_cache` is slower."""

    def __missing__(self, word: str) -> int:
        start = word[:_LONGEST_WORD]
        term = _hash(_STEMMER.stem_word(start) if start.isascii() else start)
        if len(self) >= 100_000:
            self.clear()
        if len(word) <= _LONGEST_WORD:
            self[word] = term
        return term


_term = _Terms().__getitem__


def _hash(text: str) -> int:
    digest = hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest()
    # Negative numbers are left for the keys of shared pages.
    return int.from_bytes(digest) >> 1
