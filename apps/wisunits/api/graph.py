from typing import Any

from django.urls import path
from drf_spectacular.types import OpenApiTypes

from apps.core import downloads
from apps.core.access import Caller, Role
from apps.core.api import View, route
from apps.core.serializers import PageQuery, page_of, present, present_page
from apps.wisunits import graph, graph_export, selectors
from apps.wisunits.api.inputs import GraphQuery, NeighbourQuery, PathQuery, RelationInput
from apps.wisunits.api.units import READERS
from apps.wisunits.serializers import GraphStepOutput, PathOutput, RelationOutput

_FILE = {
    (200, kind.partition(";")[0]): OpenApiTypes.STR for kind in graph_export.CONTENT_TYPES.values()
}


class NeighboursView(View):
    @route("graph.neighbours", who=READERS, query=NeighbourQuery, returns=page_of(GraphStepOutput))
    def get(self, caller: Caller, ref: str, limit: int, offset: int, **following: str) -> Any:
        """The units one edge away: dependencies first, then by weight."""
        steps = graph.neighbours(caller, selectors.unit(caller, ref), **following)
        return present_page(GraphStepOutput, steps, limit=limit, offset=offset)


class DependentsView(View):
    @route("graph.dependents", who=READERS, query=PageQuery, returns=page_of(GraphStepOutput))
    def get(self, caller: Caller, ref: str, **page: int) -> Any:
        """What depends on this unit, directly or not, nearest first."""
        steps = graph.dependents(caller, selectors.unit(caller, ref))
        return present_page(GraphStepOutput, steps, **page)


class PathView(View):
    @route("graph.path", who=READERS, query=PathQuery, returns=PathOutput)
    def get(self, caller: Caller, source_id: str, target_id: str, **following: str) -> Any:
        """A shortest path between two units."""
        source, target = selectors.unit(caller, source_id), selectors.unit(caller, target_id)
        steps = graph.path(caller, source, target, **following)
        return present(PathOutput, {"found": steps is not None, "steps": steps or []})


class ExportView(View):
    @route("graph.export", who=READERS, query=GraphQuery, returns=_FILE)
    def get(self, caller: Caller, format: str, **filters: Any) -> Any:
        """The published units and their edges, as GraphML or Cypher."""
        lines = graph_export.lines(caller, format, **filters)
        return downloads.stream(f"units.{format}", lines, graph_export.CONTENT_TYPES[format])


class RelationsView(View):
    @route(
        "graph.relate", who=Role.OPERATOR, body=RelationInput, returns=RelationOutput, status=201
    )
    def post(self, caller: Caller, **relation: Any) -> Any:
        """Add a relation between two units, or change its weight."""
        return present(RelationOutput, graph.relate(actor=caller, **relation))


class RelationView(View):
    @route("graph.unrelate", who=Role.OPERATOR, returns=RelationOutput)
    def delete(self, caller: Caller, relation_id: int) -> Any:
        """Remove a relation that a person added."""
        return present(RelationOutput, graph.unrelate(actor=caller, relation_id=relation_id))


urlpatterns = [
    path("wisunits/<str:ref>/neighbours", NeighboursView.as_view()),
    path("wisunits/<str:ref>/dependents", DependentsView.as_view()),
    path("graph/path", PathView.as_view()),
    path("graph/export", ExportView.as_view()),
    path("graph/relations", RelationsView.as_view()),
    path("graph/relations/<int:relation_id>", RelationView.as_view()),
]
