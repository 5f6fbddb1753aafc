"""The YAML at the top of a SKILL.md, read as text and repaired where the meaning is plain."""

import json
import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import yaml

from apps.skills.model import Note, error_at

_MAX_DEPTH = 16
_Loader: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_KEY = re.compile(r"""(\w[\w .-]*+|"[^"]*+"|'[^']*+'):(?:[ \t]++(.*)|$)""")


@dataclass(frozen=True)
class Node:
    value: "str | list[Node] | dict[str, Node]"
    line: int
    unquoted: bool = False
    # How a list or map in brackets was written, since its author may have meant text.
    inline: str = ""

    def data(self) -> object:
        if isinstance(self.value, dict):
            return {key: node.data() for key, node in self.value.items()}
        if isinstance(self.value, list):
            return [node.data() for node in self.value]
        return self.value.strip()


class _NotYaml(Exception):
    pass


def load(block: str, line: int, notes: list[Note]) -> dict[str, Node]:
    """The fields of a block that starts on `line`."""
    # Some editors strip the ends of lines, which would change a folded value.
    block = "\n".join(text.rstrip(" \t") for text in block.split("\n"))
    with suppress(_NotYaml):
        return _Reader(block, line).fields(notes)
    if pasted := re.search(r"(?m)(?:^|:)\xa0", block):
        at = line + block.count("\n", 0, pasted.start())
        notes.append(Note(at, "YAML needs plain spaces. No-break spaces were read as such."))
        block = block.replace("\xa0", " ")
    if tab := re.search(r"^ *\t", block, re.MULTILINE):
        at = line + block.count("\n", 0, tab.start())
        notes.append(Note(at, "YAML is indented with spaces. Tabs were read as spaces."))
        block = re.sub(r"(?m)^[ \t]+", lambda indent: indent[0].expandtabs(4), block)
    return _field_by_field(block, line, notes, depth=0)


def _field_by_field(block: str, line: int, notes: list[Note], depth: int) -> dict[str, Node]:
    lines = textwrap.dedent(block).split("\n")
    starts = sorted({0, len(lines), *(at for at, text in enumerate(lines) if _KEY.match(text))})
    fields: dict[str, Node] = {}
    for start, end in pairwise(starts):
        try:
            found = _Reader("\n".join(lines[start:end]), line + start).fields(notes)
        except _NotYaml:
            found = _repaired(lines[start:end], line + start, notes, depth)
        for key, node in found.items():
            _put(fields, key, node, notes)
    return fields


def _repaired(lines: list[str], line: int, notes: list[Note], depth: int) -> dict[str, Node]:
    head = _KEY.match(lines[0])
    rest = [(at, text) for at, text in enumerate(lines) if text.strip() and text[0] != "#"]
    strays = [at for at, text in rest if not head or (at and text[0] not in " -")]
    if strays or not head:
        raise error_at(line + min(strays, default=0), "Expected a field, as in `key: value`.")
    key, first = head[1].strip("\"' "), (head[2] or "").strip()
    below = [text.strip() for _, text in rest[1:]]
    if not first and below and _KEY.match(below[0]) and key != "description" and depth < 2:
        inner = _field_by_field("\n".join(lines[1:]), line + 1, notes, depth + 1)
        return {key: Node(inner, line)}
    value = " ".join(below if re.fullmatch(r"[|>][+-]?", first) else [first, *below]).strip()
    if value.startswith(("'", '"')):
        if value.count(value[0]) == 1:
            raise error_at(line, f"The quote that opens {key!r} is never closed.")
        value = _without_quotes(value)
    notes.append(Note(line, f"{key!r} is not valid YAML, and was read as text. Put it in quotes."))
    return {key: Node(value, line)}


def _without_quotes(value: str) -> str:
    # JSON writes an emoji as two escapes, which YAML refuses.
    with suppress(ValueError):
        return str(json.loads(value)).encode().decode()
    is_wrapped = value[-1] == value[0] and f" {value[0]}" not in value
    return value[1:-1] if is_wrapped else value


def _put(fields: dict[str, Node], key: str, node: Node, notes: list[Note]) -> None:
    if key in fields:
        notes.append(Note(node.line, f"{key!r} is given twice. This one counts."))
    fields[key] = node


class _Reader:
    """Builds nodes from parser events, so that no scalar is typed and no alias is expanded."""

    def __init__(self, text: str, line: int) -> None:
        self._text, self._line = text, line
        self._notes: list[Note] = []
        self._anchors: set[str] = set()
        self._has_markup = False

    def fields(self, notes: list[Note]) -> dict[str, Node]:
        try:
            documents = self._children(yaml.parse(self._text, _Loader), depth=0)[0]
        except (yaml.YAMLError, ValueError, OverflowError):
            raise _NotYaml from None
        value = documents[0].value if documents else {}
        if self._has_markup or len(documents) > 1 or not isinstance(value, dict):
            raise _NotYaml
        notes += self._notes
        return value

    def _children(self, events: Iterator[Any], depth: int) -> tuple[list[Node], int]:
        """The nodes up to the end of the open list or map, and the offset of that end."""
        nodes: list[Node] = []
        for event in events:
            if isinstance(event, yaml.CollectionEndEvent):
                return nodes, event.end_mark.index if event.end_mark else 0
            if isinstance(event, yaml.NodeEvent):
                nodes.append(self._node(event, events, depth))
        return nodes, len(self._text)

    def _node(self, event: Any, events: Iterator[Any], depth: int) -> Node:
        line = self._line + event.start_mark.line
        if depth > _MAX_DEPTH:
            raise error_at(line, f"The frontmatter is nested more than {_MAX_DEPTH} deep.")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor in self._anchors:
                raise error_at(line, "YAML aliases are not read. Write the value out.")
            raise _NotYaml
        if event.anchor:
            self._anchors.add(event.anchor)
        # In `description: !important note` the first word is not meant as a tag.
        self._has_markup |= bool(event.anchor or event.tag)
        if isinstance(event, yaml.ScalarEvent):
            return Node(event.value, line, unquoted=not event.style)

        nodes, end = self._children(events, depth + 1)
        inline = self._text[event.start_mark.index : end] if event.flow_style else ""
        if inline:
            message = "Some clients refuse a value in brackets. Put it in quotes."
            self._notes.append(Note(line, message, warns=False))
        if isinstance(event, yaml.SequenceStartEvent):
            return Node(nodes, line, inline=inline)
        fields: dict[str, Node] = {}
        for key, node in zip(nodes[::2], nodes[1::2], strict=True):
            if not isinstance(key.value, str):
                raise _NotYaml
            _put(
                fields,
                key.value,
                Node(node.value, key.line, node.unquoted, node.inline),
                self._notes,
            )
        return Node(fields, line, inline=inline)
