"""What higher apps do for units."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any
from uuid import UUID

from apps.core.access import Caller
from apps.wisunits.models import Namespace, Unit, Version

# These units were published, changed, moved or taken away. Runs in the change's transaction.
changed: list[Callable[[Sequence[Unit]], None]] = []
# A published unit now serves another version, to all or to some. Likewise in the transaction.
new_version: list[Callable[[Unit], None]] = []
# Raises unless the run is this agent's own.
naming_run: list[Callable[[Caller, UUID], object]] = []
rated: list[Callable[[Version], None]] = []
# What the reader may see of each unit's suspected duplicates, by the unit's id.
duplicates: list[Callable[[Caller, Sequence[Unit]], dict[str, list[dict[str, Any]]]]] = []
# Each takes a document. They raise if it may not be served, give the review levels that it needs,
# and give what its readers must be told.
checks: list[Callable[[dict[str, Any]], None]] = []
reviews: list[Callable[[dict[str, Any]], Iterable[str]]] = []
notices: list[Callable[[dict[str, Any]], Iterable[str]]] = []


def check(document: dict[str, Any]) -> None:
    for hook in checks:
        hook(document)


def required_reviews(namespace: Namespace, document: dict[str, Any]) -> list[str]:
    asked = [level for hook in reviews for level in hook(document)]
    return list(dict.fromkeys([*namespace.required_reviews, *asked]))


def disclaimer_of(document: dict[str, Any]) -> dict[str, str]:
    """The field that a read adds, or nothing."""
    text = " ".join(notice for hook in notices for notice in hook(document))
    return {"disclaimer": text} if text else {}


def duplicates_of(reader: Caller, units: Sequence[Unit]) -> dict[str, list[dict[str, Any]]]:
    return {
        key: found for hook in duplicates if units for key, found in hook(reader, units).items()
    }
