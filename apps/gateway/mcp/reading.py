"""A part of a version as text, a page at a time."""

import base64
import json
from typing import Any

from apps.core.errors import Invalid
from apps.skills import MANIFEST
from apps.wisunits import exporting, hooks
from apps.wisunits.models import Version

# Clients cut a result at about 25,000 tokens, and a Chinese character is about one.
PAGE_CHARACTERS = 16_000
_LISTED_FILES = 50


def page_of(version: Version, *, path: str | None, part: str | None, offset: int) -> dict[str, Any]:
    is_overview = not (path or part)
    if is_overview:
        path, part = (MANIFEST, None) if "skill" in version.document else (None, "document")
    text, what = _file(version, path) if path else (_part(version, part), {"part": part})
    if offset and offset >= len(text):
        raise Invalid(f"offset: The text has only {len(text)} characters.")
    if is_overview and not offset:
        what |= {"file_count": len(version.files), "files": _files(version)[:_LISTED_FILES]}
    end = offset + PAGE_CHARACTERS
    return {
        "id": version.unit_id,
        "name": str(version.unit),
        "version": version.number,
        "version_id": str(version.pk),
        "status": version.state,
        "current_version": version.unit.version,
        **what,
        **hooks.disclaimer_of(version.document),
        "total": len(text),
        "offset": offset,
        "has_more": end < len(text),
        "next_offset": end if end < len(text) else None,
        "text": text[offset:end],
    }


def as_text(data: bytes) -> str | None:
    """Text only if it encodes back to the same bytes, since clients check digests."""
    try:
        return None if b"\0" in data else data.decode()
    except UnicodeDecodeError:
        return None


def _file(version: Version, path: str) -> tuple[str, dict[str, Any]]:
    data = exporting.file(version, path.removeprefix("./"))
    if (text := as_text(data)) is not None:
        return text, {"path": path}
    return base64.b64encode(data).decode(), {"path": path, "encoding": "base64"}


def _part(version: Version, part: str | None) -> str:
    if part == "files":
        return "".join(f"{json.dumps(file, ensure_ascii=False)}\n" for file in _files(version))
    return json.dumps(version.document, ensure_ascii=False, indent=1)


def _files(version: Version) -> list[dict[str, Any]]:
    return [
        {"path": path, "size": entry["size"], "executable": entry["executable"]}
        for path, entry in version.files.items()
    ]
