"""Turns what the provider vouches for into a person, with their roles and groups."""

import re
from collections.abc import Mapping
from itertools import count
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.utils.translation import gettext as _

from apps.accounts import services
from apps.accounts.models import Group, Identity, User
from apps.audit import services as audit
from apps.core import db, payloads
from apps.core.access import SYSTEM, Role
from apps.core.errors import Forbidden, HubError, NotAuthenticated

Claims = Mapping[str, Any]


def person(claims: Claims) -> User:
    """Found by issuer and subject alone: people can often choose their own name and e-mail."""
    issuer, subject = claims["iss"], claims["sub"]
    if not (isinstance(subject, str) and 0 < len(subject) <= 255 and subject.isprintable()):
        raise NotAuthenticated(_("The sign-on provider sent no usable subject."))
    theirs = groups_in(claims)
    given = _mapped(settings.WISHUB_OIDC_ROLES, theirs)
    roles = [role for role in Role.values if role in given]
    with db.atomic():
        # The oldest person's lock orders first sign-ins, which choose names and make identities.
        db.locked(User.objects.order_by("pk")).first()
        # The set-up link works only while the hub has nobody.
        if not services.local_admins():
            raise Forbidden(_("Create the hub's first admin before using single sign-on."))
        known = User.objects.filter(identity__issuer=issuer, identity__subject=subject)
        user = db.locked(known).first()
        if user is None and roles:
            user = services.add_person(actor=SYSTEM, name=_free_name(claims), roles=roles)
            Identity.objects.create(user=user, issuer=issuer, subject=subject)
            _record("person.identified", user.username, issuer=issuer, sub=subject)
        if user:
            _follow(user, roles, _mapped(settings.WISHUB_OIDC_GROUPS, theirs), _email(claims))
            if user.is_active and roles:
                return user
        cause = "deactivated" if user and not user.is_active else "no_role"
        seen = [payloads.shorten(payloads.storable(group), 200) for group in (theirs or [])[:50]]
        facts = {"issuer": issuer, "sub": subject, "cause": cause, "groups": seen}
        _record("person.sign_in_refused", user.username if user else "", **facts)
    if cause == "deactivated":
        raise Forbidden(_("Your account on this hub is deactivated. Ask an admin."))
    if theirs is None:
        message = _("The provider sent no “%(claim)s” claim, so you have no role. Ask an admin.")
        raise Forbidden(message % {"claim": settings.WISHUB_OIDC_GROUPS_CLAIM})
    raise Forbidden(_("None of your groups at the provider has a role on this hub. Ask an admin."))


def groups_in(claims: Claims) -> list[str] | None:
    """None if the claim is missing. Its name may itself have dots, as a URL does."""
    name = settings.WISHUB_OIDC_GROUPS_CLAIM
    found: Any = claims
    for part in [name] if name in claims else name.split("."):
        found = found.get(part) if isinstance(found, Mapping) else None
    if isinstance(found, list):
        return [group for group in found if isinstance(group, str)]
    return [found] if isinstance(found, str) else None


@db.atomic()
def note_failure(error: HubError, address: str) -> None:
    data = {"from": address, "way": "sso", "cause": error.message}
    audit.record("person.sign_in_failed", actor=SYSTEM, subject=("sign_in", ""), data=data)


def _follow(user: User, roles: list[str], groups: set[str], email: str) -> None:
    """Groups that the mapping does not name are an admin's to set, and stay."""
    mapping = settings.WISHUB_OIDC_GROUPS
    before = {group.name for group in user.groups.all()}
    after = sorted((before - _mapped(mapping, list(mapping))) | groups)
    email = email or user.email
    if (user.roles, sorted(before), user.email) == (roles, after, email):
        return
    db.change(user, roles=roles, email=email)
    user.groups.set(Group.objects.get_or_create(name=name)[0] for name in after)
    if not roles:
        services.end_sessions(user)
    _record("person.changed", user.username, roles=roles, groups=after, active=user.is_active)


def _mapped(mapping: Mapping[str, list[str]], theirs: list[str] | None) -> set[str]:
    return {name for group in theirs or [] for name in mapping.get(group, [])}


def _free_name(claims: Claims) -> str:
    """Chosen once, since the log and the rules go by name."""
    offered = (claims.get(claim) for claim in ("preferred_username", "email", "name", "sub"))
    cleaned = (re.sub(r"[^\w.@+-]+", "-", n).strip(".@+-") for n in offered if isinstance(n, str))
    wanted = next(filter(None, cleaned), "person")[:90]
    taken = {name.lower() for name in User.objects.values_list("username", flat=True)}
    names = (wanted if number == 1 else f"{wanted}-{number}" for number in count(1))
    return next(name for name in names if name.lower() not in taken | {SYSTEM.name})


def _email(claims: Claims) -> str:
    email = claims.get("email")
    if not isinstance(email, str) or claims.get("email_verified") in (False, "false"):
        return ""
    try:
        validate_email(email)
    except ValidationError:
        return ""
    return email if len(email) <= 254 else ""


def _record(kind: str, name: str, **data: Any) -> None:
    audit.record(kind, actor=SYSTEM, subject=("person" if name else "sign_in", name), data=data)
