"""From the bytes of a SKILL.md to the normal form."""

import json
import re
import unicodedata

from apps.skills import frontmatter
from apps.skills.frontmatter import Node
from apps.skills.model import Note, Skill, SkillError, error_at
from apps.skills.names import distinct_name, is_lossy
from apps.skills.rendering import (
    LONGEST,
    MAX_FRONTMATTER,
    OWN_PREFIX,
    STATED_HASH,
    cut,
    frontmatter_size,
)
from apps.skills.text import decode, encoding_of, with_lf

_FIELDS = ("name", "description", "license", "compatibility", "allowed-tools", "metadata")
_WISHUB_FIELDS = ("version", "author", "audit_hash", "egress_policy", "supported_backends")
# Leaves room for the metadata that the hub adds.
_MAX_FIELDS = 60_000
_MAX_NOTES = 50

_HUBS_HASH = re.compile(r"sha256:[0-9a-f]{64}")
_OPENING = re.compile(r"\s*+-{3,}+[^\S\n]*+(?:\n|\Z)")
_CLOSING = re.compile(r"^(?:-{3,}+|\.\.\.)[^\S\n]*+$", re.MULTILINE)
_NOT_TEXT = re.compile(r"(?i)true|false|null|~|[-+]?\.?\d[\d_]*+\.?\d*+(?:e[-+]?\d+)?|0x[\da-f]+|")
_HEADING = re.compile(r"^#{1,6}[ \t]++(\S.*)", re.MULTILINE)
_NOT_PROSE = re.compile(r"(?ms)^```.*?(?:^```|\Z)|<!--.*?(?:-->|\Z)|^(?:#|[-=*]{3}|\[?!\[)[^\n]*")


def parse(data: bytes, folder: str) -> Skill:
    """`folder` names the skill if its frontmatter does not. It may be ""."""
    return examine(data, folder)[0]


def examine(data: bytes, folder: str, *, must_match: bool = True) -> tuple[Skill, list[Note]]:
    """The skill, with every remark on how it is written."""
    notes: list[Note] = []
    text = _text(data, notes)
    nodes, body = _split(text, notes)
    fields, extras = _sort_fields(nodes, notes)
    metadata = _metadata(fields.pop("metadata", Node("", 1)), extras, notes)
    _drop_the_hubs_hash(metadata)
    values = {key: _field(key, node, notes) for key, node in fields.items()}
    lines = {key: fields[key].line if key in fields else 1 for key in _FIELDS}

    for key, limit in LONGEST.items():
        value, whole = values.get(key, ""), metadata.get(OWN_PREFIX + key, "")
        # Once the short one has been edited, the whole one is out of date.
        if whole and cut(whole, limit) == value:
            values[key] = whole
        elif len(value) > limit:
            message = f"The {key} is over {limit:,} characters. Clients get the start of it."
            notes.append(Note(lines[key], message))
    if "description" in fields and fields["description"].unquoted:
        _note_comment(text, lines["description"], notes)

    given = values.get("name", "")
    name = _name(given, lines["name"], _nfc(folder), body, notes)
    if given and is_lossy(given):
        metadata.setdefault("original_name", given)
    if must_match and folder and given == name != folder:
        notes.append(Note(lines["name"], f"The name {name!r} differs from its folder's name."))
    skill = Skill(
        name=name,
        description=values.get("description") or _description(body, lines["description"], notes),
        body=body,
        license=values.get("license", ""),
        compatibility=values.get("compatibility", ""),
        allowed_tools=values.get("allowed-tools", ""),
        metadata={k: v for k, v in sorted(metadata.items()) if not k.startswith(OWN_PREFIX)},
        original=data,
    )
    if frontmatter_size(skill) > _MAX_FIELDS:
        raise _too_long()
    notes = sorted(dict.fromkeys(notes), key=lambda note: note.line)
    warnings = [note for note in notes if note.warns]
    if len(warnings) > _MAX_NOTES:
        more = f"{len(warnings) - _MAX_NOTES} more warnings start here."
        warnings[_MAX_NOTES:] = [Note(warnings[_MAX_NOTES].line, more)]
    skill.warnings = list(map(str, warnings))
    return skill, notes


