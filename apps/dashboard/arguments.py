"""A call's arguments as a person reads and edits them."""

import difflib
import json
from dataclasses import dataclass
from typing import Any, Literal

from django.http import QueryDict
from django.utils.translation import gettext as _

from apps.core import payloads
from apps.core.errors import Invalid

_EDIT_PAIRS = [("oldText", "newText"), ("old_string", "new_string"), ("old_str", "new_str")]
# Beyond this, comparing lines takes too long; the old and new text are shown whole instead.
_LONGEST_COMPARED = 1000

Diff = list[tuple[str, str]]


@dataclass(frozen=True)
class Argument:
    name: str
    # What its editor holds, and in which form: a string as it is, strings one a line, or JSON.
    text: str
    form: Literal["text", "lines", "json"]
    diffs: list[Diff]

    @property
    def rows(self) -> int:
        return min(14, sum(1 + len(line) // 70 for line in self.text.split("\n")))

    @property
    def items(self) -> list[str]:
        return self.text.split("\n")

    def value_of(self, text: str) -> Any:
        if self.form == "lines":
            return [line for line in text.split("\n") if line]
        return payloads.loads(text) if self.form == "json" else text


def describe(arguments: dict[str, Any]) -> list[Argument]:
    return [_describe(name, value) for name, value in arguments.items()]


def _describe(name: str, value: Any) -> Argument:
    def survives_a_form(text: Any) -> bool:
        # Browsers turn every line ending into CRLF, so a CR of the text's own would be lost.
        return isinstance(text, str) and text != "" and "\r" not in text

    members = value if isinstance(value, list) else []
    if survives_a_form(value):
        return Argument(name, value, "text", [])
    if members and all(survives_a_form(member) and "\n" not in member for member in members):
        return Argument(name, "\n".join(members), "lines", [])
    edits = [_edit(member) for member in members]
    return Argument(name, pretty(value), "json", edits if all(edits) else [])


def file_edit(arguments: dict[str, Any]) -> Diff:
    """The change, where the old and the new text are themselves arguments."""
    return _edit({k: v for k, v in arguments.items() if any(k in pair for pair in _EDIT_PAIRS)})


def edited(arguments: dict[str, Any], form: QueryDict) -> dict[str, Any] | None:
    """What the editor's fields say, or None if the person did not open it."""
    if form.get("editor") == "json":
        return read_object(str(form.get("arguments", "")))
    if form.get("editor") != "fields":
        return None
    changed = {}
    for index, argument in enumerate(describe(arguments)):
        text = str(form.get(f"argument-{index}", argument.text)).replace("\r\n", "\n")
        try:
            changed[argument.name] = argument.value_of(text)
        except Invalid as error:
            raise Invalid(f"{argument.name}: {error.message}", code=error.code) from None
    return changed


def blank(schema: dict[str, Any]) -> dict[str, Any]:
    """The required arguments with empty values, for a person to fill in."""
    empty = {"array": [], "object": {}, "boolean": False, "integer": 0, "number": 0}
    properties, required = schema.get("properties", {}), schema.get("required")
    kinds = {name: p.get("type") for name, p in properties.items() if isinstance(p, dict)}
    names = required if isinstance(required, list) else []
    return {name: empty.get(str(kinds.get(name)), "") for name in names}


def read_object(text: str) -> dict[str, Any]:
    value = payloads.loads(text)
    if not isinstance(value, dict) or not payloads.is_storable(value):
        raise Invalid(_("The arguments must be a JSON object without NUL characters."))
    return value


def pretty(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


def diff(old: str, new: str) -> Diff:
    """Lines, each with its sign: "-", "+" or " "."""
    before, after = old.split("\n"), new.split("\n")
    if len(before) + len(after) > _LONGEST_COMPARED:
        return [("-", line) for line in before] + [("+", line) for line in after]
    marked: Diff = []
    for tag, a, b, c, d in difflib.SequenceMatcher(None, before, after).get_opcodes():
        if tag == "equal":
            marked += [(" ", line) for line in before[a:b]]
        else:
            marked += [("-", line) for line in before[a:b]] + [("+", line) for line in after[c:d]]
    return marked


def changes(old: Any, new: Any) -> Diff:
    """Without JSON's commas, or removing a list's last item would also change the one before."""
    return diff(*(pretty(value).replace(",\n", "\n") for value in (old, new)))


def _edit(item: Any) -> Diff:
    # Only an object with nothing else in it: a diff must not hide a field from the reviewer.
    for old, new in _EDIT_PAIRS if isinstance(item, dict) else ():
        if item.keys() == {old, new} and all(isinstance(text, str) for text in item.values()):
            return diff(item[old], item[new])
    return []
