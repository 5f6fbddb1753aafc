"""May X do Y? Answered by the route's own roles and scope, then by the code that guards the thing.

Higher apps register their kinds of caller and resource. Nothing here restates a rule.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.urls import get_resolver
from django.utils.translation import gettext as _

from apps.accounts import keys
from apps.accounts.models import User
from apps.audit import services as audit
from apps.core import api, db, payloads
from apps.core.access import Caller, Role
from apps.core.errors import Conflict, Forbidden, NotFound

DENIED, NO_ROLE, NO_RULE = "AUTHZ_001", "AUTHZ_002", "AUTHZ_003"
PERMISSIONS = ("read", "write", "delete", "admin", "call")

# Gets a caller and the resource's name, raises what the real request would, and changes nothing.
Guard = Callable[[Caller, str], object]


@dataclass(frozen=True)
class Subject:
    caller: Caller
    is_active: bool
    keys: QuerySet[Any]


@dataclass(frozen=True)
class Verdict:
    user_id: str
    resource: str
    permission: str
    operation: str
    granted: bool
    code: str | None
    reason: str


_subjects: dict[str, Callable[[str], Subject | None]] = {}
_rules: dict[str, dict[str, tuple[str, Guard]]] = {}


def register_subjects(kind: str, find: Callable[[str], Subject | None]) -> None:
    _subjects[kind] = find


def register(kind: str, permission: str, operation: str, guard: Guard) -> None:
    """Having this permission on `kind:NAME` means getting through this operation."""
    _rules.setdefault(kind, {})[permission] = operation, guard


def kinds() -> list[str]:
    return [*sorted(_rules), "operation"]


def as_id(name: str) -> UUID:
    try:
        return UUID(name)
    except ValueError:
        raise NotFound(_("“%(name)s” is not an id.") % {"name": name}) from None


def person(name: str) -> Subject | None:
    user = User.objects.filter(username=name).first()
    if user is None or not user.roles:
        return None
    return Subject(user.as_caller(), user.is_active, user.keys.all())


def check(
    *, actor: Caller, resource: str, permission: str, user_id: str = "", key_id: UUID | None = None
) -> Verdict:
    """About oneself or, for an admin, anyone. Without `user_id`, the actor's scopes count too."""
    operation, guard, name = _rule(resource, permission)
    caller, obstacle = _who(actor, user_id, key_id)
    if not obstacle:
        try:
            caller.require(*operation.roles)
            caller.require_scope(operation.name)
            guard(caller, name)
        except (Forbidden, NotFound, Conflict) as refusal:
            obstacle = refusal.message
    who, granted = f"{caller.type}:{caller.name}", not obstacle
    with db.atomic():
        data = {"resource": resource, "permission": permission, "granted": granted}
        audit.record("access.checked", actor=actor, subject=("access", who), data=data)
    reason = obstacle or _("Nothing stands in the way of %(name)s.") % {"name": operation.name}
    code = None if granted else DENIED
    return Verdict(who, resource, permission, operation.name, granted, code, reason)


def _who(actor: Caller, user_id: str, key_id: UUID | None) -> tuple[Caller, str]:
    """The caller in question, and why they could not even get in."""
    if not user_id and key_id is None:
        return actor, ""
    kind, _colon, name = (user_id or f"{actor.type}:{actor.name}").rpartition(":")
    kind = kind or "person"
    if (kind, name) != (actor.type, actor.name):
        actor.require(Role.ADMIN, code=DENIED)
    if kind not in _subjects or (subject := _subjects[kind](name)) is None:
        message = _("Nobody called %(name)s has a role here. Name a person, or agent:ID.")
        raise NotFound(message % {"name": user_id}, code=NO_ROLE)
    if not subject.is_active:
        return subject.caller, _("%(name)s is deactivated.") % {"name": name}
    if key_id is None:
        return subject.caller, ""
    key = db.find(subject.keys, pk=key_id)
    obstacle = "" if key.is_valid else _("That key has expired or was revoked.")
    return keys.using(key, subject.caller), obstacle


def _rule(resource: str, permission: str) -> tuple[api.Operation, Guard, str]:
    kind, _colon, name = resource.partition(":")
    if kind not in kinds() or not name:
        message = _("A resource is KIND:NAME, and the kinds are %(kinds)s.")
        raise NotFound(message % {"kinds": ", ".join(kinds())}, code=NO_RULE)
    rules = _rules.get(kind) or {"call": (name, lambda caller, name: None)}
    if permission not in rules:
        message = _("The permissions on %(kind)s are: %(permissions)s.")
        raise NotFound(message % {"kind": kind, "permissions": ", ".join(rules)}, code=NO_RULE)
    operation, guard = rules[permission]
    if operation not in _operations():
        message = _("There is no operation %(name)s. /api/v1/schema lists them.")
        raise NotFound(message % {"name": payloads.shorten(name, 80)}, code=NO_RULE)
    return _operations()[operation], guard, name


@cache
def _operations() -> dict[str, api.Operation]:
    return {each.name: each for _verb, _path, each in api.operations(get_resolver().url_patterns)}
