from django.http import HttpRequest, HttpResponseBase
from django.urls import path, reverse

from apps.core import downloads
from apps.core.access import Caller, Role
from apps.core.errors import HubError
from apps.core.serializers import parse
from apps.dashboard import picture
from apps.dashboard.pages import done, filled, page, render
from apps.wisunits import graph, graph_export, selectors
from apps.wisunits.api.inputs import GraphQuery, RelationInput
from apps.wisunits.namespaces import Rights


@page()
def relations(request: HttpRequest, caller: Caller, ref: str) -> HttpResponseBase:
    unit, steps, problem = selectors.unit(caller, ref), None, ""
    if to := request.GET.get("to", "").strip():
        try:
            steps = graph.path(caller, unit, selectors.unit(caller, to))
        except HubError as error:
            problem = error.message
    neighbours = graph.neighbours(caller, unit)
    return render(
        request,
        caller,
        "units/relations.html",
        unit=unit,
        may_write=Rights(caller).may_write(unit.namespace),
        neighbours=neighbours[:200],
        picture=picture.draw(neighbours),
        dependents=graph.dependents(caller, unit),
        to=to,
        path=steps,
        problem=problem,
    )


@page(Role.OPERATOR, methods="POST")
def relate(request: HttpRequest, caller: Caller, ref: str) -> HttpResponseBase:
    if (removed := request.POST.get("remove", "")).isdecimal():
        graph.unrelate(actor=caller, relation_id=int(removed[:18]))
    else:
        given = filled(request.POST, "target_id", "association_type", "weight") | {"source_id": ref}
        graph.relate(actor=caller, **parse(RelationInput, given))
    return done(request, reverse("unit-relations", args=[ref]))


@page()
def export(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    filters = parse(GraphQuery, filled(request.GET, "format", "namespace"))
    format = filters.pop("format")
    lines = graph_export.lines(caller, format, **filters)
    return downloads.stream(f"units.{format}", lines, graph_export.CONTENT_TYPES[format])


urlpatterns = [
    path("graph/export", export, name="graph-export"),
    path("units/<ref>/relations", relations, name="unit-relations"),
    path("units/<ref>/relate", relate, name="unit-relate"),
]
