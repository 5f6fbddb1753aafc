"""Single sign-on, the second step of signing in, and a person's own second factor."""

from typing import Any

from django import shortcuts
from django.conf import settings
from django.contrib.auth import update_session_auth_hash
from django.http import Http404, HttpRequest, HttpResponseBase, HttpResponseRedirect
from django.urls import path, reverse
from django.utils.safestring import mark_safe
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from apps.accounts import selectors, sessions, single_sign_on, two_factor
from apps.accounts.models import User
from apps.core.access import Caller, Role
from apps.core.errors import HubError, NotAuthenticated
from apps.dashboard.pages import base_url, done, page
from apps.dashboard.views import entry, people


@never_cache
@require_GET
def to_provider(request: HttpRequest) -> HttpResponseBase:
    if not settings.WISHUB_OIDC_ISSUER:
        raise Http404
    from apps.accounts import provider

    callback = base_url(request) + reverse("sign-in-sso-callback")
    try:
        address = provider.address(request, callback=callback, to=entry.destination(request))
    except HubError as error:
        return entry.form(request, error=error)
    return HttpResponseRedirect(address)


@never_cache
@require_GET
def from_provider(request: HttpRequest) -> HttpResponseBase:
    if not settings.WISHUB_OIDC_ISSUER:
        raise Http404
    from apps.accounts import provider

    try:
        claims, to = provider.claims(request)
        user = single_sign_on.person(claims)
    except HubError as error:
        return entry.form(request, error=error)
    return entry.enter(request, user, way="sso", to=to)


@never_cache
def second_step(request: HttpRequest) -> HttpResponseBase:
    if (who := sessions.halfway(request)) is None:
        if request.method != "POST":
            return shortcuts.redirect("sign-in")
        return entry.form(request, error=NotAuthenticated(_("That took too long. Sign in again.")))
    has_one, error = who.user.has_two_factor, None
    if request.method == "POST":
        code, secret = request.POST.get("code", ""), request.POST.get("secret", "")
        try:
            if has_one:
                sessions.finish_with_code(request, who, code)
                return HttpResponseRedirect(who.to)
            codes = sessions.finish_by_setting_up(request, who, secret, code)
            return _show(request, "recovery_codes", codes=codes, to=who.to)
        except HubError as refusal:
            error = refusal
    if has_one:
        return _show(request, "code", error=error)
    return _set_up_form(request, who.user, error=error, is_required=True)


@page(methods="GET POST")
def turn_on(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    user, error = selectors.person(caller, caller.name), None
    own_page = reverse("person", args=[caller.name])
    if user.has_two_factor:
        return shortcuts.redirect(own_page)
    if request.method == "POST":
        code, secret = request.POST.get("code", ""), request.POST.get("secret", "")
        try:
            people.require_password(request, user)
            codes = two_factor.turn_on(user, secret=secret, code=code)
        except HubError as refusal:
            error = refusal
        else:
            update_session_auth_hash(request, user)
            return _show(request, "recovery_codes", codes=codes, to=own_page)
    asks_password = user.has_usable_password()
    return _set_up_form(request, user, error=error, asks_password=asks_password, to=own_page)


@page(methods="POST")
def change(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    user, code = selectors.person(caller, caller.name), request.POST.get("code", "")
    if request.POST.get("do") == "turn_off":
        two_factor.turn_off(user, code=code)
        return done(request, reverse("person", args=[caller.name]), _("Two-factor sign-in is off."))
    codes = two_factor.renew_recovery_codes(user, code=code)
    return shortcuts.render(request, "people/_recovery_codes.html", {"codes": codes})


@page(Role.ADMIN, methods="POST")
def reset(request: HttpRequest, caller: Caller, name: str) -> HttpResponseBase:
    two_factor.reset(actor=caller, name=name)
    return done(request, reverse("person", args=[name]), _("Two-factor sign-in is off."))


def _set_up_form(request: HttpRequest, user: User, **context: Any) -> HttpResponseBase:
    """After a mistyped code the secret stays, since the app has scanned it."""
    secret = request.POST.get("secret", "")
    secret = secret if two_factor.is_secret(secret) else two_factor.new_secret()
    picture = mark_safe(two_factor.qr_code(user, secret))
    return _show(request, "two_factor", secret=secret, qr_code=picture, **context)


def _show(request: HttpRequest, name: str, **context: Any) -> HttpResponseBase:
    status = error.status if (error := context.get("error")) else 200
    return shortcuts.render(request, f"entry/{name}.html", context, status=status)


urlpatterns = [
    path("sign-in/sso", to_provider, name="sign-in-sso"),
    path("sign-in/sso/callback", from_provider, name="sign-in-sso-callback"),
    path("sign-in/code", second_step, name="sign-in-code"),
    path("two-factor", turn_on, name="two-factor"),
    path("two-factor/change", change, name="two-factor-change"),
    path("people/<name>/two-factor/reset", reset, name="person-two-factor-reset"),
]
