"""What differs between two versions, part by part."""

import difflib
import json
from dataclasses import dataclass
from typing import Any

from apps.wisunits import skill_form, store
from apps.wisunits.documents import Document
from apps.wisunits.models import Version

_LARGEST_FILE = 512 * 1024
_FILES_READ = 8 * 1024 * 1024
# Finding the smallest difference takes quadratic time.
_MOST_LINES = 5000


@dataclass(frozen=True)
class Change:
    part: str
    status: str
    # Unified, without its two header lines. None for a file that is binary or too large.
    diff: str | None
    # Set when the executable bit changed.
    executable: bool | None = None

    @property
    def lines(self) -> list[tuple[str, str]]:
        lines = (self.diff or "").split("\n")
        return [("", line) if line[0] == "@" else (line[0], line[1:]) for line in lines if line]


def compare(old: Version | None, new: Version) -> list[Change]:
    before, after = _parts(old.document) if old else {}, _parts(new.document)
    changes = [
        Change(part, _status(part, before, after), _diff(before.get(part, ""), after.get(part, "")))
        for part in after | before
        if before.get(part) != after.get(part)
    ]
    had, has, room = old.files if old else {}, new.files, _FILES_READ
    for path in sorted(had | has):
        pair = [had.get(path), has.get(path)]
        if pair[0] != pair[1]:
            room -= sum(entry["size"] for entry in pair if entry and entry["size"] <= _LARGEST_FILE)
            one, other = (_text(entry) if room >= 0 else None for entry in pair)
            # What it replaces may be past showing, which must not hide the new text.
            is_shown = other is not None and (one is not None or bool(other))
            diff = _diff(one or "", other or "") if is_shown else None
            was, now = (bool(entry and entry["executable"]) for entry in pair)
            changes.append(Change(path, _status(path, had, has), diff, None if was == now else now))
    return changes


def _rest_of(document: Document) -> Document:
    """A skill's document without what its SKILL.md says."""
    rest = {key: value for key, value in document.items() if key not in ("name", "skill")}
    layer_2 = rest["layer_2"] = dict(rest["layer_2"])
    # In SKILL.md, a number or a list looks the same as its text.
    if typed := {k: v for k, v in layer_2.pop("metadata").items() if not isinstance(v, str)}:
        layer_2["metadata"] = typed
    told = ("description", "explanation")
    rest["layer_3"] = {k: v for k, v in rest["layer_3"].items() if k not in told}
    return rest


def _parts(document: Document) -> dict[str, str]:
    """Long texts stand apart, since inside JSON each would be one line."""
    rest = json.loads(json.dumps(document))
    parts = {"layer_1.code": rest["layer_1"].get("code", {}).pop("content", "")}
    if "skill" in document:
        parts["SKILL.md"], rest = skill_form.text_of(document), _rest_of(rest)
    else:
        parts["layer_3.explanation"] = rest["layer_3"].pop("explanation", "")
    parts["document"] = json.dumps(rest, indent=2, ensure_ascii=False, sort_keys=True)
    return {part: text for part, text in parts.items() if text}


def _status(part: str, before: dict[str, Any], after: dict[str, Any]) -> str:
    return "added" if part not in before else "removed" if part not in after else "changed"


def _text(entry: dict[str, Any] | None) -> str | None:
    if entry is None:
        return ""
    if entry["size"] > _LARGEST_FILE:
        return None
    # A script with a stray byte still runs, so it must still be shown.
    text = store.get(entry["sha256"]).decode(errors="replace").replace("\0", "\ufffd")
    return None if text.count("\ufffd") * 4 > len(text) else text


def _diff(old: str, new: str) -> str:
    before, after = (text.removesuffix("\n").split("\n") if text else [] for text in (old, new))
    if min(len(before), len(after)) > _MOST_LINES:
        return "\n".join([*(f"-{line}" for line in before), *(f"+{line}" for line in after)])
    return "\n".join(list(difflib.unified_diff(before, after, lineterm=""))[2:])
