"""A unit's document as a skill, without its files. `pull` needs it as the hub does."""

import json
import re
from dataclasses import replace
from typing import Any

from apps.skills.model import Skill
from apps.skills.rendering import STATED_HASH

HEADING = re.compile(r"\s*# +(\S.*)")
VERSION = re.compile(r"(?:0|[1-9][0-9]{0,8})(?:\.(?:0|[1-9][0-9]{0,8})){2}")


def to_skill(document: dict[str, Any]) -> Skill:
    words = document["layer_3"]
    body = words.get("explanation", "").replace("\r\n", "\n").strip("\n")
    if "skill" not in document and not HEADING.match(body):
        body = f"# {' '.join(words['title'].split())}\n\n{body or words['description']}"
    return Skill(
        name=document["name"],
        description=words["description"],
        body=body,
        metadata={key: as_text(value) for key, value in document["layer_2"]["metadata"].items()},
        **document.get("skill", {}),
    )


def exported(document: dict[str, Any], unit_id: str, number: str, audit_hash: str) -> Skill:
    """With the labels that say which version it is."""
    skill = to_skill(document)
    labels = {"wishub_id": unit_id, "wishub_version": number, "audit_hash": audit_hash}
    # A version in the author's own scheme, such as 1.10, is theirs to keep.
    if VERSION.fullmatch(skill.metadata.get("version", number)):
        labels["version"] = number
    if "audit_hash" in skill.metadata:
        labels[STATED_HASH] = skill.metadata["audit_hash"]
    return replace(skill, metadata=skill.metadata | labels)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
