"""The skills extension. A skill's files are at skill://NAMESPACE/NAME/PATH."""

import base64
import logging
import mimetypes
import re
from pathlib import PurePosixPath
from urllib.parse import quote, unquote
from uuid import UUID

from django.db.models import QuerySet
from mcp import types
from mcp.extensions.skills.catalog import SkillCatalog
from mcp.extensions.skills.types import GetSkillResult, ListSkillsResult, Skill, SkillResource

from apps.core import payloads
from apps.core.errors import Invalid, NotFound
from apps.gateway import naming
from apps.gateway.mcp.reading import as_text
from apps.gateway.mcp.visits import Visit
from apps.skills import MANIFEST
from apps.wisunits import documents, exporting, selectors
from apps.wisunits.models import Unit, Version

logger = logging.getLogger(__name__)

# The SDK's client follows 100 pages at most.
PAGE_SIZE = 200

_URI = re.compile(r"skill://([a-z0-9-]+)/([a-z0-9-]+)/(.+)")
# Python's own table, which is the same on every server.
_TYPES = mimetypes.MimeTypes().types_map[True] | {".md": "text/markdown"}


def list_skills(visit: Visit, cursor: str | None) -> ListSkillsResult:
    units, next_cursor = _page(visit, cursor)
    held = visit.held_versions()
    wanted: list[UUID | str] = [held.get(unit.pk, str(unit.current_id)) for unit in units]
    versions = {version.unit_id: version for version in Version.objects.filter(pk__in=wanted)}
    entries = []
    for unit in units:
        try:
            entries.append(_entry(unit, versions[unit.pk]))
        except Invalid as error:
            logger.warning("%s is left out of skills/list: %s", unit.pk, error)
    return ListSkillsResult(skills=entries, next_cursor=next_cursor)


def get_skill(visit: Visit, uri: str) -> GetSkillResult:
    unit, path = _locate(visit, uri)
    if uri != _uri(unit, MANIFEST):
        raise NotFound(f"{payloads.shorten(path, 200)} is a file of {_uri(unit, MANIFEST)}.")
    return GetSkillResult(skill=_entry(unit, visit.version_of(unit)))


def list_resources(visit: Visit, cursor: str | None) -> types.ListResourcesResult:
    """Each skill's SKILL.md. Its other files are in its entry."""
    units, next_cursor = _page(visit, cursor)
    resources = [
        types.Resource(
            uri=_uri(unit, MANIFEST),
            name=str(unit),
            title=unit.title,
            description=unit.description,
            mime_type=_TYPES[".md"],
        )
        for unit in units
    ]
    return types.ListResourcesResult(resources=resources, next_cursor=next_cursor)


def read_resource(visit: Visit, uri: str) -> types.ReadResourceResult:
    unit, path = _locate(visit, uri)
    data = visit.load(
        unit, lambda version: exporting.file(naming.renamed(version, unit.name), path)
    )
    known = _TYPES.get(PurePosixPath(path).suffix.lower())
    content: types.TextResourceContents | types.BlobResourceContents
    if (text := as_text(data)) is not None:
        content = types.TextResourceContents(uri=uri, text=text, mime_type=known or "text/plain")
    else:
        blob, kind = base64.b64encode(data).decode(), known or "application/octet-stream"
        content = types.BlobResourceContents(uri=uri, blob=blob, mime_type=kind)
    return types.ReadResourceResult(contents=[content])


def _readable(visit: Visit) -> QuerySet[Unit]:
    return selectors.units(visit.caller, kind="skill").order_by("pk")


def _page(visit: Visit, cursor: str | None) -> tuple[list[Unit], str | None]:
    """The cursor is the last id, so any server can go on, and a deletion makes it skip nothing."""
    if cursor and not documents.ID.fullmatch(cursor):
        raise Invalid("cursor: Pass the nextCursor of the page before, or none.")
    units = list(_readable(visit).filter(pk__gt=cursor or "")[: PAGE_SIZE + 1])
    return units[:PAGE_SIZE], units[PAGE_SIZE - 1].pk if len(units) > PAGE_SIZE else None


def _locate(visit: Visit, uri: str) -> tuple[Unit, str]:
    parts = _URI.fullmatch(uri)
    if parts and (unit := _readable(visit).filter(namespace=parts[1], name=parts[2]).first()):
        return unit, unquote(parts[3])
    shown = payloads.shorten(uri, 200)
    raise NotFound(f"There is no skill at {shown}. Addresses are skill://NAMESPACE/NAME/PATH.")


def _entry(unit: Unit, version: Version) -> Skill:
    """The SDK's loader judges SKILL.md. The other files' digests are stored, so none is read."""
    # A run may hold a version from before the unit was renamed.
    text = exporting.skill_md(naming.renamed(version, unit.name))
    try:
        (loaded,) = SkillCatalog(
            {f"{unit.namespace_id}/{unit.name}/{MANIFEST}": text}
        ).skills.values()
        assert isinstance(loaded.resources, list)
        files = [
            SkillResource(uri=_uri(unit, path), digest=f"sha256:{e['sha256']}", size=e["size"])
            for path, e in version.files.items()
        ]
        resources = [*loaded.resources, *files]
        return Skill(uri=loaded.uri, frontmatter=loaded.frontmatter, resources=resources)
    except ValueError as error:
        cause = payloads.shorten(str(error), 500)
        raise Invalid(f"Clients would refuse it ({cause}). wishub_fetch still reads it.") from None


def _uri(unit: Unit, path: str) -> str:
    # As little is escaped as the SDK escapes, since hosts also build these from links in SKILL.md.
    return f"skill://{unit.namespace_id}/{unit.name}/" + quote(path, safe="/!$&'()*+,;=:@")
