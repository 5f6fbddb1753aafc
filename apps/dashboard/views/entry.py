"""Signing in and out, and the first admin's set-up."""

from django.conf import settings
from django.contrib import auth
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST

from apps.accounts import sessions
from apps.accounts import sign_in as ways_in
from apps.accounts.models import User
from apps.core.errors import HubError
from apps.dashboard import demo
from apps.dashboard.views import errors


@never_cache
def sign_in(request: HttpRequest) -> HttpResponseBase:
    name, error = request.POST.get("username", "").strip(), None
    if request.method == "POST":
        try:
            user = ways_in.with_password(
                name=name,
                password=request.POST.get("password", ""),
                address=request.META.get("REMOTE_ADDR", ""),
            )
        except HubError as refusal:
            error = refusal
        else:
            return enter(request, user, way="password", to=destination(request))
    return form(request, name=name, error=error)


def form(request: HttpRequest, *, name: str = "", error: HubError | None) -> HttpResponseBase:
    context = {
        "name": name,
        "error": error,
        "nobody": not User.objects.exists(),
        "demo": demo.current,
        "has_provider": bool(settings.WISHUB_OIDC_ISSUER),
        "provider": settings.WISHUB_OIDC_NAME,
        "to": destination(request),
    }
    return render(request, "entry/sign_in.html", context, status=error.status if error else 200)


def destination(request: HttpRequest) -> str:
    to = request.GET.get("next", "")
    return to if to.startswith("/") and url_has_allowed_host_and_scheme(to, None) else "/"


def enter(request: HttpRequest, user: User, *, way: str, to: str = "/") -> HttpResponseBase:
    is_in = sessions.begin(request, user, way=way, to=to)
    return redirect(to if is_in else "sign-in-code")


@require_POST
def sign_out(request: HttpRequest) -> HttpResponseBase:
    user = request.user
    auth.logout(request)
    # After the session is gone, because the event makes the person's sockets check theirs.
    if isinstance(user, User):
        ways_in.note_sign_out(user)
    return redirect("sign-in")


@never_cache
@require_GET
def link(request: HttpRequest, token: str) -> HttpResponseBase:
    try:
        return enter(request, ways_in.with_link(token), way="link")
    except HubError as error:
        if not request.user.is_authenticated:
            return errors.show(request, error)
    return redirect("home")


@never_cache
def set_up(request: HttpRequest, token: str) -> HttpResponseBase:
    try:
        ways_in.check_set_up_link(token)
    except HubError as refusal:
        return errors.show(request, refusal)
    name, error = request.POST.get("username", "").strip(), None
    if request.method == "POST":
        try:
            user = ways_in.set_up(token=token, name=name, password=request.POST.get("password", ""))
        except HubError as refusal:
            error = refusal
        else:
            return enter(request, user, way="set_up")
    context = {"name": name, "error": error}
    return render(request, "entry/set_up.html", context, status=error.status if error else 200)
