"""Creating, changing and removing units."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.utils.translation import gettext as _

from apps.approvals.models import Approval
from apps.core import db
from apps.core.access import AGENT, Caller, Role
from apps.core.errors import Conflict, Invalid
from apps.wisunits import (
    contents,
    documents,
    drafts,
    edges,
    hooks,
    namespaces,
    numbers,
    registry,
    reviewing,
    selectors,
)
from apps.wisunits.models import LIVE, Namespace, State, Status, Unit, Version
from apps.wisunits.namespaces import Rights

# What a read adds to a document. They are ignored, so that a unit can be sent back as it came.
_READ_ONLY = {"created_at", "updated_at", "kind", "status", "digest", "findings", "warnings", "url"}
_READ_ONLY |= {"version_id", "stored_files", "is_current", "redirected_from", "audit_hash"}
_READ_ONLY |= {"disclaimer"}
_VERSION_ID = re.compile(r"[0-9a-f-]{36}")


@dataclass(frozen=True)
class Saved:
    unit: Unit
    version: Version
    # It was there already, and nothing was written.
    unchanged: bool = False
    # The request to publish an agent's draft.
    approval: Approval | None = None


def create(
    *,
    actor: Caller,
    given: Mapping[str, Any],
    draft: bool = False,
    note: str = "",
    run_id: UUID | None = None,
    verify: bool = False,
) -> Saved:
    """A person publishes, unless they ask for a draft. An agent proposes.

    `verify` has the version checked even where nothing requires it.
    """
    _require_own_run(actor, run_id)
    saved = _create(actor, actor, given, draft, note, run_id)
    if verify:
        with registry.writing(actor):
            reviewing.reviewer().begin(Version.objects.get(pk=saved.version.pk), actor=actor)
    return _reviewed(saved, anyway=verify)


def create_for(
    *, requester: Caller, author: Caller, given: Mapping[str, Any], note: str = ""
) -> Saved:
    """A model's draft, with the rights of whoever asked for it. Its review has only begun."""
    return _create(requester, author, given, True, note, None)


def _create(
    requester: Caller,
    actor: Caller,
    given: Mapping[str, Any],
    draft: bool,
    note: str,
    run_id: UUID | None,
) -> Saved:
    requester.require(Role.OPERATOR, AGENT)
    given, is_kept = _as_written(given), draft or actor.is_agent
    unit_id, number = given.pop("id", None), given.pop("version", None)
    unit_id = None if unit_id is None else documents.checked_id(unit_id)
    number = numbers.FIRST if number is None else numbers.checked(number)
    stated, place = _text(given, "created_by", 150), _text(given, "namespace", 64)
    content = contents.changed(None, given)
    namespace = namespaces.for_new_unit(requester, place)
    is_named = given.get("name") is not None or given.get("skill_md") is not None
    with registry.writing(actor) as writer:
        # What it requires may have changed while the lock was awaited.
        namespace.refresh_from_db()
        if unit_id and Unit.objects.filter(pk=unit_id).exists():
            raise Conflict(_("There is already a unit %(id)s.") % {"id": unit_id}, code="WU_008")
        if not unit_id and (copy := _exact_copy(actor, namespace, content, is_named, is_kept)):
            return _repeated(writer, copy, copy.head, is_kept)
        unit_id = unit_id or writer.new_id()
        name = content.document["name"]
        if not is_named and registry.holder_of(namespace.name, name):
            # The name only came from the title, which need not be unique.
            suffix = unit_id[2:].replace("_", "-")
            content.document["name"] = name[: 64 - len(suffix)].rstrip("-") + suffix
        created_by = requester.name if actor.type in ("agent", "model") else stated or actor.name
        version = writer.create(
            unit_id, namespace, content, number=number, created_by=created_by, note=note
        )
        return _settle(writer, version.unit, version, is_kept, run_id)


def update(
    *,
    actor: Caller,
    ref: str,
    updates: Mapping[str, Any],
    base_version: str | None = None,
    note: str = "",
    draft: bool = False,
    start: Version | None = None,
    run_id: UUID | None = None,
) -> Saved:
    """Add a version, in which `updates` replaces top-level keys of `start` or the current one."""
    _require_own_run(actor, run_id)
    return _reviewed(_update(actor, ref, updates, base_version, note, draft, start, run_id))


