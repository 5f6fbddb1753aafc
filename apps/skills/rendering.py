"""Write a SKILL.md that every client reads alike."""

import re

from apps.skills.model import Skill
from apps.skills.names import distinct_name
from apps.skills.text import with_lf

LONGEST = {"description": 1024, "compatibility": 500}
# Metadata that the hub adds on the way out, and that is no part of the skill.
OWN_PREFIX = "wishub_"
# Where an export keeps the author's own `audit_hash`, since the hub's takes its place.
STATED_HASH = f"{OWN_PREFIX}stated_audit_hash"
# The most that the MCP SDK reads.
MAX_FRONTMATTER = 65_536
_LONGEST_KEY = 1000

_NEEDS_QUOTES = re.compile(
    r": | #|---|[: ]$|^(?i:y|n|yes|no|on|off|true|false|null)$|^[eE][-+]?\d+$"
)
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t"}


def render(skill: Skill, strict: bool = True) -> bytes:
    """With `strict` off, nothing is cut to the length that clients allow."""
    fields, metadata = _fields(skill, strict=strict)
    if strict:
        _drop_what_overflows(fields, metadata)
    body = with_lf(skill.body).strip("\n")
    text = f"---\n{_yaml(fields, metadata)}---\n" + (f"\n{body}\n" if body else "")
    return text.encode(errors="replace")


def frontmatter_size(skill: Skill) -> int:
    return len(_yaml(*_fields(skill, strict=True)))


def cut(text: str, limit: int) -> str:
    # JavaScript clients count an emoji as two characters.
    units = text.encode("utf-16-le", "replace")
    if len(units) <= 2 * limit:
        return text
    return units[: 2 * limit - 2].decode("utf-16-le", "ignore").rstrip() + "…"


def _fields(skill: Skill, *, strict: bool) -> tuple[dict[str, str], dict[str, str]]:
    name = distinct_name(skill.name)
    fields = {
        "name": name,
        "description": skill.description.strip() or name,
        "license": skill.license.strip(),
        "compatibility": skill.compatibility.strip(),
        "allowed-tools": skill.allowed_tools.strip(),
    }
    metadata = dict(skill.metadata)
    for key, limit in LONGEST.items():
        if strict and (short := cut(fields[key], limit)) != fields[key]:
            metadata[OWN_PREFIX + key], fields[key] = fields[key], short
    return fields, metadata


def _drop_what_overflows(fields: dict[str, str], metadata: dict[str, str]) -> None:
    """`parse` refuses frontmatter this long, but a skill may be built without it."""
    excess = len(_yaml(fields, metadata)) - MAX_FRONTMATTER + 100
    if excess <= 0:
        return
    optional = [(fields, "license"), (fields, "allowed-tools"), *((metadata, k) for k in metadata)]
    optional.sort(key=lambda item: (-len(item[1] + item[0][item[1]]), item[1]))
    for count, (owner, key) in enumerate(optional, 1):
        if (value := owner.pop(key)) or owner is metadata:
            excess -= len(_scalar(key) + _scalar(value))
        if excess <= 0:
            metadata[f"{OWN_PREFIX}omitted"] = f"fields too long for clients: {count}"
            return


def _yaml(fields: dict[str, str], metadata: dict[str, str]) -> str:
    lines = [f"{key}: {_scalar(value)}\n" for key, value in fields.items() if value]
    if metadata:
        lines.append("metadata:\n")
    for key, value in sorted(metadata.items()):
        written = _scalar(key)
        written = written if len(written.encode()) < _LONGEST_KEY else f"? {written}\n  "
        lines.append(f"  {written}: {_scalar(value)}\n")
    return "".join(lines)


def _scalar(text: str) -> str:
    """PyYAML's emitter cannot escape `---`, where skills-ref ends the frontmatter."""
    if text[:1].isalpha() and text.isprintable() and not _NEEDS_QUOTES.search(text):
        return text
    return '"' + "".join(map(_escaped, text)).replace("---", "--\\x2d") + '"'


def _escaped(character: str) -> str:
    if character in _ESCAPES or character.isprintable():
        return _ESCAPES.get(character, character)
    code = 0xFFFD if "\ud800" <= character <= "\udfff" else ord(character)
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"
