"""How two versions get along, going by their numbers or by their schemas."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from apps.core import payloads
from apps.wisunits import numbers
from apps.wisunits.documents import Document
from apps.wisunits.migrating.schemas import Schema, accepts


class Compatibility(models.TextChoices):
    BACKWARD = "backward_compatible", _("Backward compatible")
    FORWARD = "forward_compatible", _("Forward compatible")
    NONE = "incompatible", _("Incompatible")


def of_numbers(source: str, target: str) -> Compatibility:
    is_same_major = numbers.parts(source)[0] == numbers.parts(target)[0]
    return Compatibility.BACKWARD if is_same_major else Compatibility.NONE


def of_schemas(old: Document, new: Document) -> Compatibility:
    """Backward if the new version serves the old one's data and callers, forward if vice versa."""
    if _stands_in(new, old):
        return Compatibility.BACKWARD
    return Compatibility.FORWARD if _stands_in(old, new) else Compatibility.NONE


def schemas_differ(old: Document, new: Document) -> bool:
    return payloads.canonical(_schemas(old)) != payloads.canonical(_schemas(new))


def _stands_in(one: Document, other: Document) -> bool:
    (data, inputs, outputs), (its_data, its_inputs, its_outputs) = _schemas(one), _schemas(other)
    # Outputs flow the other way: the other's callers read what this one writes.
    return accepts(data, its_data) and accepts(inputs, its_inputs) and accepts(its_outputs, outputs)


def _schemas(document: Document) -> tuple[Schema, Schema, Schema]:
    api = document["layer_1"].get("agent_api", {})
    return document["layer_2"]["schema"], api.get("input_schema", {}), api.get("output_schema", {})
