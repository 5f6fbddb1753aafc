"""People: adding and changing them, and their keys."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.contrib.auth.hashers import make_password
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import IntegrityError
from django.db.models import F
from django.utils.translation import gettext as _

from apps.accounts import keys, selectors
from apps.accounts.models import Group, PersonKey, User
from apps.accounts.variables import NAME
from apps.audit import services as audit
from apps.core import db
from apps.core.access import SYSTEM, Caller, Role
from apps.core.errors import Conflict, Forbidden, Invalid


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
    user.password = make_password(None) if password is None else _hashed(password, actor)
    try:
        with db.atomic():
            user.save()
            _set_groups(user, groups)
            record("person.added", user, actor, roles=user.roles, groups=list(groups))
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
    list(db.locked(User.objects.order_by("pk")))
    user = db.find(User.objects.all(), username=name)
    was_admin = user.is_staff
    if roles is not None and user.issuer and set(roles) != set(user.roles):
        message = _("This person's roles come from their groups at the sign-on provider.")
        raise Conflict(message, code="managed_by_provider")
    if roles is not None and not user.issuer:
        user.roles = _checked_roles(roles)
    if is_active is not None:
        user.is_active = is_active
    if email is not None:
        user.email = email
    if was_admin and not user.is_staff and local_admins() == [user]:
        message = _("The hub needs at least one active admin with a local account.")
        raise Conflict(message, code="last_admin")
    user.save(update_fields=["roles", "is_active", "email"])
    if is_active is False:
        end_sessions(user)
    if groups is not None:
        _set_groups(user, groups)
    now_in = [group.name for group in user.groups.all()]
    record("person.changed", user, actor, roles=user.roles, groups=now_in, active=user.is_active)
    return user


def local_admins() -> list[User]:
    """Those who can still get in when the sign-on provider is down, or has dropped a group."""
    return [user for user in User.objects.filter(identity=None) if user.is_staff]


def set_password(*, actor: Caller, name: str, password: str) -> User:
    """Ends the person's sessions and tokens, which are bound to the password."""
    user = selectors.person(actor, name)
    if user.issuer:
        message = _("This person signs in through the sign-on provider, and has no password here.")
        raise Conflict(message, code="managed_by_provider")
    hashed = _hashed(password, actor)
    with db.atomic():
        db.change(user, password=hashed)
        record("person.password_set", user, actor)
    return user


@db.atomic()
def sign_out_everywhere(*, actor: Caller, name: str) -> User:
    """Ends the person's sessions and tokens. Their keys stay."""
    user = selectors.person(actor, name)
    end_sessions(user)
    record("person.signed_out_everywhere", user, actor)
    return user


def end_sessions(user: User) -> None:
    """Record an event about the person too, which makes their sockets notice."""
    User.objects.filter(pk=user.pk).update(epoch=F("epoch") + 1)
    user.refresh_from_db(fields=["epoch"])


def issue_key(*, actor: Caller, person: str, **options: Any) -> tuple[PersonKey, str]:
    return keys.issue(PersonKey, actor=actor, user=selectors.person(actor, person), **options)


def rotate_key(*, actor: Caller, person: str, **options: Any) -> tuple[PersonKey, str]:
    user = selectors.person(actor, person)
    return keys.rotate(user.keys.all(), actor=actor, user=user, **options)


def revoke_key(*, actor: Caller, person: str, key_id: UUID) -> PersonKey:
    return keys.revoke(selectors.keys_of(actor, person), actor=actor, key_id=key_id)


def _checked_name(name: str) -> str:
    if not NAME.fullmatch(name):
        raise Invalid(_("A name has up to 100 letters, digits and . @ + - _, and no spaces."))
    return name


def _checked_roles(roles: Sequence[str]) -> list[str]:
    if not roles or not set(roles) <= set(Role.values):
        raise Invalid(_("Choose at least one role: viewer, operator, approver or admin."))
    return [role for role in Role.values if role in roles]


def _hashed(password: str, actor: Caller) -> str:
    # Whoever chose a password can sign in with it, free of any scope or expiry.
    if actor.scopes is not None or actor.by_token:
        message = _("A token, or a key with scopes, cannot set a password.")
        raise Forbidden(message, code="insufficient_scope")
    try:
        validate_password(password)
    except ValidationError as error:
        raise Invalid(" ".join(error.messages), code="weak_password") from None
    return make_password(password)


def _set_groups(user: User, names: Sequence[str]) -> None:
    user.groups.set(Group.objects.get_or_create(name=_checked_name(name))[0] for name in names)


def record(kind: str, user: User, actor: Caller, **data: Any) -> None:
    audit.record(kind, actor=actor, subject=("person", user.username), data=data)
