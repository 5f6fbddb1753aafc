"""Importing skills. Each is whole or absent, and one that fails does so alone."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import IO, Any, BinaryIO, cast

from apps import skills
from apps.core import db, payloads
from apps.core.access import Caller, Role
from apps.core.errors import Conflict, HubError, Invalid, TooLarge
from apps.core.rows import Lookup
from apps.wisunits import contents, drafts, hooks, namespaces, numbers, registry, skill_form, store
from apps.wisunits.models import Namespace, State, Status, Unit, Version

# Few enough that one transaction does not hold up SQLite's other writers for long.
_BATCH = 25
_BATCH_BYTES = 16 * 1024 * 1024
_MERGED = Lookup(Unit, "name = %s AND namespace_id = %s AND status = 'merged'")
_EDITED = "It has not changed since its last import, so version {} stays as it was made here."
_IN_REVIEW = "It is a draft until it has passed the reviews that its namespace needs: {}."
_REPLACED = "It replaces version {}, which was made here. Compare them, to be sure nothing is lost."


@dataclass
class _Item:
    path: str
    status: str = "failed"
    error: str = ""
    warnings: list[str] = field(default_factory=list)
    unit: Unit | None = None
    content: contents.Content | None = None
    # Where it has to be reviewed first.
    draft: Version | None = None


def import_skills(
    *, actor: Caller, found: Iterable[skills.Found], namespace: str | None = None
) -> Iterator[dict[str, Any]]:
    """One result for each skill, in order. A result is yielded once its skill is committed."""
    actor.require(Role.OPERATOR)
    place = namespaces.for_new_unit(actor, namespace)
    for batch in _batches(found):
        used = _used(place, [each.skill.name for each in batch if each.skill])
        yield from _commit(actor, place, [_prepare(place, each, used) for each in batch])


def import_upload(
    *, actor: Caller, upload: IO[bytes], filename: str, namespace: str | None = None
) -> dict[str, Any]:
    try:
        found = _unless_too_large(skills.read_upload(filename, cast(BinaryIO, upload)))
        return summary(list(import_skills(actor=actor, found=found, namespace=namespace)))
    except skills.SkillError as error:
        raise Invalid(payloads.storable(str(error)), code="invalid_skill") from None


def summary(results: Sequence[dict[str, Any]]) -> dict[str, Any]:
    statuses = [result["status"] for result in results]
    counts = {name: statuses.count(name) for name in ("imported", "unchanged", "failed")}
    return counts | {"results": list(results)}


def _unless_too_large(found: Iterable[skills.Found]) -> Iterator[skills.Found]:
    """An upload of nothing but skills that are over a limit is itself over that limit."""
    errors, has_others = [], False
    for each in found:
        errors += [each.error] if each.is_over_limit else []
        has_others = has_others or not each.is_over_limit
        yield each
    if errors and not has_others:
        raise TooLarge(errors[0])


def _batches(found: Iterable[skills.Found]) -> Iterator[list[skills.Found]]:
    batch, size = list[skills.Found](), 0
    for each in found:
        batch.append(each)
        size += sum(len(file.data) for file in each.skill.files.values()) if each.skill else 0
        if len(batch) == _BATCH or size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    yield batch


def _used(namespace: Namespace, names: list[str]) -> set[str]:
    """Those that a unit has or had. Most skills of a large import need no look-up of their own."""
    named = Unit.objects.filter(name__in=names).values_list("name", "namespace")
    return {name for name, place in named if place == namespace.name}


def _prepare(namespace: Namespace, found: skills.Found, used: set[str]) -> _Item:
    if (skill := found.skill) is None:
        return _Item(found.path, error=found.error)
    item = _Item(found.path, warnings=list(skill.warnings))
    manifest = {path: contents.entry_for(file) for path, file in skill.files.items()}
    digest = contents.source_digest(skill, manifest)
    try:
        item.unit = registry.holder_of(namespace.name, skill.name) if skill.name in used else None
        if skill.name in used and _is_known(item, namespace, skill, digest, manifest):
            item.status = "unchanged"
            return item
        if item.unit and not item.unit.is_skill:
            raise Conflict(f"{item.unit.pk} has the name {skill.name}, and is not a skill.")
        # Only what people published is built on, or an import would publish an agent's draft.
        is_served = item.unit and item.unit.status == Status.PUBLISHED
        base = item.unit.head.document if item.unit and is_served else {}
        title = skill_form.own_title(base)
        document = skill_form.to_document(skill, base, is_new=not base, title=title)
        if item.unit and is_served and _is_edited(item.unit.head):
            item.warnings.append(_REPLACED.format(item.unit.version))
        item.content = contents.prepared(document, None, skill.files, skill_md=skill.original)
        item.content.original, item.content.source_digest = store.put(skill.original), digest
        item.content.warnings = payloads.storable(item.warnings)
    except store.OutOfSpace:
        # It is no fault of this skill, and the rest would fare no better.
        raise
    except HubError as error:
        item.error, item.content = error.message, None
    return item


def _is_renumbered(version: Version, stated: str | None) -> bool:
    """The digest leaves `version` out, because an export puts one of the unit's numbers there."""
    if stated in (None, skill_form.to_skill(version.document).metadata.get("version")):
        return False
    return not Version.objects.filter(unit=version.unit_id, number=stated).exists()


