"""A workflow's file, in YAML or JSON, and the line on which each of its fields stands."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import yaml
from django.utils.translation import gettext as _

from apps.core import limits, payloads
from apps.core.errors import Invalid
from apps.workflows.errors import Mistake

Lines = dict[tuple[str, ...], int]

_Loader: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
# JSON's scalars alone, so that `no`, `007` and `2026-01-01` stay text.
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,99})(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_WORDS |= {case(word): value for word, value in _WORDS.items() for case in (str.title, str.upper)}


@dataclass(frozen=True)
class Source:
    fields: dict[str, Any]
    lines: Lines

    def locate(self, mistake: Mistake) -> Mistake:
        """Name the line of the deepest part of its place that the file has."""
        for depth in range(len(mistake.place), 0, -1):
            if line := self.lines.get(mistake.place[:depth]):
                return mistake.on_line(line)
        return mistake


def load(text: str) -> Source:
    text, lines = text.removeprefix("\ufeff"), Lines()
    if text.lstrip().startswith("{"):
        try:
            fields = payloads.loads(text)
        except Invalid as error:
            raise Mistake((), error.message) from None
        # Most JSON is also YAML, whose parser knows lines.
        with suppress(Mistake):
            _read_yaml(text, lines)
    else:
        fields = _read_yaml(text, lines)
    if not isinstance(fields, dict):
        raise Mistake((), _("The file must be a map that has a `workflow`.")).on_line(1)
    return Source(fields, lines)


def _read_yaml(text: str, lines: Lines) -> Any:
    """Built from the parser's events, so that no tag is obeyed and no alias is expanded."""
    documents: list[Any] = []
    try:
        events = yaml.parse(text, _Loader)
        for event in events:
            if isinstance(event, yaml.NodeEvent):
                if documents:
                    raise _at(event, _("A file holds one workflow."))
                documents.append(_value(event, events, (), lines))
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        before = text.encode(errors="replace")[: getattr(error, "position", 0)]
        line = mark.line if mark else before.count(b"\n")
        cause = getattr(error, "problem", None) or str(error).partition("\n")[0]
        message = _("That is not valid YAML: %(cause)s") % {"cause": cause}
        raise Mistake((), message).on_line(line + 1) from None
    return documents[0] if documents else None


def _value(event: Any, events: Iterator[Any], place: tuple[str, ...], lines: Lines) -> Any:
    lines.setdefault(place, event.start_mark.line + 1)
    if isinstance(event, yaml.AliasEvent) or event.tag:
        raise _at(event, _("YAML aliases and tags are not read. Write the value out."))
    if isinstance(event, yaml.ScalarEvent):
        return event.value if event.style else _plain(event.value)
    if len(place) >= limits.NESTING:
        raise _at(event, _("This is nested more than %(limit)d deep.") % {"limit": limits.NESTING})
    if isinstance(event, yaml.SequenceStartEvent):
        items = enumerate(_until_the_end(events))
        return [_value(item, events, (*place, str(index)), lines) for index, item in items]
    fields: dict[str, Any] = {}
    for key in _until_the_end(events):
        if not isinstance(key, yaml.ScalarEvent):
            raise _at(key, _("A key must be text. Put a value that starts with {{ in quotes."))
        if key.value in fields:
            name = payloads.shorten(key.value, 80)
            raise _at(key, _("%(name)s is given twice.") % {"name": name})
        lines[*place, key.value] = key.start_mark.line + 1 if key.start_mark else 0
        fields[key.value] = _value(next(events), events, (*place, key.value), lines)
    return fields


def _until_the_end(events: Iterator[Any]) -> Iterator[Any]:
    while not isinstance(event := next(events), yaml.CollectionEndEvent):
        yield event


def _plain(text: str) -> Any:
    if _NUMBER.fullmatch(text) and math.isfinite(number := json.loads(text)):
        return number
    return _WORDS.get(text, text)


def _at(event: Any, cause: str) -> Mistake:
    return Mistake((), cause).on_line(event.start_mark.line + 1)
