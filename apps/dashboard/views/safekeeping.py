from django.http import HttpRequest, HttpResponseBase
from django.urls import path, reverse

from apps.backups import resuming
from apps.backups import selectors as backups
from apps.core.access import Caller, Role
from apps.dashboard.pages import page, paged, render, stay
from apps.encryption import selectors as keys
from apps.encryption import services as encryption


@page(Role.ADMIN)
def safekeeping(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    made = backups.backups(caller)
    return render(
        request,
        caller,
        "system/safekeeping.html",
        tab="safekeeping",
        encryption=keys.overview(caller),
        last=made.first(),
        rows=paged(request, made),
    )


@page(Role.ADMIN, methods="POST")
def rotate(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    encryption.rotate(actor=caller)
    return stay(request, reverse("safekeeping"))


@page(Role.OPERATOR, methods="POST")
def resume(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    resuming.resume_all(actor=caller)
    return stay(request, reverse("runs"))


urlpatterns = [
    path("system/safekeeping", safekeeping, name="safekeeping"),
    path("system/safekeeping/rotate", rotate, name="encryption-rotate"),
    path("system/safekeeping/resume", resume, name="restore-resume"),
]
