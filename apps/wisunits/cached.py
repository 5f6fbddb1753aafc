"""A unit as the API gives it."""

from collections.abc import Sequence
from typing import Any

from apps.core.serializers import present
from apps.wisunits.models import Unit, Version
from apps.wisunits.serializers import UnitFacts


def whole(unit: Unit, version: Version) -> dict[str, Any]:
    version.unit = unit
    return dict(version.document) | present(UnitFacts, version)


def current(unit: Unit) -> dict[str, Any]:
    return whole(unit, unit.head)


def forget(units: Sequence[Unit]) -> None:
    """Called after a change to these units has committed."""
