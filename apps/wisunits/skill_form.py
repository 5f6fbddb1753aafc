"""A skill as a unit's document, and any unit as a skill."""

import re

from apps import skills
from apps.core import payloads
from apps.skills.units import HEADING, as_text
from apps.skills.units import to_skill as to_skill
from apps.wisunits import numbers
from apps.wisunits.documents import Document

_FIELDS = ("license", "compatibility", "allowed_tools")


def to_document(
    skill: skills.Skill, base: Document, *, is_new: bool, title: str | None = None
) -> Document:
    """What a SKILL.md cannot say, such as dependencies and examples, is kept from `base`."""
    if is_new:
        base = {"tags": _tags(skill.metadata.get("tags", "")), "layer_1": {}} | base
    earlier = base.get("layer_2", {}).get("metadata", {})
    # A skill's metadata is all text, so a value that only went through one keeps its type.
    metadata = {
        key: earlier[key] if key in earlier and as_text(earlier[key]) == value else value
        for key, value in skill.metadata.items()
    }
    words = {
        "title": title or _title(skill.name, skill.body),
        "description": skill.description,
        "explanation": skill.body,
    }
    return base | {
        "name": skill.name,
        "skill": {field: value for field in _FIELDS if (value := getattr(skill, field))},
        "layer_2": {"schema": {}} | base.get("layer_2", {}) | {"metadata": metadata},
        "layer_3": base.get("layer_3", {}) | words,
    }


def own_title(document: Document) -> str | None:
    """A skill's title, unless it only came from its SKILL.md."""
    if "skill" not in document:
        return None
    words = document["layer_3"]
    derived = _title(document["name"], words.get("explanation", ""))
    return None if words["title"] in (derived, document["name"]) else str(words["title"])


def text_of(document: Document) -> str:
    """SKILL.md as a person edits it."""
    return skills.render(to_skill(document), strict=False).decode()


def stated_version(document: Document) -> str | None:
    stated = document["layer_2"]["metadata"].get("version")
    return stated if numbers.is_valid(stated) else None


def _title(name: str, body: str) -> str:
    heading = HEADING.match(body)
    return heading[1].strip() if heading else name


def _tags(text: str) -> list[str]:
    found = [tag.strip(" \n\"'") for tag in re.split(r"[,，\[\]]", text)]
    return [payloads.shorten(tag, 100) for tag in dict.fromkeys(found) if tag.strip()][:100]