def _is_edited(head: Version) -> bool:
    """Whether what an import replaces was written on the hub, and so may be in no source."""
    if head.source_digest:
        return False
    imported = head.unit.versions.filter(state=State.PUBLISHED).exclude(source_digest="").first()
    return imported is None or _digest_of(head) != imported.source_digest


def _digest_of(version: Version) -> str:
    return version.source_digest or contents.source_digest(
        skill_form.to_skill(version.document), version.files
    )


def _is_known(
    item: _Item, namespace: Namespace, skill: skills.Skill, digest: str, manifest: contents.Manifest
) -> bool:
    def is_same(version: Version, stored: str) -> bool:
        if stored != digest or _is_renumbered(version, skill.metadata.get("version")):
            return False
        # Archivers lose executable bits, so only one that is gained is a change.
        return all(
            version.files[path]["executable"] for path, e in manifest.items() if e["executable"]
        )

    unit = item.unit or _MERGED.first(skill.name, namespace.name)
    if unit is None or (unit.merged_into or unit).status != Status.PUBLISHED:
        return False
    if not is_same(unit.head, _digest_of(unit.head)):
        imported = unit.versions.filter(state=State.PUBLISHED).exclude(source_digest="").first()
        if imported is None or not is_same(imported, imported.source_digest):
            return False
        item.warnings.append(_EDITED.format(unit.version))
    if unit.merged_into:
        item.warnings.append(f"It was merged into {unit.merged_into_id}.")
    item.unit = unit
    return True


def _commit(actor: Caller, namespace: Namespace, batch: list[_Item]) -> list[dict[str, Any]]:
    if new := [(item, item.content) for item in batch if item.content]:
        with registry.writing(actor) as writer:
            # What it requires may have changed since the import began.
            namespace.refresh_from_db(fields=["required_reviews", "peer_reviews"])
            used = _used(namespace, [content.document["name"] for _item, content in new])
            for item, content in new:
                if content.document["name"] not in used:
                    used.add(content.document["name"])
                    _add(writer, namespace, item, content)
                    continue
                try:
                    with db.atomic():
                        _save(writer, namespace, item, content)
                except HubError as error:
                    item.error = error.message
    saved = [item.unit for item in batch if item.unit and item.status == "imported"]
    duplicates = hooks.duplicates_of(actor, saved)
    return [_result(item, duplicates) for item in batch]


def _save(
    writer: registry.Writer, namespace: Namespace, item: _Item, content: contents.Content
) -> None:
    stated = skill_form.stated_version(content.document)
    unit = registry.holder_of(namespace.name, content.document["name"])
    if unit and unit.status == Status.PUBLISHED and content.equals(unit.head):
        item.unit, item.status = unit, "unchanged"
        return
    if unit and unit.current_id != (item.unit.current_id if item.unit else None):
        raise Conflict(f"{unit.pk} was changed during the import. Import it again.")
    if unit is None:
        _add(writer, namespace, item, content)
        return
    number = stated if stated and writer.is_free(unit, stated) else None
    waiting = unit.versions.filter(state=State.DRAFT, source_digest=content.source_digest)
    for earlier in waiting if hooks.required_reviews(namespace, content.document) else ():
        if content.equals(earlier) and unit.current_id in (earlier.pk, earlier.base_id):
            _release(writer, unit, item, earlier)
            item.status = "unchanged" if earlier.state == State.DRAFT else "imported"
            return
    _release(writer, unit, item, writer.draft(unit, content, number=number))


def _release(writer: registry.Writer, unit: Unit, item: _Item, draft: Version) -> None:
    drafts.release(writer, unit, draft)
    item.unit, item.status = unit, "imported"
    if draft.state == State.DRAFT:
        item.draft = draft
        levels = hooks.required_reviews(unit.namespace, draft.document)
        item.warnings.append(_IN_REVIEW.format(", ".join(levels)))


def _add(
    writer: registry.Writer, namespace: Namespace, item: _Item, content: contents.Content
) -> None:
    number = skill_form.stated_version(content.document) or numbers.FIRST
    if hooks.required_reviews(namespace, content.document):
        by = writer.actor.name
        draft = writer.create(writer.new_id(), namespace, content, number=number, created_by=by)
        _release(writer, draft.unit, item, draft)
        return
    item.unit, item.status = writer.add(namespace, content, number=number), "imported"


def _result(item: _Item, duplicates: dict[str, list[dict[str, Any]]]) -> dict[str, Any]:
    unit = item.unit if item.status != "failed" else None
    findings = item.content.findings if item.content and item.status == "imported" else []
    advice = [f"{f['file']}:{f['line']}: {f['rule']}: {f['message']}" for f in findings]
    result = {
        "path": item.path,
        "status": item.status,
        "wisunit_id": unit.pk if unit else None,
        "name": unit.name if unit else None,
        "version": item.draft.number if item.draft else unit.version if unit else None,
        "draft_id": str(item.draft.pk) if item.draft else None,
        "warnings": item.warnings + advice,
        "error": item.error or None,
        "findings": findings,
        "duplicates": duplicates.get(unit.pk, []) if unit else [],
    }
    return dict(payloads.storable(result))
