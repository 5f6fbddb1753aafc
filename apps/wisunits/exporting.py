"""Any version of a unit as a skill that strict clients accept."""

from dataclasses import replace

from django.utils.translation import gettext as _

from apps import skills
from apps.core import payloads
from apps.core.access import Caller
from apps.core.errors import NotFound
from apps.skills.units import exported
from apps.wisunits import integrity, selectors, store
from apps.wisunits.models import Version


def archive(
    reader: Caller, ref: str, *, version: str | None = None, layout: skills.Layout = "folder"
) -> tuple[str, bytes]:
    found = selectors.version(reader, selectors.unit(reader, ref), version)
    integrity.require_unaltered(found)
    skill = skill_of(found)
    return skill.name, skills.archive(skill, layout)


def skill_of(version: Version) -> skills.Skill:
    files = {
        path: skills.File(store.get(entry["sha256"]), entry["executable"])
        for path, entry in version.files.items()
    }
    return replace(_labelled(version), files=files)


def skill_md(version: Version) -> bytes:
    return skills.render(_labelled(version))


def file(version: Version, path: str, *, original: bool = False) -> bytes:
    """`original` asks for SKILL.md as it was imported."""
    if path == "SKILL.md" and not original:
        return skill_md(version)
    sha256 = version.original if path == "SKILL.md" else version.files.get(path, {}).get("sha256")
    if not sha256:
        message = _("This version has no file %(path)s.") % {"path": payloads.shorten(path, 200)}
        raise NotFound(message, code="WS_001")
    return store.get(sha256)


def _labelled(version: Version) -> skills.Skill:
    return exported(version.document, version.unit_id, version.number, version.audit_hash)
