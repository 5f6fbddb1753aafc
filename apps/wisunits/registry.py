"""The steps that every write to units is made of. All run inside `writing`."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.audit import services as audit
from apps.core import db, payloads, rows
from apps.core.access import Caller
from apps.core.errors import Conflict, Invalid
from apps.safety import storage
from apps.wisunits import cached, edges, hooks, integrity_signing, numbers, reviewing
from apps.wisunits.contents import Content
from apps.wisunits.models import LIVE, Namespace, Registry, State, Status, Tag, Unit, Version

_IDS_AT_ONCE = 25
_NAMED = rows.Lookup(Unit, "namespace_id = %s AND name = %s AND status IN ('draft', 'published')")


@contextmanager
def writing(actor: Caller) -> Iterator["Writer"]:
    with db.atomic():
        writer = Writer(actor)
        yield writer
        writer.finish()


def lock() -> Registry:
    return db.locked(Registry.objects.all()).get_or_create(pk=1)[0]


class Writer:
    """Holds the registry's lock. Callers check rights first."""

    def __init__(self, actor: Caller) -> None:
        self.actor, self._registry = actor, lock()
        self._changed: dict[str, Unit] = {}
        self._free_ids: dict[int, str] = {}

    def finish(self) -> None:
        rows.update(self._registry, "day", "serial")
        if units := list(self._changed.values()):
            for hook in hooks.changed:
                hook(units)
            transaction.on_commit(lambda: cached.forget(units), robust=True)

    def new_id(self) -> str:
        today = timezone.now().strftime("%Y%m%d")
        if self._registry.day != today:
            self._registry.day, self._registry.serial, self._free_ids = today, 0, {}
        start = self._registry.serial + 1
        while not self._free_ids:
            # Callers may bring their own ids. An import asks for many, so many are checked at once.
            ids = {
                serial: f"ku_{today}_{serial:03}" for serial in range(start, start + _IDS_AT_ONCE)
            }
            taken = set(Unit.objects.filter(pk__in=ids.values()).values_list("pk", flat=True))
            self._free_ids = {serial: each for serial, each in ids.items() if each not in taken}
            start += _IDS_AT_ONCE
        self._registry.serial = min(self._free_ids)
        return self._free_ids.pop(self._registry.serial)

    def add(self, namespace: Namespace, content: Content, *, number: str) -> Unit:
        """Publish a new unit whose name is known to be free."""
        unit = Unit(id=self.new_id(), namespace=namespace, created_by=self.actor.name)
        version = self._version(unit, content, number, "")
        require_cleared(version, namespace)
        self._mark_published(version, number)
        self._serve(unit, self._insert(unit, version), "unit.published")
        return unit

    def create(
        self,
        unit_id: str,
        namespace: Namespace,
        content: Content,
        *,
        number: str,
        created_by: str,
        note: str = "",
    ) -> Version:
        """A new unit, with its first version as a draft."""
        unit = Unit(id=unit_id, namespace=namespace, created_by=created_by)
        self._require_name(unit, content.document["name"])
        return self._insert(unit, self._version(unit, content, number, note))

    def _insert(self, unit: Unit, version: Version) -> Version:
        for name, value in _copied_from(version).items():
            setattr(unit, name, value)
        # While a foreign key is unmet, SQLite reads every table that points at the new row's.
        unit.current = None
        rows.insert(unit)
        rows.insert(version)
        db.change(unit, current=version)
        return version

    def draft(
        self, unit: Unit, content: Content, *, number: str | None = None, note: str = ""
    ) -> Version:
        is_published = unit.status == Status.PUBLISHED
        if number is None:
            number = self._next_number(unit) if is_published else unit.version
        elif is_published and not self.is_free(unit, number):
            message = _("The new version must be above %(current)s and not in use.")
            raise Conflict(message % {"current": unit.version}, code="CRUD_003")
        self._require_name(unit, content.document["name"])
        version = self._version(unit, content, number, note)
        version.base = unit.current if is_published else None
        rows.insert(version)
        if not is_published:
            self.change(unit, **_copied_from(version))
        return version

    def candidate(self, unit: Unit, content: Content, *, note: str = "") -> Version:
        number = numbers.checked(numbers.next_minor(unit.version, _numbers(unit)))
        self._require_name(unit, content.document["name"])
        version = self._version(unit, content, number, note)
        version.base, version.state = unit.current, State.CANDIDATE
        return rows.insert(version)

    def go_back_to(self, unit: Unit, draft: Version) -> None:
        """Make an earlier draft an unpublished unit's latest again."""
        self.change(unit, **_copied_from(draft))

    def publish(self, unit: Unit, version: Version) -> None:
        is_first = unit.status == Status.DRAFT
        require_up_to_date(unit, version)
        require_cleared(version, unit.namespace)
        is_free = is_first or self.is_free(unit, version.number)
        self._mark_published(version, version.number if is_free else self._next_number(unit))
        self._serve(unit, version, "unit.published")
        if version.run_id:
            reviewing.reviewer().credit(version)

    def make_current(self, unit: Unit, version: Version, event: str, **facts: Any) -> None:
        """Serve this published version."""
        if version.pk != unit.trial_id:
            require_cleared(version, unit.namespace)
        self._serve(unit, version, event, **facts)

    def _serve(self, unit: Unit, version: Version, event: str, **facts: Any) -> None:
        is_new = unit.status != Status.PUBLISHED
        if unit.name != version.document["name"] or unit.status not in LIVE:
            self._require_name(unit, version.document["name"])
        edges.declare(unit, version.document, is_new=is_new)
        if not is_new:
            unit.tag_rows.all().delete()
            self._end_trial(unit, winner=version)
            for hook in hooks.new_version:
                hook(unit)
        self.change(unit, status=Status.PUBLISHED, **_copied_from(version))
        Tag.objects.bulk_create(Tag(unit=unit, name=name) for name in unit.tags)
        self.record(event, unit, **identity(version), **facts)

    def start_trial(self, unit: Unit, version: Version, percent: int) -> None:
        """Publish a candidate as the next minor version, for a share of agents and runs."""
        require_cleared(version, unit.namespace)
        number = numbers.next_minor(unit.version, _numbers(unit))
        self._mark_published(version, numbers.checked(number))
        self.change(unit, trial=version, trial_percent=percent)
        self.record("unit.trial_started", unit, **identity(version))
        for hook in hooks.new_version:
            hook(unit)

    def withdraw_trial(self, unit: Unit) -> None:
        self._end_trial(unit, winner=None)

    def _end_trial(self, unit: Unit, *, winner: Version | None) -> None:
        if (trial := unit.trial) is None:
            return
        self.change(unit, trial=None, trial_percent=0)
        if trial != winner:
            _set(trial, state=State.WITHDRAWN)
            self.record("unit.trial_withdrawn", unit, version=trial.number)

    def _mark_published(self, version: Version, number: str) -> None:
        now = timezone.now()
        _set(
            version,
            state=State.PUBLISHED,
            number=number,
            published_by=self.actor.name,
            published_at=now,
            **integrity_signing.signed(version, number, now),
        )

    def move(self, unit: Unit, namespace: Namespace) -> None:
        require_fit_for(unit, namespace)
        earlier, unit.namespace = unit.namespace_id, namespace
        self._require_name(unit, unit.name)
        self.change(unit, namespace=namespace)
        self.record("unit.moved", unit, namespace=namespace.name, earlier=earlier)

    def retire(self, unit: Unit, status: Status, **facts: Any) -> None:
        unit.tag_rows.all().delete()
        self.withdraw_trial(unit)
        self.change(unit, status=status, **facts)
        self.record(f"unit.{status}", unit, **facts)

    def change(self, unit: Unit, **fields: Any) -> None:
        _set(unit, stamp=uuid.uuid4(), updated_at=timezone.now(), **fields)
        self._changed[unit.pk] = unit

    def record(self, kind: str, unit: Unit, **facts: Any) -> None:
        """Everyone reads the audit log, so it gets nothing of what a unit says."""
        agent_id = self.actor.name if self.actor.is_agent else ""
        audit.record(
            kind, actor=self.actor, subject=("unit", unit.pk), agent_id=agent_id, data=facts
        )

    def is_free(self, unit: Unit, number: str) -> bool:
        is_higher = numbers.parts(number) > numbers.parts(unit.version)
        return is_higher and number not in _numbers(unit)

    def _next_number(self, unit: Unit) -> str:
        number = numbers.next_patch(unit.version, _numbers(unit))
        if not numbers.is_valid(number):
            raise Invalid(_("Give the new version a higher minor number."), code="WU_002")
        return number

    def _version(self, unit: Unit, content: Content, number: str, note: str) -> Version:
        author = {"author": self.actor.name, "author_type": self.actor.type}
        version = Version(
            unit=unit, number=number, note=storage.hide(note), **author, **vars(content)
        )
        version.audit_hash = integrity_signing.hash_of(content.document, content.files)
        return version

    def _require_name(self, unit: Unit, name: str) -> None:
        if (holder := holder_of(unit.namespace_id, name)) and holder.pk != unit.pk:
            message = _("The namespace %(namespace)s already has a unit called %(name)s: %(id)s.")
            facts = {"namespace": unit.namespace_id, "name": name, "id": holder.pk}
            raise Conflict(message % facts, code="WU_008", details={"wisunit_id": holder.pk})


