from django.http import HttpRequest, HttpResponseBase
from django.urls import path, reverse
from django.utils.translation import gettext as _

from apps.core.access import Caller, Role
from apps.core.serializers import parse
from apps.dashboard.pages import done, filled, page, paged, render
from apps.retention import selectors, services
from apps.retention.models import Scope
from apps.retention.serializers import ErasureInput, ErasureTarget


@page(Role.ADMIN, methods="GET POST")
def retention(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    if request.method == "POST":
        given = parse(ErasureInput, filled(request.POST, "scope", "target", "reason"))
        erasure = services.request(actor=caller, **given)
        said = _("The payloads are erased.") if erasure.finished_at else _("Erasing has begun.")
        if erasure.finished_at and erasure.skipped:
            said = _("The payloads are erased, except those of unfinished work.")
        return done(request, reverse("retention"), said)
    return render(
        request,
        caller,
        "system/retention.html",
        tab="retention",
        scopes=Scope.choices,
        rows=paged(request, selectors.erasures(caller)),
        **selectors.status(caller),
    )


@page(Role.ADMIN, methods="POST")
def preview(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    given = parse(ErasureTarget, filled(request.POST, "scope", "target"))
    counts = selectors.preview(caller, **given)
    may_erase = any(count for name, count in counts.items() if name != "unfinished")
    return render(
        request, caller, "system/_erasure_preview.html", counts=counts, may_erase=may_erase, **given
    )


urlpatterns = [
    path("system/retention", retention, name="retention"),
    path("system/retention/preview", preview, name="erasure-preview"),
]
