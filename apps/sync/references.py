"""A document names other units by id, and an id means another unit on another hub.

So a reference travels as `unit:NAMESPACE/NAME`, and the receiver puts its own id in its place.
"""

import re
from collections.abc import Collection, Mapping

from apps.core.access import SYSTEM
from apps.sync import log, wire
from apps.sync.models import Entry
from apps.wisunits import documents, registry
from apps.wisunits.documents import Document
from apps.wisunits.models import Unit, Version

_NAMED = re.compile(f"unit:({wire.NAME})/({wire.NAME})")


def outgoing(document: Document) -> Document:
    return _replaced(document, _names(document))


def incoming(document: Document, shared: Collection[str], head: Version | None) -> Document:
    """Outside the shared namespaces, a peer can name only what the unit names already."""
    if not (targets := _targets(document)):
        return document
    ids = {name: unit_id for unit_id, name in _names(head.document).items()} if head else {}
    for target in targets:
        if documents.ID.fullmatch(target):
            ids[target] = f"missing:{target}"
        elif (named := _NAMED.fullmatch(target)) and named[1] in shared and target not in ids:
            ids[target] = _id_of((named[1], named[2]))
    return _replaced(document, ids)


def _id_of(slot: log.Slot) -> str:
    if holder := registry.holder_of(*slot):
        return holder.pk
    entry = log.refresh([slot])[slot]
    if not entry.unit_id:
        with registry.writing(SYSTEM) as writer:
            entry.unit_id = writer.new_id()
        log.save(entry)
    return entry.unit_id


def _names(document: Document) -> dict[str, str]:
    if not (ids := [each for each in _targets(document) if documents.ID.fullmatch(each)]):
        return {}
    found = [
        *Entry.objects.filter(unit_id__in=ids).values_list("unit_id", "namespace", "name"),
        *Unit.objects.filter(pk__in=ids).values_list("pk", "namespace", "name"),
    ]
    names = {unit_id: f"unit:{namespace}/{name}" for unit_id, namespace, name in found}
    return {each: names.get(each, f"missing:{each}") for each in ids}


def _targets(document: Document) -> set[str]:
    return {target for _type, target, _weight in documents.relations(document)}


def _replaced(document: Document, by: Mapping[str, str]) -> Document:
    layer = dict(document["layer_2"])
    if "dependencies" in layer:
        layer["dependencies"] = [by.get(each, each) for each in layer["dependencies"]]
    if "relations" in layer:
        layer["relations"] = [
            each | {"target": by.get(each["target"], each["target"])} for each in layer["relations"]
        ]
    return document | {"layer_2": layer}
