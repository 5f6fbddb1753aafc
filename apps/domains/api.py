from typing import IO, Any
from uuid import UUID

from django.urls import path
from drf_spectacular.types import OpenApiTypes

from apps.core.access import AGENT, Caller, Role
from apps.core.api import View, route
from apps.core.serializers import PageQuery, page_of, paginate, present, present_page
from apps.domains import access, report, selectors, services, units
from apps.domains import serializers as shapes

_CHANGE: dict[str, Any] = {"who": Role.ADMIN, "returns": shapes.PackSummary}
_CSV = {(200, "text/csv"): OpenApiTypes.STR}


class PacksView(View):
    @route("domains.list", who=Role.VIEWER, query=PageQuery, returns=page_of(shapes.PackSummary))
    def get(self, caller: Caller, **page: int) -> Any:
        """The shipped packs and the team's own, by name."""
        return present_page(shapes.PackSummary, selectors.listed(caller), **page)

    @route("domains.add", body=shapes.PackInput, status=201, **_CHANGE)
    def post(self, caller: Caller, yaml: str, file: str) -> Any:
        """Add a pack of the team's own. It starts off."""
        return present(shapes.PackSummary, services.add(actor=caller, text=yaml, file=file))


class PackView(View):
    @route("domains.get", who=Role.VIEWER, returns=shapes.PackOutput)
    def get(self, caller: Caller, pack: str) -> Any:
        """One pack, with its file."""
        return present(shapes.PackOutput, selectors.named(caller, pack))

    @route("domains.replace", body=shapes.PackInput, **_CHANGE)
    def put(self, caller: Caller, pack: str, yaml: str, file: str) -> Any:
        """Replace the file of one of the team's packs. A mistake changes nothing."""
        replaced = services.replace(actor=caller, name=pack, text=yaml, file=file)
        return present(shapes.PackSummary, replaced)

    @route("domains.remove", **_CHANGE)
    def delete(self, caller: Caller, pack: str) -> Any:
        """Remove one of the team's packs that is off."""
        return present(shapes.PackSummary, services.remove(actor=caller, name=pack))


class EnableView(View):
    @route("domains.enable", body=shapes.EnableInput, **_CHANGE)
    def post(self, caller: Caller, pack: str, **terms: Any) -> Any:
        """Turn a pack on, or change its terms."""
        return present(shapes.PackSummary, services.enable(actor=caller, name=pack, **terms))


class DisableView(View):
    @route("domains.disable", **_CHANGE)
    def post(self, caller: Caller, pack: str) -> Any:
        """Turn a pack off. Calls that it holds go on waiting."""
        return present(shapes.PackSummary, services.disable(actor=caller, name=pack))


class ScreeningView(View):
    @route("domains.names", who=Role.ADMIN, query=PageQuery, returns=page_of(shapes.ListedName))
    def get(self, caller: Caller, pack: str, **page: int) -> Any:
        """The names on a pack's screening list, as they were read."""
        names = selectors.named(caller, pack).row.listed_names
        return paginate(names, lambda some: [{"name": name} for name in some], **page)

    @route("domains.set_list", query=shapes.ScreeningQuery, upload=True, **_CHANGE)
    def put(self, caller: Caller, pack: str, upload: IO[bytes], **how: str) -> Any:
        """Replace the screening list with the CSV in the body. A mistake changes nothing."""
        found, warnings = services.set_list(actor=caller, name=pack, data=upload.read(), **how)
        return present(shapes.PackSummary, found) | {"warnings": warnings + found.warnings}

    @route("domains.clear_list", **_CHANGE)
    def delete(self, caller: Caller, pack: str) -> Any:
        """Remove the screening list."""
        return present(shapes.PackSummary, services.clear_list(actor=caller, name=pack))


class ReportView(View):
    @route("domains.report", who=Role.VIEWER, query=shapes.PackReportQuery, returns=_CSV)
    def get(self, caller: Caller, pack: str, **period: Any) -> Any:
        """Who handled, saw and approved the pack's data. For admins and its group."""
        return report.download(actor=caller, name=pack, **period)


class AccessesView(View):
    @route(
        "domains.open_access",
        who=Role.VIEWER,
        body=shapes.PackAccessInput,
        returns=shapes.PackAccessOutput,
        status=201,
    )
    def post(self, caller: Caller, pack: str, **given: Any) -> Any:
        """Open timed access to what the pack has masked in an action. For its group."""
        return present(shapes.PackAccessOutput, access.begin(actor=caller, name=pack, **given))


class AccessView(View):
    @route("domains.unmask", who=Role.VIEWER, returns=shapes.UnmaskedOutput)
    def get(self, caller: Caller, pack: str, access_id: UUID) -> Any:
        """The action with the pack's masks lifted. Each read is logged."""
        seen = access.look(actor=caller, name=pack, access_id=access_id)
        return present(shapes.UnmaskedOutput, seen)


class PathView(View):
    @route("domains.path", who=(Role.VIEWER, AGENT), returns=shapes.LearningPathOutput)
    def get(self, caller: Caller, pack: str, ref: str) -> Any:
        """A unit's prerequisites in the order to learn them, ending with the unit."""
        return present(shapes.LearningPathOutput, units.path(caller, pack, ref))


urlpatterns = [
    path("domains", PacksView.as_view()),
    path("domains/<str:pack>", PackView.as_view()),
    path("domains/<str:pack>/enable", EnableView.as_view()),
    path("domains/<str:pack>/disable", DisableView.as_view()),
    path("domains/<str:pack>/screening", ScreeningView.as_view()),
    path("domains/<str:pack>/report", ReportView.as_view()),
    path("domains/<str:pack>/access", AccessesView.as_view()),
    path("domains/<str:pack>/access/<uuid:access_id>", AccessView.as_view()),
    path("domains/<str:pack>/paths/<str:ref>", PathView.as_view()),
]
