"""The check on a unit's page."""

from django.http import HttpRequest, HttpResponseBase
from django.urls import path
from django.utils.translation import gettext as _

from apps.core.access import Caller
from apps.dashboard.pages import filled, page, render
from apps.wisunits import integrity


@page(methods="POST")
def check(request: HttpRequest, caller: Caller, ref: str) -> HttpResponseBase:
    report = integrity.verify(actor=caller, ref=ref, **filled(request.POST, "version"))
    names = {"content": _("Content"), "signature": _("Signature"), "integrity": _("Audit log")}
    results = [(names[name], result) for name, result in report.results.items()]
    return render(request, caller, "units/_integrity_results.html", results=results)


urlpatterns = [path("units/<ref>/integrity", check, name="unit-integrity")]
