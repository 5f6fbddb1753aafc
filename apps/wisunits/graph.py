"""Walking the graph, and relations that people add. A walk sees only what its reader may read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from django.db.models import Q
from django.utils.translation import gettext as _

from apps.core.access import Caller, Role
from apps.core.errors import Invalid, NotFound
from apps.wisunits import registry, selectors, services
from apps.wisunits.models import DEPENDS_ON, Edge, Status, Unit

MOST_VISITED = 10_000
_BATCH = 500


@dataclass(frozen=True)
class Step:
    """An edge, as seen from the unit at its near end."""

    edge: Edge
    # The far end.
    unit: Unit
    depth: int = 1

    @property
    def direction(self) -> str:
        return "out" if self.edge.target == self.unit.pk else "in"

    @property
    def via(self) -> str:
        return self.edge.source_id if self.direction == "out" else self.edge.target


def neighbours(
    reader: Caller, unit: Unit, *, direction: str = "both", type: str = ""
) -> list[Step]:
    found = islice(_steps(reader, [unit.pk], direction, type, 1), MOST_VISITED)
    return sorted(found, key=lambda s: (s.edge.type != DEPENDS_ON, -s.edge.weight, s.unit.pk))


def dependents(reader: Caller, unit: Unit) -> list[Step]:
    """All that depend on it, directly or not, nearest first."""
    return list(_walk(reader, unit, "in", DEPENDS_ON))


def path(
    reader: Caller, source: Unit, target: Unit, *, direction: str = "both", type: str = ""
) -> list[Step] | None:
    """One with the fewest steps."""
    reached: dict[str, Step] = {}
    for step in _walk(reader, source, direction, type) if source != target else ():
        reached[step.unit.pk] = step
        if step.unit == target:
            steps = [step]
            while steps[-1].via != source.pk:
                steps.append(reached[steps[-1].via])
            return steps[::-1]
    return [] if source == target else None


def relate(
    *, actor: Caller, source_id: str, target_id: str, association_type: str, weight: float = 1
) -> Edge:
    actor.require(Role.OPERATOR)
    if association_type == DEPENDS_ON:
        raise Invalid(_("A dependency belongs to a version, so add it by editing the unit."))
    with registry.writing(actor) as writer:
        try:
            source, target = services.writable(actor, source_id), selectors.unit(actor, target_id)
        except NotFound as error:
            raise NotFound(error.message, code="KA_002") from None
        if source == target or Status.DRAFT in (source.status, target.status):
            raise Invalid(_("A relation needs two different published units."))
        edge, _is_new = source.edges.update_or_create(
            target=target.pk,
            type=association_type,
            origin=Edge.Origin.MANUAL,
            defaults={"weight": weight},
        )
        writer.record("unit.related", source, target=target.pk, type=edge.type, weight=weight)
    return edge


def unrelate(*, actor: Caller, relation_id: int) -> Edge:
    with registry.writing(actor) as writer:
        edge = Edge.objects.filter(pk=relation_id, origin=Edge.Origin.MANUAL).first()
        if edge is None:
            raise NotFound(_("There is no such relation among those that people added."))
        source = services.writable(actor, edge.source_id)
        Edge.objects.filter(pk=relation_id).delete()
        writer.record("unit.unrelated", source, target=edge.target, type=edge.type)
    return edge


def _walk(reader: Caller, start: Unit, direction: str, type: str) -> Iterator[Step]:
    """Breadth first, reaching each unit once."""
    seen, frontier, depth = {start.pk}, [start.pk], 1
    while frontier:
        steps, frontier = _steps(reader, frontier, direction, type, depth), []
        for step in steps:
            if step.unit.pk not in seen:
                if len(seen) > MOST_VISITED:
                    message = _(
                        "More than %(count)d units are in reach. Name a type or a direction."
                    )
                    raise Invalid(message % {"count": MOST_VISITED}, code="GRAPH_001")
                seen.add(step.unit.pk)
                frontier.append(step.unit.pk)
                yield step
        depth += 1


def _steps(
    reader: Caller, ids: Sequence[str], direction: str, type: str, depth: int
) -> Iterator[Step]:
    readable, of_type = selectors.units(reader), Q(type=type) if type else Q()
    for at in range(0, len(ids), _BATCH):
        near = ids[at : at + _BATCH]
        ends = []
        if direction != "in":
            ends += [(e, e.target) for e in Edge.objects.filter(of_type, source__in=near)]
        if direction != "out":
            ends += [(e, e.source_id) for e in Edge.objects.filter(of_type, target__in=near)]
        units = readable.in_bulk({far for _edge, far in ends})
        for edge, far in sorted(ends, key=lambda end: end[0].pk):
            if far in units:
                yield Step(edge, units[far], depth)
