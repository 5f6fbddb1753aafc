"""Signing in and out, and the first admin's set-up."""

from django.contrib import auth
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST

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
            auth.login(request, user)
            to = request.GET.get("next", "")
            is_ours = to.startswith("/") and url_has_allowed_host_and_scheme(to, None)
            return redirect(to if is_ours else "home")
    context = {
        "name": name,
        "error": error,
        "nobody": not User.objects.exists(),
        "demo": demo.current,
    }
    return render(request, "entry/sign_in.html", context, status=error.status if error else 200)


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
        auth.login(request, ways_in.with_link(token))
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
            auth.login(request, user)
            return redirect("home")
    context = {"name": name, "error": error}
    return render(request, "entry/set_up.html", context, status=error.status if error else 200)
