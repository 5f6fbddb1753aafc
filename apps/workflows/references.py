"""`{{step.field}}` in a step's inputs: finding references, and putting values in their place."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from apps.core import payloads
from apps.workflows.errors import Mistake, Place

# Sources other than steps.
INPUTS, WORKFLOW = "inputs", "workflow"
MAX_INPUT_BYTES = 1 << 20

_BRACES = re.compile(r"\\\{\{|\{\{(?!\{)(?:([^{}]*)\}\})?")
_PART = re.compile(r'\.([\w-]+)|\[(-?[0-9]{1,9})\]|\["([^"]*)"\]')
_PATH = re.compile(rf"([\w-]+)((?:{_PART.pattern})*)")
_INDEX = re.compile(r"-?[0-9]{1,9}")


@dataclass(frozen=True)
class Reference:
    source: str
    path: tuple[str, ...]
    text: str
    place: Place

    def mistake(self, cause: str) -> Mistake:
        return Mistake(self.place, f"{payloads.shorten(self.text, 200)}: {cause}")

    def follow(self, value: Any) -> Any:
        for depth, part in enumerate(self.path):
            if isinstance(value, dict) and part in value:
                value = value[part]
            elif isinstance(value, list) and _is_within(part, value):
                value = value[int(part)]
            else:
                raise self.mistake(_lack(".".join([self.source, *self.path[:depth]]), part, value))
        return value


def find(value: Any, place: Place = ()) -> Iterator[Reference]:
    if isinstance(value, str):
        yield from (piece for piece in _pieces(value, place) if isinstance(piece, Reference))
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from find(item, (*place, key))


def fill(inputs: dict[str, Any], source: Callable[[str], Any], place: Place) -> dict[str, Any]:
    """One pass over what the author wrote, so a value that looks like a reference stays text."""
    room = MAX_INPUT_BYTES - len(payloads.dumps(inputs))

    def value_of(reference: Reference) -> Any:
        nonlocal room
        value = reference.follow(source(reference.source))
        if (room := room - len(payloads.dumps(value))) < 0:
            raise reference.mistake(_("A step's inputs may be 1 MiB at most."))
        return value

    def walk(value: Any, at: Place) -> Any:
        if isinstance(value, dict):
            return {key: walk(item, (*at, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [walk(item, (*at, index)) for index, item in enumerate(value)]
        if not isinstance(value, str):
            return value
        parts = [p if isinstance(p, str) else value_of(p) for p in _pieces(value, at)]
        return parts[0] if len(parts) == 1 else "".join(map(as_text, parts))

    return dict(walk(inputs, place))


def _pieces(text: str, place: Place) -> Iterator[str | Reference]:
    done = 0
    for braces in _BRACES.finditer(text):
        if braces.start() > done:
            yield text[done : braces.start()]
        done = braces.end()
        if braces[0].startswith("\\"):
            yield "{{"
        elif path := _PATH.fullmatch((braces[1] or "").strip()):
            parts = tuple("".join(groups) for groups in _PART.findall(path[2]))
            yield Reference(path[1], parts, braces[0], place)
        else:
            shown = braces[0] if braces[1] is not None else text[braces.start() :]
            cause = _("A reference looks like {{step.field}}. For plain braces, write \\{{.")
            raise Reference("", (), shown, place).mistake(cause)
    if done < len(text):
        yield text[done:]


def _is_within(part: str, items: list[Any]) -> bool:
    return bool(_INDEX.fullmatch(part)) and -len(items) <= int(part) < len(items)


def _lack(holder: str, part: str, value: Any) -> str:
    facts = {"holder": payloads.shorten(holder, 200), "part": payloads.shorten(part, 80)}
    if isinstance(value, dict):
        fields = payloads.shorten(", ".join(value), 200) or "—"
        message = _("%(holder)s has no field %(part)s. Its fields are: %(fields)s.")
        return message % (facts | {"fields": fields})
    if isinstance(value, list):
        message = _("%(holder)s is a list of %(count)d, and has no item %(part)s.")
        return message % {**facts, "count": len(value)}
    return _("%(holder)s is neither an object nor a list, so it has no %(part)s.") % facts


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
