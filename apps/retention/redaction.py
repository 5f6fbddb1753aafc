"""What is left of a payload. A field that is not named here as a fact is erased."""

from typing import Any

from apps.audit.erasing import MARK
from apps.audit.models import Event

# Names, ids and states, which the hub chose or needs.
_FACTS = frozenset(
    """
    action_id agent_id agent_type approval_id attempt audience checkpoint_hash code digest
    dimensions grant_id key kind label level observed outcome owner person priority rule stages
    escalation_group status step_id task_id task_type tool triggers undoes version version_id
    wisunit_id packs
    """.split()  # noqa: SIM905
)
# These may be a bare number, which anywhere else is a count or a score.
_ANY_VALUE = frozenset({"data", "output", "result"})
# The title of such a request is the name of a tool.
TITLED_BY_TOOL = ("action", "outcome")


def text(value: Any) -> str:
    return MARK if value else ""


def value(given: Any) -> str | None:
    return None if given is None else MARK


def fields(data: dict[str, Any]) -> dict[str, Any]:
    """The same keys with the same types, so that whatever read it still can."""
    return {name: each if name in _FACTS else _blank(name, each) for name, each in data.items()}


def evidence(items: list[dict[str, Any]] | None) -> list[dict[str, Any]] | None:
    if items is None:
        return None
    return [item | {"cites": text(item["cites"]), "text": text(item["text"])} for item in items]


def event(of: Event) -> dict[str, Any]:
    left = fields(of.data)
    if of.kind == "phase":
        left["text"] = of.data["text"]
    elif of.subject_type == "approval" and of.data["kind"] in TITLED_BY_TOOL:
        left["title"] = of.data["title"]
    return left


def _blank(name: str, given: Any) -> Any:
    if name in _ANY_VALUE:
        return None
    if name == "items" and isinstance(given, list):
        return evidence(given)
    if isinstance(given, dict):
        return fields(given) if name in ("verdict", "facts") else {}
    if isinstance(given, list):
        return []
    return text(given) if isinstance(given, str) else given