def _text(data: bytes, notes: list[Note]) -> str:
    try:
        text = decode(data)
    except UnicodeDecodeError as error:
        line = decode(data[: error.start], "replace").count("\n") + 1
        raise error_at(line, "This is not UTF-8 text. Save the file as UTF-8.") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise error_at(line, "There is a NUL byte. Save the file as UTF-8 text.")
    if not text.strip():
        raise error_at(1, "The file is empty.")
    if encoding_of(data) != "utf-8" or data.startswith("\ufeff".encode()):
        notes.append(Note(1, "Save the file as UTF-8 without a byte order mark.", warns=False))
    elif re.search(rb"\r(?!\n)", data[:200]):
        notes.append(Note(1, "End the lines with LF or CRLF.", warns=False))
    return text


def _split(text: str, notes: list[Note]) -> tuple[dict[str, Node], str]:
    opening = _OPENING.match(text)
    if not opening:
        notes.append(Note(1, "There is no frontmatter between two `---` lines."))
        return {}, _body(text)
    line = opening[0].count("\n")
    closing = _CLOSING.search(text, opening.end())
    if not closing:
        raise error_at(max(line, 1), "The frontmatter is never closed by a `---` line.")
    block = text[opening.end() : closing.start()]
    if len(block) > MAX_FRONTMATTER:
        raise _too_long()
    if opening[0].rstrip(" \n") != "---":
        notes.append(Note(1, "The first line must be `---` alone.", warns=False))
    if closing[0].rstrip(" \t") != "---":
        last = line + 1 + block.count("\n")
        notes.append(Note(last, "The frontmatter must end with `---`.", warns=False))
    if "---" in block:
        at = line + 1 + block.count("\n", 0, block.index("---"))
        notes.append(Note(at, "Some clients end the frontmatter at this `---`.", warns=False))
    return frontmatter.load(block, line + 1, notes), _body(text[closing.end() :])


def _body(text: str) -> str:
    text = _nfc(text).rstrip()
    indent = len(text) - len(text.lstrip())
    return text[text.rfind("\n", 0, indent) + 1 :]


def _sort_fields(
    nodes: dict[str, Node], notes: list[Note]
) -> tuple[dict[str, Node], dict[str, Node]]:
    """The fields of the Agent Skills format, and the others."""
    fields = {key: node for key, node in nodes.items() if key in _FIELDS}
    extras = {}
    for key, node in nodes.items():
        meant = key.strip().lower().replace("_", "-")
        if meant in _FIELDS and meant not in fields:
            notes.append(Note(node.line, f"{key!r} was read as {meant!r}."))
            fields[meant] = node
        elif key not in _FIELDS:
            extras[key] = node
    return fields, extras


def _field(key: str, node: Node, notes: list[Note]) -> str:
    if isinstance(node.value, str):
        if node.unquoted and node.value in ("", "~", "null"):
            return ""
        _note_type(key, node, notes)
        return _clean(node.value, node.line)
    if node.inline and key in ("name", "description"):
        notes.append(Note(node.line, f"{key!r} starts with a bracket, and was read as text."))
        return _clean(node.inline, node.line)
    notes.append(Note(node.line, f"{key!r} must be text.", warns=key in ("name", "description")))
    items = node.data()
    if isinstance(items, list) and all(isinstance(item, str) for item in items):
        return _clean((" " if key == "allowed-tools" else ", ").join(items), node.line)
    if key == "description" and isinstance(items, dict):
        # An indented `Use when: …` is a map to YAML.
        return _clean(" ".join(f"{k}: {v}" for k, v in items.items()), node.line)
    return _as_text(node)


