"""Namespaces, and who may read and write in each."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any

from django.db import IntegrityError
from django.utils.translation import gettext as _

from apps import skills
from apps.accounts.models import Group, User
from apps.agents.models import Agent
from apps.audit import services as audit
from apps.core import db, payloads
from apps.core.access import Caller, Role
from apps.core.errors import Conflict, Forbidden, Invalid
from apps.wisunits import registry, reviewing
from apps.wisunits.models import Namespace, ReviewLevel

DEFAULT = "default"


class Rights:
    """One caller's. It reads their groups once, and only if a namespace names any."""

    def __init__(self, caller: Caller) -> None:
        self._caller = caller

    def may_read(self, namespace: Namespace) -> bool:
        if self._caller.has(Role.ADMIN) or namespace.is_public or not namespace.readers:
            return True
        return self._is_among([*namespace.readers, *namespace.writers])

    def may_write(self, namespace: Namespace) -> bool:
        if not self._caller.has(Role.OPERATOR) or not self.may_read(namespace):
            return False
        is_open = self._caller.has(Role.ADMIN) or not namespace.writers
        return is_open or self._is_among(namespace.writers)

    def may_manage(self, namespace: Namespace) -> bool:
        is_own = namespace.created_by == self._caller.name and self._caller.has(Role.OPERATOR)
        return is_own or self._caller.has(Role.ADMIN)

    def require_write(self, namespace: Namespace) -> None:
        if not self.may_write(namespace):
            message = _("You may not write in the namespace %(name)s.")
            raise Forbidden(message % {"name": namespace.name}, code="CRUD_002")

    def require_manage(self, namespace: Namespace) -> None:
        if not self.may_manage(namespace):
            raise Forbidden(_("Only an admin or its creator may change a namespace."))

    def _is_among(self, members: list[str]) -> bool:
        if f"{self._caller.type}:{self._caller.name}" in members:
            return True
        groups = {member for member in members if member.startswith("group:")}
        return bool(groups) and not groups.isdisjoint(self._groups)

    @cached_property
    def _groups(self) -> set[str]:
        if self._caller.is_agent:
            return set()
        own = Group.objects.filter(members__username=self._caller.name)
        return {f"group:{name}" for name in own.values_list("name", flat=True)}


def listed(reader: Caller) -> list[Namespace]:
    rights = Rights(reader)
    return [n for n in Namespace.objects.all() if rights.may_read(n) or rights.may_manage(n)]


def hidden_from(reader: Caller) -> list[str]:
    """The namespaces to leave out of a query. Usually there are none."""
    if reader.has(Role.ADMIN):
        return []
    rights = Rights(reader)
    return [each.name for each in Namespace.objects.all() if not rights.may_read(each)]


def named(reader: Caller, name: str) -> Namespace:
    if found := [namespace for namespace in listed(reader) if namespace.name == name]:
        return found[0]
    raise db.no_such(Namespace)


def for_new_unit(actor: Caller, name: str | None) -> Namespace:
    """An operator's first unit in a namespace creates it. An agent may propose where it reads."""
    name = name or DEFAULT
    if not Namespace.objects.filter(name=name).exists():
        if name == DEFAULT:
            Namespace.objects.get_or_create(name=name, defaults={"created_by": ""})
        elif not actor.is_agent:
            with suppress(Conflict):
                create(actor=actor, name=name)
    if actor.is_agent:
        return named(actor, name)
    namespace = Namespace.objects.get(name=name)
    Rights(actor).require_write(namespace)
    return namespace


def create(*, actor: Caller, name: str, **fields: Any) -> Namespace:
    actor.require(Role.OPERATOR)
    if not name or name != skills.strict_name(name):
        message = _("A name has up to 64 lower-case letters, digits and single hyphens.")
        raise Invalid(f"namespace: {message}")
    # Whoever happens to make the shared one first does not own it.
    if name == DEFAULT and fields:
        actor.require(Role.ADMIN)
    namespace = Namespace(name=name, created_by="" if name == DEFAULT else actor.name)
    changes = _apply(namespace, fields, actor)
    try:
        with db.atomic():
            namespace.save(force_insert=True)
            _record("namespace.created", namespace, actor, changes)
    except IntegrityError:
        message = _("There is already a namespace called %(name)s.") % {"name": name}
        raise Conflict(message, code="name_taken") from None
    return namespace


@db.atomic()
def change(*, actor: Caller, name: str, **fields: Any) -> Namespace:
    # So that no write is under way while what it must pass changes.
    registry.lock()
    namespace = db.locked(Namespace.objects.all()).get(pk=named(actor, name).pk)
    Rights(actor).require_manage(namespace)
    if changes := _apply(namespace, fields, actor):
        namespace.save(update_fields=list(changes))
        _record("namespace.changed", namespace, actor, changes)
        if changes.keys() & {"required_reviews", "peer_reviews"}:
            reviewing.reviewer().reconsider(namespace)
    return namespace


def _apply(namespace: Namespace, fields: dict[str, Any], actor: Caller) -> dict[str, Any]:
    if "required_reviews" in fields:
        fields = fields | {"required_reviews": _checked_levels(fields["required_reviews"])}
    changes = {name: value for name, value in fields.items() if getattr(namespace, name) != value}
    if "is_public" in changes:
        actor.require(Role.ADMIN)
    for name, value in changes.items():
        if name in ("readers", "writers"):
            _check_members(name, set(value) - set(getattr(namespace, name)))
        setattr(namespace, name, value)
    return changes


def _checked_levels(wanted: Iterable[str]) -> list[str]:
    levels = sorted(set(wanted), key=ReviewLevel.values.index)
    if ReviewLevel.ARBITRATION in levels and len(levels) < 3:
        raise Invalid(f"required_reviews: {_('L4 follows two other reviews, so name them too.')}")
    return levels


def _check_members(field: str, members: Iterable[str]) -> None:
    """A misspelt name would lock its owner out without a word."""
    for member in members:
        kind, _colon, name = member.partition(":")
        found = {
            "person": User.objects.filter(username=name),
            "group": Group.objects.filter(name=name),
            "agent": Agent.objects.filter(pk=name),
        }.get(kind)
        if found is None or not found.exists():
            message = _("“%(member)s” is no person:NAME, group:NAME or agent:ID of this hub.")
            raise Invalid(f"{field}: {message % {'member': payloads.shorten(member, 200)}}")
        if (field, kind) == ("writers", "agent"):
            raise Invalid(f"{field}: {_('An agent only proposes drafts, wherever it may read.')}")


def _record(kind: str, namespace: Namespace, actor: Caller, data: dict[str, Any]) -> None:
    audit.record(kind, actor=actor, subject=("namespace", namespace.name), data=data)
