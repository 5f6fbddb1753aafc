"""What higher apps do for units."""

from collections.abc import Callable, Sequence
from typing import Any
from uuid import UUID

from apps.core.access import Caller
from apps.wisunits.models import Unit, Version

# These units were published, changed, moved or taken away. Runs in the change's transaction.
changed: list[Callable[[Sequence[Unit]], None]] = []
# A published unit now serves another version, to all or to some. Likewise in the transaction.
new_version: list[Callable[[Unit], None]] = []
# Raises unless the run is this agent's own.
naming_run: list[Callable[[Caller, UUID], object]] = []
rated: list[Callable[[Version], None]] = []
# What the reader may see of each unit's suspected duplicates, by the unit's id.
duplicates: list[Callable[[Caller, Sequence[Unit]], dict[str, list[dict[str, Any]]]]] = []


def duplicates_of(reader: Caller, units: Sequence[Unit]) -> dict[str, list[dict[str, Any]]]:
    return {
        key: found for hook in duplicates if units for key, found in hook(reader, units).items()
    }