def _metadata(given: Node, extras: dict[str, Node], notes: list[Note]) -> dict[str, str]:
    nodes = given.value if isinstance(given.value, dict) else {}
    if not isinstance(given.value, dict) and given.value not in ("", "~", "null", []):
        notes.append(Note(given.line, "'metadata' must be a map. It is kept as metadata.metadata."))
        nodes = {"metadata": given}
    metadata = {}
    for key, node in nodes.items():
        metadata[_clean(key, node.line)] = _as_text(node)
        _note_type(key, node, notes)
    for written, node in extras.items():
        key, value = _clean(written, node.line), _as_text(node)
        if key == "argument-hint" and node.inline:
            notes.append(Note(node.line, f"{key!r} starts with a bracket, and was read as text."))
            value = _clean(node.inline, node.line)
        while metadata.setdefault(key, value) != value:
            key = f"top_{key}"
        message = f"{written!r} is not an Agent Skills field. Clients get it as metadata.{key}."
        foreign = key not in _WISHUB_FIELDS
        notes.append(Note(node.line, message, warns=foreign, invalid=foreign))
    return metadata


def _drop_the_hubs_hash(metadata: dict[str, str]) -> None:
    """It names the version that was exported, and would be false of any made from it."""
    if f"{OWN_PREFIX}id" in metadata and _HUBS_HASH.fullmatch(metadata.get("audit_hash", "")):
        del metadata["audit_hash"]
        if STATED_HASH in metadata:
            metadata["audit_hash"] = metadata[STATED_HASH]


def _as_text(node: Node) -> str:
    data = node.data()
    text = data if isinstance(data, str) else json.dumps(data, ensure_ascii=False, sort_keys=True)
    return _clean(text, node.line)


def _clean(value: str, line: int) -> str:
    if "\0" in value:
        raise error_at(line, "A value cannot hold a NUL character.")
    return _nfc(with_lf(value)).strip()


def _nfc(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _note_type(key: str, node: Node, notes: list[Note]) -> None:
    if not isinstance(node.value, str) or (node.unquoted and _NOT_TEXT.fullmatch(node.value)):
        notes.append(Note(node.line, f"{key!r} must be text. Put it in quotes.", warns=False))


def _note_comment(text: str, line: int, notes: list[Note]) -> None:
    lines = text.split("\n", line)
    if line <= len(lines) and " #" in lines[line - 1]:
        message = "YAML ends the description at ` #`. Put it in quotes to keep the rest."
        notes.append(Note(line, message, invalid=False))


def _name(given: str, line: int, folder: str, body: str, notes: list[Note]) -> str:
    heading = None if given or folder else _HEADING.search(body)
    source = given or folder or (heading[1][:200] if heading else "")
    if not source:
        raise error_at(line, "There is no name. Add `name:` to the frontmatter.")
    name = distinct_name(source)
    if not given:
        notes.append(Note(line, f"There is no name. Import uses {name!r}."))
    elif name != given:
        rule = "A name has at most 64 of a-z, 0-9 and single hyphens."
        notes.append(Note(line, f"{rule} Import uses {name!r}."))
    return name


def _description(body: str, line: int, notes: list[Note]) -> str:
    start = body[:MAX_FRONTMATTER]
    paragraph = re.split(r"\n\s*\n", _NOT_PROSE.sub("", start).strip(), maxsplit=1)[0]
    if not paragraph and (heading := _HEADING.search(start)):
        paragraph = heading[1]
    if not paragraph:
        raise error_at(line, "There is no description, and no text to take one from.")
    notes.append(Note(line, "There is no description. Import uses the first paragraph."))
    return cut(_nfc(" ".join(paragraph.split())), LONGEST["description"])


def _too_long() -> SkillError:
    return error_at(1, f"The frontmatter is longer than {_MAX_FIELDS:,} characters.")
