"""Finding listed names in a call, in time that does not grow with the list."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import groupby

MOST_WORDS = 30

_MARKS = re.compile(r"[\u0300-\u036f'’ʼ`\u00ad\u200b-\u200f\u2060\ufeff]")
_INITIAL = re.compile(r"\.(?<=\b\w\.)(?=\w\b)")
# Chinese and Japanese have no spaces, so each of their characters is a word.
_WORD = re.compile(r"[^\W_\u3040-\u30ff\u3400-\u9fff]+|[\u3040-\u30ff\u3400-\u9fff]")
_PLAIN = str.maketrans({"ł": "l", "ø": "o", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_SPACED = {code: " " for code in range(128) if not chr(code).isalnum()}
_FORMS = frozenset(
    "ag bv co corp corporation gmbh inc jsc limited llc llp ltd nv oao ooo plc sa sarl spa".split()  # noqa: SIM905
)


def words(text: str) -> list[str]:
    """Without case, accents or punctuation."""
    if text.isascii():
        # The same as below, several times faster.
        plain = _INITIAL.sub("", text.lower().replace("'", "").replace("`", ""))
        return plain.translate(_SPACED).split()
    text = unicodedata.normalize("NFKD", text).casefold().translate(_PLAIN)
    return _WORD.findall(_INITIAL.sub("", _MARKS.sub("", text)))


class Index:
    """A name matches where its words stand together, in any order: `Doe, John` is `John Doe`."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names: dict[tuple[str, ...], str] = {}
        for name in names:
            parts = words(name)
            self._names[tuple(sorted(parts))] = name
            while len(parts) > 2 and parts[-1] in _FORMS:
                parts.pop()
                self._names.setdefault(tuple(sorted(parts)), name)
        self._words = frozenset(word for key in self._names for word in key)
        self._sizes = sorted({len(key) for key in self._names})

    def find(self, texts: Iterable[str]) -> str:
        """The first listed name in these. One may span two, as a first and a last name do."""
        said = words(" ".join(texts)) if self._names else []
        if self._words.isdisjoint(said):
            return ""
        for is_known, group in groupby(said, self._words.__contains__):
            run = list(group) if is_known else []
            for size in self._sizes:
                if size > len(run):
                    break
                for start in range(len(run) - size + 1):
                    if name := self._names.get(tuple(sorted(run[start : start + size]))):
                        return name
        return ""