def _update(
    actor: Caller,
    ref: str,
    updates: Mapping[str, Any],
    base_version: str | None,
    note: str,
    draft: bool,
    start: Version | None,
    run_id: UUID | None,
) -> Saved:
    seen, updates, is_kept = changeable(actor, ref), _as_written(updates), draft or actor.is_agent
    for key, value in ("id", seen.pk), ("created_by", seen.created_by):
        if updates.pop(key, None) not in (None, value):
            raise Invalid(f"updates.{key}: {_('It cannot be changed.')}")
    number, place = updates.pop("version", None), _text(updates, "namespace", 64)
    number = None if number in (None, base_version, seen.version) else numbers.checked(number)
    if place == seen.namespace_id:
        place = None
    if place and is_kept:
        raise Invalid(f"updates.namespace: {_('A draft cannot move a unit.')}")
    content = contents.changed(start or seen.head, updates)
    namespace = namespaces.for_new_unit(actor, place) if place else None
    with registry.writing(actor) as writer:
        unit = changeable(actor, seen.pk)
        _require_seen(actor, unit, base_version)
        if unit.current_id != seen.current_id:
            content = contents.changed(start or unit.head, updates)
        if namespace:
            namespace.refresh_from_db()
            writer.move(unit, namespace)
        saved = _revise(writer, unit, content, number, note, is_kept, run_id)
        if namespace:
            reviewing.reviewer().reconsider(namespace)
        return Saved(unit, saved.version, saved.unchanged and not namespace)


def _revise(
    writer: registry.Writer,
    unit: Unit,
    content: contents.Content,
    number: str | None,
    note: str,
    is_kept: bool,
    run_id: UUID | None,
) -> Saved:
    if number is None and content.equals(unit.head):
        return _repeated(writer, unit, unit.head, is_kept)
    actor = writer.actor
    stays_draft = is_kept or hooks.required_reviews(unit.namespace, content.document)
    for own in unit.versions.filter(state=State.DRAFT, author=actor.name, author_type=actor.type):
        is_same = content.equals(own) and number in (None, own.number)
        if stays_draft and is_same and own.base_id == unit.current_id:
            return _repeated(writer, unit, own, is_kept)
        if unit.status == Status.DRAFT:
            drafts.drop(writer, unit, own)
    version = writer.draft(unit, content, number=number, note=note)
    return _settle(writer, unit, version, is_kept, run_id)


def roll_back(*, actor: Caller, ref: str, version: str) -> Saved:
    """Make a stored version current again, under its own number."""
    with registry.writing(actor) as writer:
        unit = writable(actor, ref)
        wanted = selectors.version(actor, unit, numbers.checked(version))
        if wanted.pk == unit.current_id:
            return Saved(unit, wanted, True)
        writer.make_current(unit, wanted, "unit.rolled_back", earlier=unit.version)
        return Saved(unit, wanted)


def delete(*, actor: Caller, ref: str) -> Unit:
    """Its versions stay, for the runs that used them and for `restore`."""
    with registry.writing(actor) as writer:
        unit = deletable(actor, ref)
        if unit.status not in LIVE:
            raise Invalid(_("The unit has already been deleted or merged."), code="CRUD_004")
        if dependents := edges.dependents(unit):
            message = _("Other units depend on it: %(ids)s.") % {"ids": ", ".join(dependents[:10])}
            raise Invalid(message, code="CRUD_005", details={"dependents": dependents[:100]})
        drafts.drop_all(writer, unit)
        edges.drop(unit)
        writer.retire(unit, Status.DELETED)
    return unit


def restore(*, actor: Caller, ref: str) -> Saved:
    """Bring back a unit that was deleted or merged."""
    with registry.writing(actor) as writer:
        unit = selectors.stored(actor, ref)
        Rights(actor).require_write(unit.namespace)
        if unit.status in LIVE:
            return Saved(unit, unit.head, True)
        if unit.head.state != State.PUBLISHED:
            raise Conflict(_("It was never published, so there is nothing to restore."))
        became, unit.merged_into = unit.merged_into_id, None
        writer.make_current(unit, unit.head, "unit.restored")
        writer.change(unit, merged_into=None)
        if became:
            edges.declare_again(pointing_at=became)
        return Saved(unit, unit.head)


def merge(*, actor: Caller, ref: str, into: str) -> Unit:
    """Retire a duplicate. Whoever asks for it, or depends on it, gets the other unit."""
    with registry.writing(actor) as writer:
        source, target = writable(actor, ref), writable(actor, into)
        if source == target or Status.DRAFT in (source.status, target.status):
            raise Invalid(_("A merge needs two different published units."))
        redirected = Namespace.objects.filter(units__merged_into=source)
        for place in {source.namespace, *redirected} - {target.namespace}:
            registry.require_fit_for(target, place)
        drafts.drop_all(writer, source)
        edges.redirect(source, target)
        # So that a redirect is always one step.
        source.redirects.update(merged_into=target)
        writer.retire(source, Status.MERGED, merged_into_id=target.pk)
    return target


