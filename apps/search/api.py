from typing import Any, get_args
from uuid import UUID

from django.urls import path
from django.utils.translation import gettext as _

from apps.core.access import AGENT, Caller, Role
from apps.core.api import View, route
from apps.core.errors import Invalid
from apps.core.serializers import page_of, present, present_page
from apps.search import duplicates, services
from apps.search import serializers as shapes
from apps.wisunits.serializers import UnitSummary

READERS = (Role.VIEWER, AGENT)


class SearchView(View):
    @route("units.search", who=READERS, query=shapes.SearchQuery, returns=shapes.SearchOutput)
    def get(self, caller: Caller, query: str, index_type: Any, offset: int, **rest: Any) -> Any:
        """Published units that fit some words or a problem, the best first."""
        if not query.strip():
            raise Invalid(f"query: {_('This field is required.')}", code="WS_004")
        if index_type not in get_args(services.By):
            message = _("It must be hybrid, fulltext or vector.")
            raise Invalid(f"index_type: {message}", code="WS_004")
        found = services.search(caller, query, by=index_type, offset=offset, **rest)
        end = offset + len(found.hits)
        return {
            "total": found.total,
            "count": len(found.hits),
            "offset": offset,
            "items": [present(UnitSummary, hit.unit) | {"score": hit.score} for hit in found.hits],
            "has_more": end < found.total,
            "next_offset": end if end < found.total else None,
            "query": query[: services.LONGEST_QUERY],
            "index_type": index_type if found.semantic else "fulltext",
            "semantic": found.semantic,
        }


class StatusView(View):
    @route("search.status", who=READERS, returns=shapes.SearchStatusOutput)
    def get(self, caller: Caller) -> Any:
        """Whether search by meaning is set up and working."""
        return present(shapes.SearchStatusOutput, services.status())


class PairsView(View):
    @route(
        "duplicates.list",
        who=Role.VIEWER,
        query=shapes.PairsQuery,
        returns=page_of(shapes.PairOutput),
    )
    def get(self, caller: Caller, limit: int, offset: int, **filters: Any) -> Any:
        """Pairs of suspected duplicates, the closest first."""
        pairs = duplicates.listed(caller, **filters)
        return present_page(shapes.PairOutput, pairs, limit=limit, offset=offset)


class CheckView(View):
    @route(
        "duplicates.check",
        who=READERS,
        body=shapes.DuplicateCheckInput,
        returns=shapes.DuplicateCheckOutput,
    )
    def post(self, caller: Caller, wisunit_id: str, **how: Any) -> Any:
        """The duplicates of one unit, which may be a draft."""
        # It loads numpy, which a start should not.
        from apps.search.checking import check

        found = check(caller, wisunit_id, **how)
        return present(shapes.DuplicateCheckOutput, {"duplicates": found})


class DismissView(View):
    @route("duplicates.dismiss", who=Role.OPERATOR, returns=shapes.PairOutput)
    def post(self, caller: Caller, pair_id: UUID) -> Any:
        """Say that the two are not duplicates. They are never flagged again."""
        return present(shapes.PairOutput, duplicates.dismiss(actor=caller, pair_id=pair_id))


class ResolveView(View):
    @route(
        "duplicates.resolve", who=Role.OPERATOR, body=shapes.ResolutionInput, returns=UnitSummary
    )
    def post(self, caller: Caller, **which: Any) -> Any:
        """Merge the two, and get the unit that stays."""
        return present(UnitSummary, duplicates.resolve(actor=caller, **which))


urlpatterns = [
    path("wisunits/search", SearchView.as_view()),
    path("search/status", StatusView.as_view()),
    path("duplicates", PairsView.as_view()),
    path("duplicates/check", CheckView.as_view()),
    path("duplicates/<uuid:pair_id>/dismiss", DismissView.as_view()),
    path("duplicates/<uuid:pair_id>/resolve", ResolveView.as_view()),
]
