"""A unit as the API gives it. Its current version is cached under `wisunit:ID`."""

from collections.abc import Sequence
from typing import Any

from django.conf import settings

from apps.cache import loaders
from apps.core.access import Caller
from apps.core.errors import NotFound
from apps.core.serializers import present
from apps.wisunits import documents, hooks, selectors
from apps.wisunits.models import Unit, Version
from apps.wisunits.serializers import UnitFacts

PREFIX = "wisunit"


def whole(unit: Unit, version: Version) -> dict[str, Any]:
    return _stored(unit, version) | hooks.disclaimer_of(version.document)


def current(unit: Unit) -> dict[str, Any]:
    """As of the moment when `unit` was read."""
    found: dict[str, Any] = loaders.read(_origin(unit))
    return found | hooks.disclaimer_of(found)


def forget(units: Sequence[Unit]) -> None:
    """Called after a change to these units has committed."""
    loaders.forget(map(_key, units))


def readable(reader: Caller, unit_id: str) -> loaders.Origin | None:
    """The cache's loader. A key names one unit for good, so names and redirects lead nowhere."""
    reader.require_scope("units.get")
    try:
        unit = selectors.unit(reader, unit_id) if documents.ID.fullmatch(unit_id) else None
    except NotFound:
        return None
    return _origin(unit) if unit and unit.pk == unit_id else None


def _stored(unit: Unit, version: Version) -> dict[str, Any]:
    version.unit = unit
    return dict(version.document) | present(UnitFacts, version)


def _key(unit: Unit) -> str:
    return f"{PREFIX}:{unit.pk}"


def _origin(unit: Unit) -> loaders.Origin:
    # Another release of the hub may give a unit other fields.
    stamp = f"{unit.stamp.hex}-{settings.WISHUB_VERSION}"
    return loaders.Origin(_key(unit), stamp, lambda: _stored(unit, unit.head))
