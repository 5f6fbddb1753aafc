"""Generations as one reader may see them."""

from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from apps.core import db
from apps.core.access import Caller
from apps.generation.models import Generation
from apps.search import duplicates
from apps.verification import services as verification
from apps.wisunits import namespaces
from apps.wisunits.models import LIVE, State
from apps.wisunits.reviewing import Clearance


def generations(reader: Caller, **equal: Any) -> QuerySet[Generation]:
    """Those in the namespaces that they may read. An agent sees its own."""
    rows = Generation.objects.select_related("version__unit", "run").filter(**equal)
    rows = rows.defer("version__document", "version__files", "run__output", "context", "examples")
    if reader.is_agent:
        rows = rows.filter(requester_type="agent", requester=reader.name)
    if hidden := namespaces.hidden_from(reader):
        return rows.exclude(namespace__in=hidden).exclude(version__unit__namespace__in=hidden)
    return rows


def generation(reader: Caller, generation_id: UUID) -> Generation:
    return db.find(generations(reader), pk=generation_id)


def lookalikes(reader: Caller, of: Generation) -> list[dict[str, Any]]:
    if of.version is None or of.is_copy or of.version.unit.status not in LIVE:
        return []
    return [each.as_dict() for each in duplicates.of(reader, of.version.unit)]


def clearance(of: Generation) -> Clearance:
    """What keeps its draft from being put to a person."""
    is_draft = of.version is not None and of.version.state == State.DRAFT
    return verification.clearance(of.version) if of.version and is_draft else Clearance()
