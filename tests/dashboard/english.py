"""Finds English on a Chinese page."""

import json
import re
from contextlib import suppress
from html.parser import HTMLParser
from pathlib import Path

import polib

CATALOGUES = sorted(Path(__file__).parents[2].glob("apps/*/locale/zh_Hans/LC_MESSAGES/django.po"))
_SPOKEN = re.compile(
    r"title|placeholder|alt|aria-label|hx-confirm|data-(.*text|confirm|announce|copied|unreachable)"
)
_VERBATIM = {"pre", "code", "kbd", "textarea"}
_EMPTY = {"br", "hr", "img", "input", "link", "meta"}
# A name such as read_file or agent-1f3a is no word.
_WORD = r"(?<![\w./:@=*-])[A-Za-z']{2,}(?![\w/@=(]|[.:-][\w*])"
_PHRASE = re.compile(rf"{_WORD}(?: {_WORD})*", re.ASCII)
# A page must translate these, although a caller sent them.
_CHOICES = {"decision", "domain", "effect", "kind", "level", "mode", "priority", "scope", "type"}

# Products and formats, and names that the API gives to things.
_NAMES = [
    *("WisHub", "OpenAI Agents SDK", "LangChain", "Pydantic AI", "Prometheus", "Monty"),
    *(
        "JSON Lines",
        "GraphML",
        "Cypher",
        "MB",
        "PID",
        "PostgreSQL",
        "CREDIT",
        "stdio",
        "general",
        "default",
    ),
    # What `World` calls its unit, and the titles of pages repeat.
    "unit",
]


class Texts(HTMLParser):
    """What a person reads or hears, except for code and whatever declares that it is English."""

    def __init__(self, html):
        super().__init__()
        self.found, self._verbatim = [], [False]
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = {name: value or "" for name, value in attributes}
        is_verbatim = self._verbatim[-1] or given.get("translate") == "no"
        is_verbatim |= tag != "html" and given.get("lang") == "en"
        is_code = tag in _VERBATIM or "mono" in given.get("class", "").split()
        if not is_verbatim and not is_code:
            self.found += [value for name, value in given.items() if _SPOKEN.fullmatch(name)]
        if tag not in _EMPTY:
            self._verbatim.append(is_verbatim or is_code)

    def handle_endtag(self, tag):
        if tag not in _EMPTY and len(self._verbatim) > 1:
            self._verbatim.pop()

    def handle_data(self, data):
        if not self._verbatim[-1]:
            self.found.append(data)


def phrases(html):
    return {phrase for text in Texts(html).found for phrase in _PHRASE.findall(text)}


class Reader:
    """Accepts what callers sent to the hub, and the English terms that the Chinese texts keep."""

    def __init__(self, bodies=()):
        known = [*_NAMES]
        for entry in (entry for path in CATALOGUES for entry in polib.pofile(path)):
            for text in entry.msgstr, *entry.msgstr_plural.values():
                known.append(re.sub(r"%\(\w+\)", "", text))
        for body in bodies:
            with suppress(ValueError):
                known += _strings(json.loads(body))
        self._known = " | ".join(f" {p} " for text in set(known) for p in _PHRASE.findall(text))

    def untranslated(self, html):
        return sorted(phrase for phrase in phrases(html) if f" {phrase} " not in self._known)


def _strings(value):
    if isinstance(value, dict):
        return _strings([item for key, item in value.items() if key not in _CHOICES])
    if isinstance(value, list):
        return [text for item in value for text in _strings(item)]
    return [value] if isinstance(value, str) else []
