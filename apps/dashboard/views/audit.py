from django.http import HttpRequest, HttpResponseBase
from rest_framework.exceptions import ValidationError

from apps.audit import chain, export, selectors
from apps.audit.serializers import EventFilter, ExportQuery
from apps.core.access import Caller, Role
from apps.core.failures import explain
from apps.core.serializers import Count, field_names, parse
from apps.dashboard.pages import filled, page, render

_SHOWN = 50


class Position(EventFilter):
    before = Count(max_value=2**62, required=False)


@page()
def log(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    given = filled(request.GET, *field_names(Position))
    found, error = [], None
    try:
        filters = parse(Position, given)
    except ValidationError as mistake:
        error = explain(mistake)
    else:
        # Paged from an entry, which stays quick however long the log is.
        found = list(selectors.newest(caller, _SHOWN + 1, **filters)[: _SHOWN + 1])
    earlier = found[_SHOWN - 1].pk if len(found) > _SHOWN else None
    context = {"events": found[:_SHOWN], "earlier": earlier, "filters": given, "error": error}
    return render(request, caller, "audit/log.html", **context)


@page()
def download(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    filters = parse(ExportQuery, filled(request.GET, *field_names(ExportQuery)))
    file_format = filters.pop("format")
    return export.download(selectors.events(caller, **filters), file_format)


@page(Role.ADMIN, methods="POST")
def verify(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    return render(request, caller, "audit/_verification.html", result=chain.verify())
