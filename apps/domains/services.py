"""Turning packs on and off, a team's own packs, and screening lists."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.audit import services as audit
from apps.core import db, payloads
from apps.core.access import Caller, Role
from apps.core.errors import Conflict, Invalid
from apps.domains import keeping, selectors
from apps.domains.models import Domain
from apps.domains.selectors import Installed
from apps.policy import matching, rules
from apps.verification.clearing import UNPUBLISHED
from apps.wisunits import reviewing
from apps.wisunits.models import Namespace


def enable(
    *,
    actor: Caller,
    name: str,
    group: str,
    amount: Decimal | None = None,
    retention_days: int | None = None,
) -> Installed:
    """Also changes the terms of a pack that is on. What is not given stays as it was."""
    with _changing(actor):
        found = selectors.named(actor, name)
        if found.problem:
            raise Invalid(found.problem, code="PLUGIN_007")
        if amount is not None and found.pack.amount is None:
            raise Invalid(f"amount: {_('This pack has no rule about amounts.')}", code="DC_001")
        row = found.row
        row.enabled, row.group = True, group
        row.amount = row.amount if amount is None else amount
        row.retention_days = retention_days or row.retention_days
        _put_in_force(found)
        limit = None if found.amount is None else str(found.amount)
        terms = {"group": group, "amount": limit, "retention_days": found.retention_days}
        _save(found, actor, "enabled", **terms)
    return found


def disable(*, actor: Caller, name: str) -> Installed:
    with _changing(actor):
        found = selectors.named(actor, name)
        if found.row.enabled:
            found.row.enabled = False
            _save(found, actor, "disabled")
    return found


def add(*, actor: Caller, text: str, file: str) -> Installed:
    from apps.domains import pack_files

    actor.require(Role.ADMIN)
    pack = pack_files.load(text, file)
    with _changing(actor):
        if pack.name in pack_files.shipped_names() or Domain.objects.filter(pk=pack.name).exists():
            message = _("There is already a pack %(name)s.") % {"name": pack.name}
            raise Conflict(message, code="PLUGIN_001")
        added = Installed(Domain(name=pack.name, source=pack.source), pack)
        _save(added, actor, "added", sha256=_sha256(pack.source))
    return added


def replace(*, actor: Caller, name: str, text: str, file: str) -> Installed:
    from apps.domains import pack_files

    actor.require(Role.ADMIN)
    pack = pack_files.load(text, file)
    with _changing(actor):
        row = _own(actor, name).row
        if pack.name != name:
            message = _("This file is the pack %(other)s, not %(name)s.")
            raise Invalid(message % {"other": pack.name, "name": name}, code="DC_003")
        row.source = pack.source
        replaced = Installed(row, pack)
        if row.enabled:
            _put_in_force(replaced)
        _save(replaced, actor, "replaced", sha256=_sha256(pack.source))
    return replaced


def remove(*, actor: Caller, name: str) -> Installed:
    actor.require(Role.ADMIN)
    # Its runs keep its period, which is known only while it is here.
    keeping.catch_up()
    with _changing(actor):
        found = _own(actor, name)
        if found.row.enabled:
            raise Conflict(_("Turn the pack off first."), code="pack_enabled")
        Domain.objects.filter(pk=name).delete()
        _record(found, actor, "removed")
    return found


def set_list(
    *, actor: Caller, name: str, data: bytes, file: str, encoding: str = ""
) -> tuple[Installed, list[str]]:
    """Replace the whole list. The texts are warnings about how the file was read."""
    from apps.domains import list_files

    actor.require(Role.ADMIN)
    if not selectors.named(actor, name).pack.screens:
        raise Invalid(_("No rule of this pack uses a screening list."), code="DC_001")
    read = list_files.load(data, file, encoding)
    with _changing(actor):
        found = selectors.named(actor, name)
        row = found.row
        row.listed_names, row.listed_at = read.names, timezone.now()
        row.list_file = payloads.shorten(payloads.storable(file), 200)
        facts = {"names": len(read.names), "sha256": _sha256("\n".join(read.names))}
        _save(found, actor, "list_replaced", file=row.list_file, **facts)
    return found, read.warnings


def clear_list(*, actor: Caller, name: str) -> Installed:
    with _changing(actor):
        found = selectors.named(actor, name)
        if found.row.listed_names:
            found.row.listed_names, found.row.list_file, found.row.listed_at = [], "", None
            _save(found, actor, "list_removed")
    return found


@contextmanager
def _changing(actor: Caller) -> Iterator[None]:
    with rules.changing(actor):
        yield
        transaction.on_commit(matching.current, robust=True)
    # Drafts that are being reviewed may now need more reviews, or none.
    with db.atomic():
        for place in Namespace.objects.filter(units__versions__state__in=UNPUBLISHED).distinct():
            reviewing.reviewer().reconsider(place)


def _own(actor: Caller, name: str) -> Installed:
    found = selectors.named(actor, name)
    if found.is_shipped:
        message = _("A shipped pack cannot be changed. Add a copy under another name.")
        raise Conflict(message, code="pack_shipped")
    return found


def _put_in_force(wanted: Installed) -> None:
    """A kind says whose group may unmask a value, so two packs cannot define the same one."""
    own = {each.kind.slug for each in wanted.pack.detectors}
    for row in Domain.objects.filter(enabled=True).exclude(pk=wanted.name):
        theirs = {each.kind.slug for each in selectors.installed(row).pack.detectors}
        if shared := sorted(own & theirs):
            message = _("The pack %(other)s is on, and also defines %(kind)s.")
            raise Conflict(message % {"other": row.name, "kind": shared[0]}, code="PLUGIN_001")
    keeping.follow(wanted)


def _save(found: Installed, actor: Caller, what: str, **facts: Any) -> None:
    found.row.changed_by, found.row.changed_at = actor.name, timezone.now()
    found.row.save()
    _record(found, actor, what, **facts)


def _record(found: Installed, actor: Caller, what: str, **facts: Any) -> None:
    data = {"title": found.name} | facts
    audit.record(f"domain.{what}", actor=actor, subject=("domain", found.name), data=data)


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
