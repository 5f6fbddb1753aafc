"""The migrations that have been made."""

from collections.abc import Iterator
from uuid import UUID

from django.db.models import F, QuerySet

from apps.core.access import Caller
from apps.wisunits import namespaces
from apps.wisunits.models import Migration, Status, Unit, Version

_BULKY = [f"{end}__{part}" for end in ("source", "target") for part in ("document", "files")]


def listed(reader: Caller, unit: Unit | None = None) -> QuerySet[Migration]:
    """Newest first."""
    rows = Migration.objects.select_related("unit__namespace", "source", "target").defer(*_BULKY)
    if unit:
        rows = rows.filter(unit=unit)
    if reader.is_agent:
        rows = rows.filter(unit__status=Status.PUBLISHED)
    rows = rows.exclude(unit__namespace__in=namespaces.hidden_from(reader))
    return rows.order_by("-created_at", "pk")


def is_built_on(version: Version, earlier: Version) -> bool:
    bases = dict(Version.objects.filter(unit=version.unit_id).values_list("pk", "base"))
    base = version.base_id
    while base and base != earlier.pk:
        base = bases[base]
    return base is not None


def upgrades_in_effect(unit: Unit, kind: str) -> Iterator[Migration]:
    """Newest first. Following the current version's bases leaves out all that was rolled back."""
    bases = dict(unit.versions.values_list("pk", "base"))
    rows = unit.migrations.filter(type=kind, source=F("target__base")).order_by("created_at")
    made = {
        target: (pk, undone)
        for pk, target, undone in rows.values_list("pk", "target", "undoes__target")
    }
    version: UUID | None = unit.current_id
    taken_back = set()
    while version:
        if version in made and version not in taken_back:
            pk, undone = made[version]
            if undone:
                taken_back.add(undone)
            else:
                yield Migration.objects.select_related("source", "target").get(pk=pk)
        version = bases[version]