def changeable(actor: Caller, ref: str) -> Unit:
    """An agent's change is a draft, which it may propose wherever it reads."""
    return _proposable(actor, ref) if actor.is_agent else writable(actor, ref)


def deletable(actor: Caller, ref: str) -> Unit:
    unit = selectors.stored(actor, ref)
    Rights(actor).require_write(unit.namespace)
    return unit


def writable(actor: Caller, ref: str) -> Unit:
    unit = _proposable(actor, ref)
    Rights(actor).require_write(unit.namespace)
    return unit


def _proposable(actor: Caller, ref: str) -> Unit:
    """A write never follows a redirect, since its author has not seen the other unit."""
    unit = selectors.stored(actor, ref)
    if unit.merged_into_id:
        message = _("That unit was merged into %(id)s.") % {"id": unit.merged_into_id}
        raise Conflict(message, code="unit_merged", details={"wisunit_id": unit.merged_into_id})
    if unit.status not in LIVE:
        raise selectors.no_such(ref)
    return unit


def _require_seen(actor: Caller, unit: Unit, base: str | None) -> None:
    """An unpublished unit's drafts share one number, so only an id says which one was read."""
    if base == str(unit.current_id):
        return
    if unit.status == Status.DRAFT and not unit.head.is_by(actor):
        message = _("Someone else wrote its latest draft. Read that, and base your change on it.")
        raise Conflict(message, code="CRUD_003", details={"version": str(unit.current_id)})
    if base is not None and (_VERSION_ID.fullmatch(base) or numbers.checked(base) != unit.version):
        message = _("You changed version %(base)s, but the unit is now at %(current)s.")
        facts = {"base": base, "current": unit.base_version}
        raise Conflict(message % facts, code="CRUD_003", details={"version": unit.base_version})


def _as_written(given: Mapping[str, Any]) -> dict[str, Any]:
    written = {key: value for key, value in given.items() if key not in _READ_ONLY}
    # Only in what was read, since elsewhere `dependencies` is a misplaced part of layer 2.
    if "version_id" in given:
        written.pop("dependencies", None)
        if isinstance(log := written.get("audit_log"), dict) and "entries" in log:
            written["audit_log"] = {key: log[key] for key in log if key != "entries"} or None
    return written


def _settle(
    writer: registry.Writer, unit: Unit, version: Version, is_kept: bool, run_id: UUID | None
) -> Saved:
    if run_id:
        db.change(version, run_id=run_id)
    (drafts.keep if is_kept else drafts.release)(writer, unit, version)
    return Saved(unit, version)


def _repeated(writer: registry.Writer, unit: Unit, version: Version, is_kept: bool) -> Saved:
    """The same was written before. If it is still a draft, it is put forward again."""
    if is_kept or version.state != State.DRAFT:
        drafts.propose(writer, version)
        return Saved(unit, version, True)
    drafts.release(writer, unit, version)
    return Saved(unit, version, version.state == State.DRAFT)


def _reviewed(saved: Saved, *, anyway: bool = False) -> Saved:
    if saved.version.state != State.DRAFT and not anyway:
        return saved
    version = drafts.review_now(saved.version)
    is_same = saved.unchanged and version.state == saved.version.state
    return Saved(version.unit, version, is_same, drafts.request_for(version))


def _require_own_run(actor: Caller, run_id: UUID | None) -> None:
    if run_id:
        actor.require(AGENT)
        for hook in hooks.naming_run:
            hook(actor, run_id)


def _exact_copy(
    actor: Caller, namespace: Namespace, content: contents.Content, is_named: bool, is_kept: bool
) -> Unit | None:
    is_kept = is_kept or bool(hooks.required_reviews(namespace, content.document))
    # Given the namespace too, SQLite would choose that index and read all its units.
    alike = Unit.objects.filter(digest=content.digest, status__in=LIVE).order_by("created_at")
    for unit in [each for each in alike[:1000] if each.namespace_id == namespace.name][:20]:
        wanted = content.document | ({} if is_named else {"name": unit.name})
        is_same = all(unit.head.document.get(key) == wanted.get(key) for key in contents.LABELS)
        if is_same and (unit.status == Status.PUBLISHED or (is_kept and unit.head.is_by(actor))):
            return unit
    return None


def _text(given: dict[str, Any], key: str, longest: int) -> str | None:
    value = given.pop(key, None)
    if value is None or (isinstance(value, str) and len(value) <= longest and value.isprintable()):
        return value
    message = _("It must be text of up to %(count)d characters.") % {"count": longest}
    raise Invalid(f"{key}: {message}")
