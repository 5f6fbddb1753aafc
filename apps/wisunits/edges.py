"""Keeps the graph's edges in step with documents. The caller holds the registry's lock."""

from collections.abc import Collection

from django.db.models import Q
from django.utils.translation import gettext as _

from apps.core.errors import Invalid
from apps.wisunits import documents
from apps.wisunits.models import DEPENDS_ON, Edge, Status, Unit


def declare(unit: Unit, document: documents.Document, *, is_new: bool = False) -> None:
    wanted = declared_by(unit, document)
    check_cycle(unit.pk, [target for kind, target in wanted if kind == DEPENDS_ON])
    if not is_new:
        unit.edges.filter(origin=Edge.Origin.DECLARED).delete()
    Edge.objects.bulk_create(
        Edge(source=unit, target=target, type=kind, weight=weight, origin=Edge.Origin.DECLARED)
        for (kind, target), weight in wanted.items()
    )


def declare_again(*, pointing_at: str) -> None:
    """After a merge is taken back, some of these mean the restored unit again."""
    pointing = Edge.objects.filter(target=pointing_at, origin=Edge.Origin.DECLARED)
    # The merge also took away the edges from the one unit to the other.
    affected = Q(pk__in=pointing.values("source")) | Q(pk=pointing_at, status=Status.PUBLISHED)
    for unit in Unit.objects.filter(affected).select_related("current"):
        declare(unit, unit.head.document)


def declared_by(unit: Unit, document: documents.Document) -> dict[tuple[str, str], float]:
    """Weights by type and target. A target that was merged stands for the unit that it became."""
    if not (stated := list(documents.relations(document))):
        return {}
    targets = {target for _kind, target, _weight in stated}
    merged = Unit.objects.filter(pk__in=targets, status=Status.MERGED)
    became = dict(merged.values_list("pk", "merged_into"))
    return {
        (kind, became.get(target, target)): weight
        for kind, target, weight in stated
        if became.get(target) != unit.pk
    }


def check_cycle(unit_id: str, targets: Collection[str]) -> None:
    """Refuse to let the unit depend on these if one of them, in the end, depends on it."""
    came_from = dict.fromkeys(targets, unit_id)
    frontier = list(came_from)
    while frontier and unit_id not in came_from:
        batch, frontier = frontier[:500], frontier[500:]
        onward = Edge.objects.filter(source__in=batch, type=DEPENDS_ON)
        for source, target in onward.values_list("source", "target"):
            if target not in came_from:
                came_from[target] = source
                frontier.append(target)
    if unit_id in came_from:
        cycle = [unit_id, came_from[unit_id]]
        while cycle[-1] != unit_id:
            cycle.append(came_from[cycle[-1]])
        message = _("That would make a cycle of dependencies: %(cycle)s.")
        shown = " → ".join(cycle[::-1][:20])
        raise Invalid(message % {"cycle": shown}, code="WU_007", details={"cycle": cycle[::-1]})


def missing_dependencies(unit: Unit, document: documents.Document) -> list[str]:
    targets = [target for kind, target in declared_by(unit, document) if kind == DEPENDS_ON]
    here = Unit.objects.filter(pk__in=targets, status=Status.PUBLISHED)
    return sorted(set(targets) - set(here.values_list("pk", flat=True)))


def dependents(unit: Unit) -> list[str]:
    pointing = Edge.objects.filter(target=unit.pk, type=DEPENDS_ON, source__status=Status.PUBLISHED)
    return sorted(set(pointing.values_list("source", flat=True)))


def drop(unit: Unit) -> None:
    """Those that people added stay for a restore, since no document could bring them back."""
    similar = Q(target=unit.pk, origin=Edge.Origin.SIMILARITY)
    Edge.objects.filter(Q(source=unit) | similar).exclude(origin=Edge.Origin.MANUAL).delete()


def redirect(source: Unit, target: Unit) -> None:
    """What pointed at a merged unit now points at the one that it became."""
    drop(source)
    for edge in Edge.objects.filter(target=source.pk):
        if edge.origin != Edge.Origin.MANUAL:
            edge.delete()
        if edge.source_id != target.pk:
            if edge.type == DEPENDS_ON:
                check_cycle(edge.source_id, [target.pk])
            same = {"source_id": edge.source_id, "type": edge.type, "origin": edge.origin}
            Edge.objects.get_or_create(target=target.pk, **same, defaults={"weight": edge.weight})