def identity(version: Version) -> dict[str, str]:
    """What the audit log keeps of a version, and an integrity check compares it with."""
    return {"version": version.number, "digest": version.digest, "audit_hash": version.audit_hash}


def require_up_to_date(unit: Unit, draft: Version) -> None:
    if unit.status != Status.DRAFT and draft.base_id != unit.current_id:
        message = _("The unit has changed since this draft was made. It is now %(current)s.")
        raise Conflict(message % {"current": unit.version}, code="CRUD_003")


def require_cleared(version: Version, namespace: Namespace) -> None:
    """Every way to serve a version comes through here."""
    hooks.check(version.document)
    needs_reviews = hooks.required_reviews(namespace, version.document)
    # A person's new version has no reviews to read, and an import brings thousands.
    if needs_reviews or version.needs_a_person or not version._state.adding:
        reviewing.reviewer().clearance(version, namespace).require(version)


def require_fit_for(unit: Unit, namespace: Namespace) -> None:
    """What the unit serves is about to reach those who rely on this namespace."""
    if unit.status == Status.PUBLISHED and namespace.required_reviews:
        lead = _("%(unit)s lacks reviews that the namespace %(namespace)s needs.")
        lead %= {"unit": unit.pk, "namespace": namespace.name}
        for version in filter(None, [unit.head, unit.trial]):
            reviewing.reviewer().clearance(version, namespace).require(version, lead)


def holder_of(namespace: str, name: str) -> Unit | None:
    return _NAMED.first(namespace, name)


def _set(row: Unit | Version, **fields: Any) -> None:
    """A row that is not stored yet takes them with its insert."""
    for name, value in fields.items():
        setattr(row, name, value)
    if not row._state.adding:
        rows.update(row, *fields)


def _numbers(unit: Unit) -> list[str]:
    served = unit.versions.filter(state__in=[State.PUBLISHED, State.WITHDRAWN])
    return list(served.values_list("number", flat=True))


def _copied_from(version: Version) -> dict[str, Any]:
    document = version.document
    words = {key: " ".join(document["layer_3"][key].split()) for key in ("title", "description")}
    return {
        "current": version,
        "version": version.number,
        "digest": version.digest,
        "name": document["name"],
        "is_skill": "skill" in document,
        "title": payloads.shorten(words["title"], 300),
        "description": payloads.shorten(words["description"], 1024),
        "domain": document.get("domain", ""),
        "tags": list(dict.fromkeys(document.get("tags", ()))),
    }
