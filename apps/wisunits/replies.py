"""The answer to a write, with all that its author should know."""

from typing import Any

from apps.core.access import Caller
from apps.core.serializers import present
from apps.wisunits import edges, hooks, reviewing
from apps.wisunits.models import State
from apps.wisunits.serializers import ClearanceOutput, SavedOutput
from apps.wisunits.services import Saved


def saved(reader: Caller, result: Saved) -> dict[str, Any]:
    unit, reply = result.unit, present(SavedOutput, result)
    missing = edges.missing_dependencies(unit, result.version.document)
    reply["warnings"] += [f"It depends on {each}, which is not published here." for each in missing]
    if result.version.state == State.DRAFT:
        clearance = reviewing.reviewer().clearance(result.version)
        reply["clearance"] = present(ClearanceOutput, clearance)
        reply["warnings"] += clearance.refusals
    if result.version.pk == unit.current_id:
        reply["duplicates"] = hooks.duplicates_of(reader, [unit]).get(unit.pk, [])
    return reply
