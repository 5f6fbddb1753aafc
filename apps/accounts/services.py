"""People: adding and changing them, and their keys."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from django.contrib.auth.hashers import make_password
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import IntegrityError
from django.utils.translation import gettext as _

from apps.accounts import keys, selectors
from apps.accounts.models import Group, PersonKey, User
from apps.audit import services as audit
from apps.core import db
from apps.core.access import SYSTEM, Caller, Role
from apps.core.errors import Conflict, Invalid

_NAME = re.compile(r"\w[\w.@+-]{0,99}")


def add_person(
    *,
    actor: Caller,
    name: str,
    roles: Sequence[str],
    groups: Sequence[str] = (),
    password: str | None = None,
    email: str = "",
) -> User:
    """Without a password, the person can use keys but cannot sign in."""
    actor.require(Role.ADMIN)
    user = User(username=_checked_name(name), roles=_checked_roles(roles), email=email)
    if name.lower() == SYSTEM.name:
        raise Invalid(_("The hub itself is called “system”. Choose another name."))
    user.password = make_password(None) if password is None else _hashed(password)
    try:
        with db.atomic():
            user.save()
            _set_groups(user, groups)
            _record("person.added", user, actor, roles=user.roles, groups=list(groups))
    except IntegrityError:
        message = _("There is already a person called %(name)s.") % {"name": name}
        raise Conflict(message, code="name_taken") from None
    return user


@db.atomic()
def change_person(
    *,
    actor: Caller,
    name: str,
    roles: Sequence[str] | None = None,
    groups: Sequence[str] | None = None,
    is_active: bool | None = None,
    email: str | None = None,
) -> User:
    actor.require(Role.ADMIN)
    # All are locked, or two admins could each remove the other.
    everyone = list(db.locked(User.objects.order_by("pk")))
    user = db.find(User.objects.all(), username=name)
    was_admin = user.is_staff
    if roles is not None:
        user.roles = _checked_roles(roles)
    if is_active is not None:
        user.is_active = is_active
    if email is not None:
        user.email = email
    if was_admin and not user.is_staff and not any(o.is_staff for o in everyone if o != user):
        raise Conflict(_("The hub needs at least one active admin."), code="last_admin")
    user.save(update_fields=["roles", "is_active", "email"])
    if groups is not None:
        _set_groups(user, groups)
    now_in = [group.name for group in user.groups.all()]
    _record("person.changed", user, actor, roles=user.roles, groups=now_in, active=user.is_active)
    return user


def set_password(*, actor: Caller, name: str, password: str) -> User:
    """Ends the person's sessions, which are bound to the password."""
    user = selectors.person(actor, name)
    hashed = _hashed(password)
    with db.atomic():
        db.change(user, password=hashed)
        _record("person.password_set", user, actor)
    return user


def issue_key(
    *, actor: Caller, person: str, name: str = "", expires_at: datetime | None = None
) -> tuple[PersonKey, str]:
    user = selectors.person(actor, person)
    return keys.issue(PersonKey, actor=actor, name=name, expires_at=expires_at, user=user)


def revoke_key(*, actor: Caller, person: str, key_id: UUID) -> PersonKey:
    return keys.revoke(selectors.keys_of(actor, person), actor=actor, key_id=key_id)


def _checked_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise Invalid(_("A name has up to 100 letters, digits and . @ + - _, and no spaces."))
    return name


def _checked_roles(roles: Sequence[str]) -> list[str]:
    if not roles or not set(roles) <= set(Role.values):
        raise Invalid(_("Choose at least one role: viewer, operator, approver or admin."))
    return [role for role in Role.values if role in roles]


def _hashed(password: str) -> str:
    try:
        validate_password(password)
    except ValidationError as error:
        raise Invalid(" ".join(error.messages), code="weak_password") from None
    return make_password(password)


def _set_groups(user: User, names: Sequence[str]) -> None:
    user.groups.set(Group.objects.get_or_create(name=_checked_name(name))[0] for name in names)


def _record(kind: str, user: User, actor: Caller, **data: Any) -> None:
    audit.record(kind, actor=actor, subject=("person", user.username), data=data)
