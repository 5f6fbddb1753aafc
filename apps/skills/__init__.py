"""Agent Skills as files: read leniently, written strictly. No Django here."""

from apps.skills.archives import Layout, archive, pack
from apps.skills.model import MANIFEST, File, Found, Skill, SkillError
from apps.skills.names import strict_name
from apps.skills.parsing import parse
from apps.skills.paths import MAX_BYTES, MAX_FILES, check_files, check_path
from apps.skills.reading import count, read, read_upload
from apps.skills.rendering import render
from apps.skills.scanning import Finding, scan
from apps.skills.starting import starter
from apps.skills.text import content_digest
from apps.skills.validation import Checked, validate

__all__ = [
    "MANIFEST",
    "MAX_BYTES",
    "MAX_FILES",
    "Checked",
    "File",
    "Finding",
    "Found",
    "Layout",
    "Skill",
    "SkillError",
    "archive",
    "check_files",
    "check_path",
    "content_digest",
    "count",
    "pack",
    "parse",
    "read",
    "read_upload",
    "render",
    "scan",
    "starter",
    "strict_name",
    "validate",
]
