from uuid import UUID

from django.http import HttpRequest, HttpResponseBase
from django.urls import path, reverse
from django.utils.translation import gettext as _

from apps.core.access import Caller, Role
from apps.core.errors import NotFound
from apps.dashboard.pages import done, page, paged, render
from apps.search import duplicates, services
from apps.search.models import Pair
from apps.wisunits import comparing
from apps.wisunits.models import Status
from apps.wisunits.namespaces import Rights


@page()
def pairs(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    asked = request.GET.get("status", "")
    status = asked if asked in duplicates.STATUSES else "open"
    return render(
        request,
        caller,
        "units/duplicates.html",
        rows=paged(request, duplicates.listed(caller, status=status)),
        status=status,
        template_count=duplicates.listed(caller, status="template").count(),
        meaning=services.status(),
    )


@page()
def pair(request: HttpRequest, caller: Caller, pair_id: UUID) -> HttpResponseBase:
    found, rights = _pair(caller, pair_id), Rights(caller)
    may_write = [
        unit.status == Status.PUBLISHED and rights.may_write(unit.namespace)
        for unit in (found.older, found.newer)
    ]
    return render(
        request,
        caller,
        "units/duplicates_pair.html",
        pair=found,
        changes=comparing.compare(found.older.head, found.newer.head),
        may_merge=all(may_write),
        may_dismiss=any(may_write) and not found.dismissed_at,
    )


@page(Role.OPERATOR, methods="POST")
def review(request: HttpRequest, caller: Caller, pair_id: UUID) -> HttpResponseBase:
    found, answer = _pair(caller, pair_id), request.POST.get("answer", "")
    if answer == "dismiss":
        duplicates.dismiss(actor=caller, pair_id=pair_id)
        return done(request, reverse("duplicates"), _("These two will not be flagged again."))
    kept = duplicates.resolve(actor=caller, pair_id=pair_id, resolution=answer)
    facts = {"merged": found.newer if kept == found.older else found.older, "kept": kept}
    return done(request, reverse("duplicates"), _("%(merged)s now leads to %(kept)s.") % facts)


def _pair(caller: Caller, pair_id: UUID) -> Pair:
    try:
        return duplicates.pair(caller, pair_id)
    except NotFound:
        message = _("This pair is gone: one of its units was changed, merged or deleted.")
        raise NotFound(message) from None


urlpatterns = [
    path("duplicates", pairs, name="duplicates"),
    path("duplicates/<uuid:pair_id>", pair, name="duplicate"),
    path("duplicates/<uuid:pair_id>/review", review, name="duplicate-review"),
]
