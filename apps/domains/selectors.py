"""Packs, each with how this hub uses it."""

from dataclasses import dataclass
from decimal import Decimal

from django.utils.translation import gettext as _

from apps.accounts.models import User
from apps.core import payloads
from apps.core.access import Caller, Role
from apps.core.errors import Invalid, NotFound
from apps.domains.models import Domain
from apps.domains.pack_format import Pack, UnitTerms


@dataclass(frozen=True)
class Installed:
    row: Domain
    pack: Pack
    # Why this release cannot read a stored pack. `pack` is then empty.
    problem: str = ""

    @property
    def name(self) -> str:
        return self.row.name

    @property
    def is_shipped(self) -> bool:
        return not self.row.source

    @property
    def amount(self) -> Decimal | None:
        is_set = self.pack.amount is not None and self.row.amount is not None
        return self.row.amount if is_set else self.pack.amount

    @property
    def retention_days(self) -> int | None:
        return self.row.retention_days or self.pack.retention_days

    @property
    def warnings(self) -> list[str]:
        """What keeps it from doing all that it says."""
        if self.problem:
            return [self.problem]
        found = []
        if self.row.enabled:
            needed = max((r.quorum for r in self.pack.rules if r.effect == "approve"), default=0)
            if (
                sum(each.as_caller().has(Role.APPROVER) for each in _members(self.row.group))
                < needed
            ):
                message = _("The group %(group)s has too few approvers: its rules need %(count)d.")
                found.append(message % {"group": self.row.group, "count": needed})
            terms = self.pack.units
            experts = f"experts-{terms.domain}"
            if "L3" in terms.reviews and not _members(experts):
                message = _("Its units need an expert's review, and the group %(group)s is empty.")
                found.append(message % {"group": experts})
            if self.pack.screens and not self.row.listed_names:
                found.append(_("It has no screening list, so no names are screened."))
        return found

    def has_member(self, person: Caller) -> bool:
        names = {each.username for each in _members(self.row.group)}
        return person.type == "person" and person.name in names


def listed(reader: Caller) -> list[Installed]:
    from apps.domains import pack_files

    reader.require(Role.VIEWER)
    rows = {name: Domain(name=name) for name in pack_files.shipped_names()}
    return [installed(row) for _name, row in sorted((rows | Domain.objects.in_bulk()).items())]


def named(reader: Caller, name: str) -> Installed:
    from apps.domains import pack_files

    reader.require(Role.VIEWER)
    row = Domain.objects.filter(pk=name).first() if payloads.is_storable(name) else None
    if row is None and name not in pack_files.shipped_names():
        shown = payloads.shorten(payloads.storable(name), 60)
        raise NotFound(_("There is no pack %(name)s.") % {"name": shown}, code="PLUGIN_002")
    return installed(row or Domain(name=name))


def installed(row: Domain) -> Installed:
    # Here, so that a hub that uses no pack loads no reader for them.
    from apps.domains import pack_files

    try:
        if row.source:
            return Installed(row, pack_files.load(row.source, f"{row.name}.yaml"))
        return Installed(row, pack_files.shipped(row.name))
    except (Invalid, OSError) as error:
        empty = Pack(row.name, row.name, row.source, {}, [], [], UnitTerms())
        return Installed(row, empty, str(error))


def _members(group: str) -> list[User]:
    return list(User.objects.filter(groups__name=group, is_active=True))
