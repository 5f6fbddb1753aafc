"""Write a skill as a zip."""

import io
import stat
import zipfile
from collections.abc import Mapping
from typing import Literal

from apps.skills.model import MANIFEST, File, Skill
from apps.skills.names import distinct_name
from apps.skills.paths import check_path
from apps.skills.rendering import render

Layout = Literal["folder", "root"]


def archive(skill: Skill, layout: Layout) -> bytes:
    """Equal skills give equal bytes, because clients check an archive against its digest."""
    prefix = {"folder": f"{distinct_name(skill.name)}/", "root": ""}[layout]
    files = {check_path(path): file for path, file in sorted(skill.files.items())}
    files = {MANIFEST: File(render(skill))} | files
    return pack({prefix + path: file for path, file in files.items()})


def pack(files: Mapping[str, File]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as packed:
        for path, file in files.items():
            info = zipfile.ZipInfo(path)
            # Unix, whatever this machine is, or the mode would be ignored.
            info.create_system = 3
            info.external_attr = (stat.S_IFREG | (0o755 if file.executable else 0o644)) << 16
            packed.writestr(info, file.data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
