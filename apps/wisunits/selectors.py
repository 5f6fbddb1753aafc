"""Units as one reader may see them."""

import hashlib
from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from apps.core import payloads
from apps.core.access import Caller
from apps.core.errors import Conflict, NotFound
from apps.wisunits import documents, namespaces
from apps.wisunits.models import LIVE, State, Status, Tag, Unit, Version

SORTS = ("created_at", "updated_at", "name")


def units(
    reader: Caller,
    *,
    status: str = Status.PUBLISHED,
    kind: str = "",
    tags: Sequence[str] = (),
    **equal: Any,
) -> QuerySet[Unit]:
    """`equal` may have `namespace`, `name`, `domain` and `created_by`. Any one tag matches."""
    rows = Unit.objects.filter(status=status, **equal)
    if reader.is_agent and status != Status.PUBLISHED:
        return rows.none()
    if hidden := namespaces.hidden_from(reader):
        rows = rows.exclude(namespace__in=hidden)
    if tags:
        rows = rows.filter(pk__in=Tag.objects.filter(name__in=tags).values("unit"))
    return rows.filter(is_skill=kind == "skill") if kind else rows


def unit(reader: Caller, ref: str) -> Unit:
    """A unit that is there to be read. A merged one leads to the one that it became."""
    found = stored(reader, ref)
    if found.merged_into_id:
        try:
            found = stored(reader, found.merged_into_id)
        except NotFound:
            raise no_such(ref) from None
    if found.status not in LIVE:
        raise no_such(ref)
    return found


def proposed_by(agent: Caller, ref: str) -> Unit | None:
    """A unit that was never published, so that its author can still learn what became of it."""
    own = Version.objects.filter(unit=ref, author_type=agent.type, author=agent.name)
    draft = own.exclude(unit__current__state=State.PUBLISHED).first() if agent.is_agent else None
    return draft.unit if draft and namespaces.Rights(agent).may_read(draft.unit.namespace) else None


def stored(reader: Caller, ref: str) -> Unit:
    """In any status. `ref` is an id, `namespace:name`, or a name that one namespace has."""
    rows, rights = Unit.objects.select_related("namespace"), namespaces.Rights(reader)
    namespace, _colon, name = ref.replace("/", ":").rpartition(":")
    named = Q(name=name, namespace=namespace) if namespace else Q(name=name)
    rows = rows.filter(pk=ref) if documents.ID.fullmatch(ref) else rows.filter(named)
    found = [u for u in rows.order_by("-updated_at") if rights.may_read(u.namespace)]
    found = [each for each in found if _may_see(reader, each)]
    for status in Status.PUBLISHED, Status.MERGED, Status.DRAFT, Status.DELETED:
        matches = [each for each in found if each.status == status]
        if len(places := sorted({str(each) for each in matches})) > 1:
            if status == Status.DELETED:
                break
            message = _("Several namespaces have that name. Say which: %(names)s.")
            raise Conflict(message % {"names": ", ".join(places[:10])}, code="ambiguous_name")
        if matches:
            return matches[0]
    raise no_such(ref)


def version(reader: Caller, of: Unit, which: str | None = None) -> Version:
    """`which` is a number or a draft's id. Without it, the version that this reader is served."""
    if not which:
        return served(of, reader.name) if reader.is_agent else of.head
    try:
        found = versions(reader, of).filter(pk=UUID(which)).first()
    except ValueError:
        found = of.versions.filter(number=which, state=State.PUBLISHED).first()
    if found is None:
        message = _("%(unit)s has no version %(version)s.")
        facts = {"unit": of.pk, "version": payloads.shorten(which, 40)}
        raise NotFound(message % facts, code="CRUD_001")
    found.unit = of
    return found


def served(of: Unit, to: str) -> Version:
    """The current version, unless this agent or run is in a rollout's share. It stays in it."""
    if of.trial is None:
        return of.head
    draw = int.from_bytes(hashlib.sha256(f"{of.trial_id} {to}".encode()).digest()[:8]) % 100
    of.trial.unit = of
    return of.trial if draw < of.trial_percent else of.head


def versions(reader: Caller, of: Unit) -> QuerySet[Version]:
    """Newest first. Of drafts, an agent sees its own."""
    if not reader.is_agent:
        return of.versions.all()
    was_served = Q(state__in=[State.PUBLISHED, State.WITHDRAWN])
    return of.versions.filter(was_served | Q(author_type="agent", author=reader.name))


def no_such(ref: str) -> NotFound:
    message = _("There is no unit %(ref)s.") % {"ref": payloads.shorten(ref, 140)}
    return NotFound(message, code="CRUD_001")


def _may_see(reader: Caller, found: Unit) -> bool:
    if found.status in (Status.PUBLISHED, Status.MERGED) or not reader.is_agent:
        return True
    return found.status == Status.DRAFT and found.head.is_by(reader)
