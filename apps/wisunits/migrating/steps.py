"""The steps that a unit declares in `layer_2.migrations`."""

from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from apps.core.errors import Invalid
from apps.wisunits import numbers
from apps.wisunits.migrating.patches import FAILED
from apps.wisunits.models import Migration, Version

_TYPES = (Migration.Type.DATA, Migration.Type.SCHEMA)


@dataclass(frozen=True)
class Step:
    type: str
    to: str
    patch: list[Any]


def pending(version: Version, up_to: str | None = None) -> list[Step]:
    """The well-formed steps that lead above this version, in order."""
    found = [
        Step(given["type"], given["to"], given["patch"])
        for given in _declared(version)
        if _is_step(given) and numbers.parts(given["to"]) > numbers.parts(version.number)
    ]
    found.sort(key=lambda step: numbers.parts(step.to))
    return [step for step in found if not up_to or numbers.parts(step.to) <= numbers.parts(up_to)]


def due(version: Version, kind: str, up_to: str | None) -> list[Step]:
    """All up to that number or, without one, up to the next step of another type."""
    _check(version)
    waiting = pending(version, up_to)
    other = next((step for step in waiting if step.type != kind), None)
    if other and (up_to or other is waiting[0]):
        message = _("The unit's %(type)s step to %(to)s needs a migration of its own first.")
        raise Invalid(message % {"type": other.type, "to": other.to}, code=FAILED)
    if not waiting:
        message = _("There is nothing to apply. Give a patch, or declare a step in the unit.")
        raise Invalid(message, code=FAILED)
    return waiting[: waiting.index(other)] if other else waiting


def _declared(version: Version) -> list[dict[str, Any]]:
    return list(version.document["layer_2"].get("migrations", ()))


def _is_step(given: dict[str, Any]) -> bool:
    return (
        given.keys() - {"description"} == {"type", "to", "patch"}
        and given["type"] in _TYPES
        and numbers.is_valid(given["to"])
        and isinstance(given["patch"], list)
    )


def _check(version: Version) -> None:
    seen = set()
    for index, given in enumerate(_declared(version)):
        if not _is_step(given) or given["to"] in seen:
            message = _(
                "A step has `type` (data or schema), `patch`, and a version `to` of its own."
            )
            raise Invalid(f"layer_2.migrations.{index}: {message}", code=FAILED)
        seen.add(given["to"])
