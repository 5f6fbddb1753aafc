"""Translating what the hub stored in English, such as why a task failed.

Agents and the API read those texts too, so they are recognised when a page shows them.
"""

import re
from functools import cache

from django.conf import settings
from django.utils.translation import get_language, gettext, trans_real

_PLACEHOLDER = re.compile(r"%\((\w+)\)[.\d]*[sdfg]")
# A field or a file, and what is wrong with it.
_PLACE = re.compile(r"(\S+(?: file)?): ([A-Z].+)", re.DOTALL)
# With fewer fixed characters, a sentence would also match what agents and people write.
_LEAST_FIXED = 12
_LONGEST = 1000


def translated(text: object) -> str:
    """Its leading sentences in the reader's language, as far as the catalogue has them."""
    rest, language = str(text), get_language()
    if language == settings.LANGUAGE_CODE or len(rest) > _LONGEST:
        return rest
    if (whole := gettext(rest)) != rest:
        return whole
    for fixed, sentence in _sentences(language):
        if fixed in rest and (found := _pattern(sentence).match(rest)):
            return _filled(gettext(sentence), found) + translated(rest[found.end() :])
    if (place := _PLACE.fullmatch(rest)) and (said := translated(place[2])) != place[2]:
        return f"{gettext(place[1])}: {said}"
    return rest


def _filled(sentence: str, found: re.Match[str]) -> str:
    return _PLACEHOLDER.sub(lambda place: found[place[1]], sentence)


@cache
def _sentences(language: str) -> list[tuple[str, str]]:
    """Each after its longest fixed part, with the most specific first."""
    catalogue = trans_real.translation(language)._catalog  # type: ignore[attr-defined]
    found = []
    for sentence, _translation in catalogue.items():
        if isinstance(sentence, str) and re.search(r"(\.|[:,] [a-z ]*%\(\w+\)s)\Z", sentence):
            parts = _PLACEHOLDER.split(sentence)
            fixed, names = max(parts[::2], key=len), parts[1::2]
            if len("".join(parts[::2])) >= _LEAST_FIXED and len(set(names)) == len(names):
                found.append((fixed, sentence))
    return sorted(found, key=lambda each: (-len(each[0]), -len(each[1])))


@cache
def _pattern(sentence: str) -> re.Pattern[str]:
    parts = _PLACEHOLDER.split(sentence)
    pattern = re.escape(parts[0])
    for name, after in zip(parts[1::2], parts[2::2], strict=True):
        value = r"\S+" if not pattern else ".{1,200}?" if after else ".*"
        pattern += f"(?P<{name}>{value}){re.escape(after)}"
    return re.compile(pattern + r"(?: |\Z)", re.DOTALL)
