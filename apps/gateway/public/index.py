"""The skills of public namespaces, in the discovery format of agentskills.io.

What is public is read from the database on every request. Only an archive's digest is remembered,
and that belongs to a version, which never changes.
"""

import hashlib
import logging
import threading
from collections import Counter
from typing import Any, NamedTuple
from uuid import UUID

from cachetools import LRUCache, cached
from django.urls import reverse

from apps import skills
from apps.core.errors import HubError, NotFound
from apps.gateway import naming
from apps.skills.names import MAX_NAME
from apps.skills.rendering import LONGEST, cut
from apps.wisunits import exporting, store
from apps.wisunits.models import Namespace, Status, Unit, Version

logger = logging.getLogger(__name__)

SCHEMA = "https://schemas.agentskills.io/discovery/0.2.0/schema.json"


class _Skill(NamedTuple):
    namespace: str
    name: str
    description: str
    current: UUID

    def called(self, *, qualified: bool) -> str:
        if not qualified:
            return self.name
        # Without it, `a-b` with `c` and `a` with `b-c` would meet, and so would long names.
        mark = hashlib.sha256(f"{self.namespace}:{self.name}".encode()).hexdigest()[:6]
        stem = f"{self.namespace}-{self.name}"[: MAX_NAME - len(mark) - 1]
        return f"{stem.rstrip('-')}-{mark}"


def listing(namespace: str | None = None) -> dict[str, Any]:
    """Of one namespace or of all. A name that several have is given to none of them as it is."""
    if namespace and not Namespace.objects.filter(name=namespace, is_public=True).exists():
        raise _nothing()
    found = _public(namespace=namespace) if namespace else _public()
    holders, entries = Counter(skill.name for skill in found), []
    for skill in found:
        try:
            entries.append(_entry(skill, qualified=holders[skill.name] > 1))
        except (HubError, skills.SkillError) as error:
            logger.warning("%s:%s is left out of the index: %s", skill.namespace, skill.name, error)
    return {"$schema": SCHEMA, "skills": entries}


def archive(namespace: str, name: str, *, qualified: bool) -> bytes:
    if not (found := _public(namespace=namespace, name=name)):
        raise _nothing()
    return store.get(_stored_archive(found[0].current, found[0].called(qualified=qualified)))


def _public(**equal: str) -> list[_Skill]:
    rows = Unit.objects.filter(namespace__is_public=True, status=Status.PUBLISHED, is_skill=True)
    rows = rows.filter(**equal).order_by("name", "namespace")
    return [_Skill(*row) for row in rows.values_list(*_Skill._fields)]


def _entry(skill: _Skill, *, qualified: bool) -> dict[str, str]:
    name = skill.called(qualified=qualified)
    route = "public-skill-qualified" if qualified else "public-skill"
    return {
        "name": name,
        "description": cut(skill.description, LONGEST["description"]),
        "type": "archive",
        "url": reverse(route, args=[skill.namespace, skill.name]),
        "digest": f"sha256:{_stored_archive(skill.current, name)}",
    }


@cached(LRUCache(100_000), condition=threading.Condition())
def _stored_archive(version_id: UUID, name: str) -> str:
    """Its SHA-256. Every server builds the same bytes, so the store holds them once."""
    version = naming.renamed(Version.objects.get(pk=version_id), name)
    return store.put(skills.archive(exporting.skill_of(version), "root"))


def _nothing() -> NotFound:
    """The same for what is private and for what is missing."""
    return NotFound("Nothing public is at this address.")
