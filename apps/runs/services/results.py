"""What became of an action that was handed out."""

import json
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.core import db, limits, payloads
from apps.core.access import AGENT, Caller, Role
from apps.core.errors import Conflict
from apps.runs import selectors
from apps.runs.models import Action, ActionStatus
from apps.runs.services import stream
from apps.safety import storage

_SCANNED_BYTES = 2 * limits.OUTPUT_BYTES
_CUT = "\n[cut: the hub keeps 256 KiB]"


@db.atomic()
def report(
    *,
    actor: Caller,
    action_id: UUID,
    claim: str,
    ok: bool,
    output: Any = None,
    error: str = "",
    cost: Decimal | None = None,
    undo: dict[str, Any] | None = None,
) -> Action:
    """The first result stands. One that comes after the run has ended is still the truth."""
    actor.require(AGENT)
    action = selectors.locked_action(actor, action_id)
    if action.claim != claim:
        raise Conflict("This claim was not told to execute the action.", code="wrong_claim")
    stream.note_contact(action.run, actor)
    if action.status not in (ActionStatus.EXECUTING, ActionStatus.UNKNOWN):
        return action

    whole = [_fitted(output), _fitted(error), undo]
    kept = storage.protect(whole, context=action.context, known=action.secrets())
    stored = {"output": clip(kept.shown[0]), "error": clip(kept.shown[1]), "undo": kept.shown[2]}
    truncated = list(stored.values()) != kept.shown or whole[:2] != [output, error]
    sealed = kept.sealed
    if sealed and truncated:
        sealed = storage.seal([clip(output), clip(error), undo], context=action.context)
    db.change(
        action,
        status=ActionStatus.SUCCEEDED if ok else ActionStatus.FAILED,
        preview=payloads.gist(stored["error"] or stored["output"]),
        sealed_result=sealed,
        output_truncated=truncated,
        cost=cost,
        finished_at=timezone.now(),
        **stored,
    )
    facts = {"error": action.error[:1000], "cost": None if cost is None else str(cost)}
    stream.record_action(f"action.{action.status}", action, actor, **facts)
    return action


@db.atomic()
def resolve(*, actor: Caller, action_id: UUID, happened: bool) -> Action:
    """A person says what became of an action whose agent never reported."""
    actor.require(Role.OPERATOR)
    action = selectors.locked_action(actor, action_id)
    if action.status != ActionStatus.UNKNOWN:
        raise Conflict(_("The outcome of this action is already known."), code="not_unknown")
    db.change(
        action,
        status=ActionStatus.SUCCEEDED if happened else ActionStatus.FAILED,
        error="" if happened else f"{actor.name} found that it did not happen.",
        finished_at=timezone.now(),
    )
    stream.record_action("action.resolved", action, actor, happened=happened)
    return action


def shown(value: Any) -> Any:
    """A masked copy within the limit, for a value that only people read."""
    return clip(storage.hide(_fitted(value)))


def clip(value: Any, limit: int = limits.OUTPUT_BYTES) -> Any:
    """The value itself or, if it is over the limit, the start of its text with a mark."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    data = text.encode(errors="replace")
    if len(data) <= limit:
        return value
    return data[: limit - len(_CUT)].decode(errors="ignore") + _CUT


def _fitted(value: Any) -> Any:
    """Short enough to scan, with a margin so that the final cut leaves no half of a secret."""
    if clip(value, _SCANNED_BYTES) is value:
        return value
    # Detectors read the names of an object's fields, which its text would hide from them.
    return clip(value if isinstance(value, str) else storage.hide(value), _SCANNED_BYTES)
