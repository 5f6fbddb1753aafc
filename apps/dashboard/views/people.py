from datetime import timedelta
from typing import Any
from uuid import UUID

from django.contrib.auth import update_session_auth_hash
from django.http import HttpRequest, HttpResponseBase
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from rest_framework import serializers

from apps.accounts import permissions, selectors, services, sign_in, two_factor
from apps.accounts.models import User
from apps.accounts.serializers import AccessQuestion, KeyRotationInput, PersonChange, PersonInput
from apps.core import scopes
from apps.core.access import Caller, Role
from apps.core.errors import Invalid, NotAuthenticated
from apps.core.serializers import Count, Input, parse
from apps.dashboard.pages import done, filled, page, paged, render, stay


class KeyForm(Input):
    name = serializers.CharField(default="", max_length=100)
    days = Count(min_value=1, max_value=3650, required=False)


@page(Role.ADMIN, methods="GET POST")
def people(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    if request.method == "POST":
        given = filled(request.POST, "name", "password") | _access(request)
        user = services.add_person(actor=caller, **parse(PersonInput, given))
        return done(request, reverse("people"), _("Added %(name)s.") % {"name": user.username})
    rows = paged(request, selectors.people(caller))
    return render(request, caller, "people/people.html", rows=rows)


@page(methods="GET POST")
def person(request: HttpRequest, caller: Caller, name: str) -> HttpResponseBase:
    user = selectors.person(caller, name)
    if request.method == "POST":
        given = filled(request.POST, "is_active") | _access(request)
        if user.issuer:
            del given["roles"]
        services.change_person(actor=caller, name=name, **parse(PersonChange, given))
        return done(request, reverse("person", args=[name]), _("Saved."))
    return render(
        request,
        caller,
        "people/person.html",
        person=user,
        keys=user.keys.all(),
        scopes=scopes.ALL,
        two_factor_required=two_factor.is_required(user),
        resource_kinds=permissions.kinds(),
        permissions=permissions.PERMISSIONS,
    )


@page()
def own_page(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    return done(request, reverse("person", args=[caller.name]))


@page(methods="POST")
def password(request: HttpRequest, caller: Caller, name: str) -> HttpResponseBase:
    user, is_own = selectors.person(caller, name), name == caller.name
    if is_own:
        require_password(request, user)
    user = services.set_password(actor=caller, name=name, password=request.POST.get("password", ""))
    if is_own:
        update_session_auth_hash(request, user)
    return done(request, reverse("person", args=[name]), _("The password is set."))


@page(methods="POST")
def issue_key(request: HttpRequest, caller: Caller, name: str) -> HttpResponseBase:
    secret = services.issue_key(actor=caller, person=name, **key_options(request))[1]
    return render(request, caller, "people/_new_key.html", secret=secret)


@page(methods="POST")
def revoke_key(request: HttpRequest, caller: Caller, name: str, key_id: UUID) -> HttpResponseBase:
    services.revoke_key(actor=caller, person=name, key_id=key_id)
    return stay(request, reverse("person", args=[name]))


@page(methods="POST")
def rotate_key(request: HttpRequest, caller: Caller, name: str, key_id: UUID) -> HttpResponseBase:
    options = rotation_options(request)
    secret = services.rotate_key(actor=caller, person=name, key_id=key_id, **options)[1]
    return render(request, caller, "people/_new_key.html", secret=secret)


@page(methods="POST")
def sign_out(request: HttpRequest, caller: Caller, name: str) -> HttpResponseBase:
    user = services.sign_out_everywhere(actor=caller, name=name)
    if name == caller.name:
        update_session_auth_hash(request, user)
    return done(request, reverse("person", args=[name]), _("Other sessions and tokens have ended."))


@page(methods="POST")
def check(request: HttpRequest, caller: Caller, name: str) -> HttpResponseBase:
    selectors.person(caller, name)
    form = request.POST
    resource = f"{form.get('kind', '')}:{form.get('resource', '').strip()}"
    question = parse(AccessQuestion, filled(form, "permission", "key_id") | {"resource": resource})
    del question["require"]
    verdict = permissions.check(actor=caller, user_id=name, **question)
    return render(request, caller, "people/_verdict.html", verdict=verdict)


def require_password(request: HttpRequest, user: User) -> None:
    """For changes that someone at an unlocked screen must not make."""
    if user.has_usable_password():
        current, address = request.POST.get("current", ""), request.META.get("REMOTE_ADDR", "")
        try:
            sign_in.with_password(name=user.username, password=current, address=address)
        except NotAuthenticated:
            raise Invalid(_("Your current password is wrong.")) from None


def rotation_options(request: HttpRequest) -> dict[str, Any]:
    return parse(KeyRotationInput, filled(request.POST, "overlap_seconds"))


def key_options(request: HttpRequest) -> dict[str, Any]:
    form = parse(KeyForm, filled(request.POST, "name", "days"))
    expires_at = timezone.now() + timedelta(days=form["days"]) if "days" in form else None
    chosen = request.POST.getlist("scopes") or None
    return {"name": form["name"], "expires_at": expires_at, "scopes": chosen}


def _access(request: HttpRequest) -> dict[str, Any]:
    groups = request.POST.get("groups", "").replace(",", " ").replace("，", " ").split()
    email = request.POST.get("email", "")
    return {"roles": request.POST.getlist("roles"), "groups": groups, "email": email}
