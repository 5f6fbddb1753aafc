"""Working out what a migration would do. Nothing here writes."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any

from django.utils.translation import gettext as _

from apps.core.errors import Conflict, HubError, Invalid
from apps.wisunits import contents, documents, edges, numbers, registry
from apps.wisunits.contents import Content
from apps.wisunits.documents import Document
from apps.wisunits.migrating import compatibility, history, patches, steps
from apps.wisunits.migrating.compatibility import Compatibility
from apps.wisunits.migrating.patches import FAILED, Patch
from apps.wisunits.models import DEPENDS_ON, Migration, State, Status, Unit, Version

BAD_FORM, INCOMPATIBLE = "MIG_002", "MIG_003"


@dataclass(frozen=True)
class Wish:
    type: str
    direction: str
    target: str | None = None
    # As the caller gave it.
    patch: Any = None

    @property
    def is_up(self) -> bool:
        return self.direction == Migration.Direction.UPGRADE


@dataclass
class Plan:
    wish: Wish
    source: Version
    number: str
    content: Content
    patch: Patch
    # The version that is served again. Without one, a new one is published.
    stored: Version | None = None
    undoes: Migration | None = None
    inverse: Patch = field(init=False)
    compatibility: str = field(init=False, default="")

    def __post_init__(self) -> None:
        old, new = self.source.document, self.content.document
        self.inverse = list(patches.between(new, old))
        if self.wish.type == Migration.Type.SCHEMA or compatibility.schemas_differ(old, new):
            self.compatibility = compatibility.of_schemas(old, new).value

    def warnings(self) -> Iterator[str]:
        by_number = compatibility.of_numbers(self.source.number, self.number)
        breaks = self.compatibility not in ("", Compatibility.BACKWARD)
        if breaks and self.wish.is_up and by_number == Compatibility.BACKWARD:
            yield _("The schemas are not backward compatible, yet the major version stays.")
        if not self.stored and (self.wish.patch is not None or not self.patch):
            for step in steps.pending(self.source, self.number):
                yield _("It passes over the unit's step to %(to)s.") % {"to": step.to}


def make(unit: Unit, wish: Wish) -> Plan:
    if unit.status != Status.PUBLISHED:
        raise Conflict(_("A unit must be published before it can be migrated."), code=FAILED)
    if wish.target:
        here, there = numbers.parts(unit.version), numbers.parts(wish.target)
        if wish.is_up and there <= here:
            raise _incompatible(_("An upgrade leads above %(current)s."), unit)
        if not wish.is_up and there >= here:
            raise _incompatible(_("A downgrade leads below %(current)s."), unit)
    if wish.type == Migration.Type.VERSION:
        return _renumber(unit, wish)
    return _upgrade(unit, wish) if wish.is_up else _downgrade(unit, wish)


def check_fit(unit: Unit, given: Any) -> None:
    """All that publishing would refuse, so that a dry run refuses it too."""
    document = documents.checked(given)
    name = document.get("name", unit.name)
    if (holder := registry.holder_of(unit.namespace_id, name)) and holder.pk != unit.pk:
        message = _("The namespace %(namespace)s already has a unit called %(name)s: %(id)s.")
        facts = {"namespace": unit.namespace_id, "name": name, "id": holder.pk}
        raise Conflict(message % facts, code="WU_008")
    stated = edges.declared_by(unit, document)
    edges.check_cycle(unit.pk, [target for kind, target in stated if kind == DEPENDS_ON])


def unfit(error: HubError, code: str) -> Conflict:
    """A version that was sound once no longer goes with the other units."""
    return Conflict(error.message, code=code, details={"cause_code": error.code})


def _renumber(unit: Unit, wish: Wish) -> Plan:
    if wish.patch is not None:
        message = _("Only a data or schema migration takes one.")
        raise Invalid(f"patch: {message}", code=FAILED)
    number = wish.target or (_next_minor(unit) if wish.is_up else _previous(unit))
    if compatibility.of_numbers(unit.version, number) == Compatibility.NONE:
        raise _incompatible(_("A version migration keeps the major version of %(current)s."), unit)
    stored = _stored(unit, number)
    if stored is None:
        if not wish.is_up:
            raise _incompatible(_("A downgrade from %(current)s needs a stored version."), unit)
        return Plan(wish, unit.head, number, _content_of(unit.head), [])
    # One that was left behind lacks whatever has been changed since.
    is_same = _content_of(stored).equals(unit.head)
    if wish.is_up and not (is_same or history.is_built_on(stored, unit.head)):
        raise _taken(number)
    try:
        check_fit(unit, stored.document)
    except HubError as error:
        raise unfit(error, FAILED) from None
    patch = list(patches.between(unit.head.document, stored.document))
    return Plan(wish, unit.head, number, _content_of(stored), patch, stored)


def _upgrade(unit: Unit, wish: Wish) -> Plan:
    if wish.patch is None:
        due = steps.due(unit.head, wish.type, wish.target)
        patch = patches.checked([operation for step in due for operation in step.patch])
        number = wish.target or due[-1].to
    else:
        patch = patches.checked(wish.patch)
        following = _next_minor if wish.type == Migration.Type.SCHEMA else _next_patch
        number = wish.target or following(unit)
    content = contents.prepared(_patched(unit, unit.head.document, patch), unit.head)
    if content.equals(unit.head):
        raise Invalid(_("The patch changes nothing."), code=FAILED)
    # The same upgrade, made again after it was taken back, finds its version still there.
    stored = _stored(unit, number)
    if stored and not (stored.base_id == unit.current_id and content.equals(stored)):
        raise _taken(number)
    return Plan(wish, unit.head, number, content, patch, stored)


def _downgrade(unit: Unit, wish: Wish) -> Plan:
    upgrades, document = _to_take_back(unit, wish), unit.head.document
    if wish.patch is None:
        patch = [operation for upgrade in upgrades for operation in upgrade.inverse]
        for upgrade in upgrades:
            document = _inverted(unit, document, upgrade)
    else:
        patch = patches.checked(wish.patch)
        document = _patched(unit, document, patch)
    content, earliest = contents.prepared(document, unit.head), upgrades[-1]
    if content.equals(earliest.source):
        stored = earliest.source
        return Plan(wish, unit.head, stored.number, _content_of(stored), patch, stored, earliest)
    if wish.target:
        message = _(
            "The unit has had other changes since %(version)s. To keep them in a new version,"
            " leave out target_version."
        )
        raise Conflict(message % {"version": wish.target}, code=FAILED)
    return Plan(wish, unit.head, _next_patch(unit), content, patch, undoes=earliest)


def _to_take_back(unit: Unit, wish: Wish) -> list[Migration]:
    upgrades = []
    for upgrade in history.upgrades_in_effect(unit, wish.type):
        upgrades.append(upgrade)
        if wish.target in (None, upgrade.source.number):
            return upgrades
    if upgrades:
        message = _("No upgrade of that type that is in effect started from %(version)s.")
        raise Invalid(message % {"version": wish.target}, code=INCOMPATIBLE)
    raise Invalid(_("The unit has no upgrade of that type to take back."), code=FAILED)


def _inverted(unit: Unit, document: Document, upgrade: Migration) -> Document:
    index = patches.first_clash(upgrade.inverse, upgrade.target.document, document)
    if index is not None:
        cause = _("It has changed since the upgrade to %(version)s. Give a patch of your own.")
        facts = {"version": upgrade.target.number}
        raise patches.refusal(upgrade.inverse, index, cause % facts, Conflict)
    return dict(_patched(unit, document, upgrade.inverse))


def _patched(unit: Unit, document: Document, patch: Patch) -> Any:
    fixed = {"id": unit.pk, "version": unit.version}
    fixed |= {"namespace": unit.namespace_id, "created_by": unit.created_by}
    return patches.apply(document, patch, fixed=fixed, check=partial(check_fit, unit))


def _content_of(version: Version) -> Content:
    return Content(**{each.name: getattr(version, each.name) for each in fields(Content)})


def _stored(unit: Unit, number: str) -> Version | None:
    return unit.versions.filter(state=State.PUBLISHED, number=number).first()


def _numbers(unit: Unit) -> list[str]:
    """Those of the current major version."""
    rows = unit.versions.filter(state=State.PUBLISHED)
    major = numbers.parts(unit.version)[0]
    return list(rows.filter(number__startswith=f"{major}.").values_list("number", flat=True))


def _next_patch(unit: Unit) -> str:
    return numbers.checked(numbers.next_patch(unit.version, _numbers(unit)), code=BAD_FORM)


def _next_minor(unit: Unit) -> str:
    major, minor, _patch = max(map(numbers.parts, _numbers(unit)))
    return numbers.checked(f"{major}.{minor + 1}.0", code=BAD_FORM)


def _previous(unit: Unit) -> str:
    lower = [each for each in _numbers(unit) if numbers.parts(each) < numbers.parts(unit.version)]
    if not lower:
        raise _incompatible(_("Its major version has no version below %(current)s."), unit)
    return max(lower, key=numbers.parts)


def _taken(number: str) -> Invalid:
    message = _("Version %(version)s exists with other content. Name another target_version.")
    return Invalid(message % {"version": number}, code=INCOMPATIBLE)


def _incompatible(message: str, unit: Unit) -> Invalid:
    return Invalid(message % {"current": unit.version}, code=INCOMPATIBLE)
