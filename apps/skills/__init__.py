"""Agent Skills as files: read leniently, written strictly. No Django here."""

from apps.skills.archives import Layout, archive, pack
from apps.skills.model import MANIFEST, File, Found, Note, Skill, SkillError
from apps.skills.names import strict_name
from apps.skills.parsing import parse
from apps.skills.paths import MAX_BYTES, MAX_FILES, check_files, check_path
from apps.skills.reading import read, read_upload, validate
from apps.skills.rendering import render
from apps.skills.scanning import Finding, scan
from apps.skills.text import content_digest

__all__ = [
    "MANIFEST",
    "MAX_BYTES",
    "MAX_FILES",
    "File",
    "Finding",
    "Found",
    "Layout",
    "Note",
    "Skill",
    "SkillError",
    "archive",
    "check_files",
    "check_path",
    "content_digest",
    "pack",
    "parse",
    "read",
    "read_upload",
    "render",
    "scan",
    "strict_name",
    "validate",
]
