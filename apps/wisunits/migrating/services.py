"""Migrating a unit, and taking a migration back."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from uuid import UUID, uuid4

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.core import db
from apps.core.access import Caller, Role
from apps.core.errors import Conflict, Invalid, NotFound
from apps.wisunits import comparing, numbers, registry, selectors
from apps.wisunits.migrating import compatibility, plans
from apps.wisunits.migrating.patches import FAILED
from apps.wisunits.migrating.plans import BAD_FORM, Plan, Wish
from apps.wisunits.models import Migration, Unit, Version
from apps.wisunits.services import writable

NO_UNIT, NOT_ROLLED_BACK = "MIG_001", "MIG_005"
# SemVer's pre-release and build labels, which have no say in compatibility.
_LABELS = re.compile(r"[-+][0-9A-Za-z][0-9A-Za-z.+-]{0,255}\Z")


@dataclass(frozen=True)
class Outcome:
    # A dry run's is stored nowhere.
    migration_id: UUID
    plan: Plan

    @property
    def changes(self) -> list[comparing.Change]:
        return comparing.compare(self.plan.source, Version(**vars(self.plan.content)))


def check(*, source_version: str, target_version: str) -> dict[str, Any]:
    cores = [_LABELS.sub("", each) for each in (source_version, target_version)]
    pair = [numbers.checked(each, code=BAD_FORM) for each in cores]
    found = compatibility.of_numbers(*pair)
    return {
        "source_version": source_version,
        "target_version": target_version,
        "compatibility": found.value,
        "migration_safe": found != compatibility.Compatibility.NONE,
    }


def migrate(
    *,
    actor: Caller,
    wisunit_id: str,
    migration_type: str,
    direction: str,
    target_version: str | None = None,
    patch: Any = None,
    base_version: str | None = None,
    version_note: str = "",
    dry_run: bool = False,
) -> Outcome:
    seen = _writable(actor, wisunit_id)
    for number in target_version, base_version:
        if number is not None:
            numbers.checked(number, code=BAD_FORM)
    wish = Wish(migration_type, direction, target_version, patch)
    # Before the transaction, since on SQLite one transaction holds up every writer.
    plan = _plan(seen, wish, base_version)
    if dry_run:
        return Outcome(uuid4(), plan)
    with registry.writing(actor) as writer:
        unit = _writable(actor, seen.pk)
        if unit.stamp != seen.stamp:
            plan = _plan(unit, wish, base_version)
        try:
            return Outcome(_carry_out(writer, unit, plan, version_note), plan)
        except (Conflict, Invalid) as error:
            raise plans.unfit(error, FAILED) from None


def roll_back(
    *, actor: Caller, wisunit_id: str, migration_id: str, force: bool = False
) -> Migration:
    """Serve the version from before the migration. With `force`, in spite of later ones."""
    actor.require(Role.OPERATOR)
    with registry.writing(actor) as writer:
        migration = _migration(migration_id)
        unit = _writable(actor, wisunit_id)
        if migration.unit_id != unit.pk:
            raise _no_migration()
        if migration.rolled_back_at:
            raise Conflict(_("That migration has already been rolled back."), code=NOT_ROLLED_BACK)
        if unit.current_id != migration.target_id and not force:
            message = _(
                "The migration led to %(target)s, but the unit is now at %(current)s. Take back"
                " the later changes first, or set force to leave them behind."
            )
            facts = {"target": migration.target.number, "current": unit.version}
            raise Conflict(message % facts, code=NOT_ROLLED_BACK, details={"version": unit.version})
        facts = {"earlier": unit.version, "migration_id": str(migration.pk)}
        try:
            writer.make_current(unit, migration.source, "unit.rolled_back", **facts)
        except (Conflict, Invalid) as error:
            raise plans.unfit(error, NOT_ROLLED_BACK) from None
        db.change(migration, rolled_back_by=actor.name, rolled_back_at=timezone.now())
        migration.unit = unit
    return migration


def readable(reader: Caller, ref: str) -> Unit:
    with _finding():
        return selectors.unit(reader, ref)


def _plan(unit: Unit, wish: Wish, base_version: str | None) -> Plan:
    if base_version not in (None, unit.version):
        message = _("You changed version %(base)s, but the unit is now at %(current)s.")
        facts = {"base": base_version, "current": unit.version}
        raise Conflict(message % facts, code="CRUD_003", details={"version": unit.version})
    return plans.make(unit, wish)


def _carry_out(writer: registry.Writer, unit: Unit, plan: Plan, note: str) -> UUID:
    migration_id, wish = uuid4(), plan.wish
    facts = {"migration_id": str(migration_id), "earlier": unit.version}
    facts |= {"migration_type": wish.type, "direction": wish.direction}
    if target := plan.stored:
        writer.make_current(unit, target, "unit.migrated", **facts)
    else:
        if unit.namespace.required_reviews:
            message = _(
                "A migration publishes at once, and this namespace reviews each version first."
                " Save the change as a new version."
            )
            raise Conflict(message, code="not_verified")
        target = writer.draft(unit, plan.content, number=plan.number, note=note)
        writer.publish(unit, target)
        writer.record("unit.migrated", unit, version=target.number, digest=target.digest, **facts)
    Migration.objects.create(
        id=migration_id,
        unit=unit,
        type=wish.type,
        direction=wish.direction,
        source=plan.source,
        target=target,
        patch=plan.patch,
        inverse=plan.inverse,
        compatibility=plan.compatibility,
        undoes=plan.undoes,
        created_by=writer.actor.name,
    )
    return migration_id


def _migration(migration_id: str) -> Migration:
    with suppress(ValueError, Migration.DoesNotExist):
        return Migration.objects.get(pk=UUID(migration_id))
    raise _no_migration()


def _no_migration() -> NotFound:
    return NotFound(_("The unit has no such migration."), code=NOT_ROLLED_BACK)


def _writable(actor: Caller, ref: str) -> Unit:
    with _finding():
        return writable(actor, ref)


@contextmanager
def _finding() -> Iterator[None]:
    try:
        yield
    except NotFound as error:
        raise NotFound(error.message, code=NO_UNIT) from None
