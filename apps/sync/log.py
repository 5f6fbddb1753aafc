"""The change log. Ids differ from hub to hub, so it follows names: one entry for each.

A write to a unit only leaves a mark. Entries catch up when a sync reads or changes them.
"""

import secrets
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from django.db.models import F, QuerySet
from django.db.models.functions import Greatest

from apps.core import db, rows
from apps.core.access import SYSTEM
from apps.sync import alerts, identity, wire
from apps.sync.models import Conflict, Entry, Identity, Mark, Peer, Reason
from apps.wisunits import drafts, registry
from apps.wisunits.models import State, Status, Unit, Version

# A namespace and a name in it.
Slot = tuple[str, str]

_BATCH = 200
_WRITTEN = ("unit_id", "version", "became", "revision", "history", "source", "position")


def mark(units: Sequence[Unit]) -> None:
    if Peer.objects.exists():
        _mark(unit.pk for unit in units)


def mark_all(namespaces: Collection[str]) -> None:
    """Nothing was noted of these while no peer had them. The caller holds the registry's lock."""
    served = Unit.objects.filter(namespace__in=namespaces, status=Status.PUBLISHED)
    _mark(served.order_by("created_at").values_list("pk", flat=True))
    logged = Entry.objects.filter(namespace__in=namespaces).exclude(unit_id="")
    _mark(logged.values_list("unit_id", flat=True))


def _mark(ids: Iterable[str]) -> None:
    Mark.objects.bulk_create((Mark(unit_id=each) for each in ids), 500, ignore_conflicts=True)


def catch_up() -> None:
    while Mark.objects.exists():
        with db.atomic():
            registry.lock()
            ids = list(Mark.objects.order_by("pk").values_list("unit_id", flat=True)[:_BATCH])
            shared = {name for peer in Peer.objects.all() for name in peer.namespaces}
            now = Unit.objects.filter(pk__in=ids).order_by("updated_at")
            slots = [slot for slot in now.values_list("namespace", "name") if slot[0] in shared]
            slots += Entry.objects.filter(unit_id__in=ids).values_list("namespace", "name")
            refresh(slots)
            Mark.objects.filter(unit_id__in=ids).delete()


def stored(slots: Collection[Slot]) -> dict[Slot, Entry]:
    # Given the namespace too, SQLite might choose that index and read all its entries.
    found = Entry.objects.filter(name__in={name for _namespace, name in slots})
    return {(each.namespace, each.name): each for each in found}


def refresh(slots: Collection[Slot]) -> dict[Slot, Entry]:
    """These names' entries, with what has been done to them here. Needs the registry's lock."""
    known = stored(slots)
    entries = {slot: known.get(slot) or Entry(namespace=slot[0], name=slot[1]) for slot in slots}
    named = Unit.objects.filter(name__in={name for _namespace, name in slots})
    served = {(u.namespace_id, u.name): u for u in named if u.status == Status.PUBLISHED}
    waiting = defaultdict(list)
    for conflict in _conflicts().filter(entry__in=known.values()):
        waiting[conflict.entry_id].append(conflict)
    # A name is given up only after the one that replaces it has been logged.
    for slot in sorted(entries, key=lambda each: each not in served):
        entry, unit = entries[slot], served.get(slot)
        for conflict in waiting[entry.pk]:
            if conflict.draft_id and (draft := _in_state(conflict, State.PUBLISHED)):
                entry.unit_id, entry.version_id, entry.became = draft.unit_id, draft.pk, ""
                adopt(entry, conflict.peer, conflict.revision, conflict.history)
        if entry.version_id != (unit.current_id if unit else None):
            point(entry, unit)
            revise(entry)
    return entries


def point(entry: Entry, unit: Unit | None) -> None:
    """At the published unit that has its name now, if any does."""
    if unit:
        entry.unit_id, entry.version_id, entry.became = unit.pk, unit.current_id, ""
        return
    entry.version_id = None
    if earlier := Unit.objects.filter(pk=entry.unit_id).first():
        heir = earlier.merged_into or earlier
        is_served = heir.status == Status.PUBLISHED
        entry.became = f"{heir.namespace_id}/{heir.name}" if is_served else ""


def revise(entry: Entry, replacing: Sequence[str] = ()) -> None:
    """Log a revision of this hub's own."""
    _append(entry, secrets.token_hex(10), replacing, source="")


def adopt(
    entry: Entry, peer: Peer, revision: str, history: Sequence[str], *, is_same: bool = False
) -> None:
    """Take a peer's revision as this hub's. If that settles a conflict, the peer is to hear it."""
    is_news = not is_same and bool(entry.revision) and entry.revision not in history
    _append(entry, revision, history, source="" if is_news else peer.public_key, sender=peer)


def learn(entry: Entry, history: Sequence[str]) -> None:
    """A peer has the same revision, and may know of more that it replaces."""
    if not set(history) <= set(entry.history):
        db.change(entry, history=_merged(entry.revision, history, entry.history))
        for conflict in _conflicts().filter(entry=entry, revision__in=history):
            close(conflict)


def close(conflict: Conflict) -> None:
    if conflict.draft_id and (draft := _in_state(conflict, State.DRAFT)):
        drafts.discard(actor=SYSTEM, ref=draft.unit_id, draft_id=draft.pk)
    Conflict.objects.filter(pk=conflict.pk).delete()


def save(entry: Entry) -> None:
    if entry.pk is None:
        rows.insert(entry)
    else:
        rows.update(entry, *_WRITTEN)


def _append(
    entry: Entry, revision: str, history: Sequence[str], *, source: str, sender: Peer | None = None
) -> None:
    is_new = entry.pk is None
    entry.history = _merged(revision, history, entry.lineage)
    entry.revision, entry.source, entry.position = revision, source, _next_position()
    save(entry)
    for conflict in () if is_new else _conflicts().filter(entry=entry):
        if conflict.revision in entry.lineage or conflict.peer == sender:
            close(conflict)
        elif revision not in conflict.history:
            is_untold = conflict.reason == Reason.IN_REVIEW
            db.change(conflict, reason=Reason.DIVERGED, error="")
            if is_untold:
                alerts.announce(conflict.peer)


def _merged(revision: str, one: Sequence[str], other: Sequence[str]) -> list[str]:
    """Taken in turns, so that a long history does not push out the newest of the other."""
    ranked = sorted([*enumerate(one), *enumerate(other)])
    return [*dict.fromkeys(each for _rank, each in ranked if each != revision)][: wire.HISTORY]


def _next_position() -> int:
    """Never behind the clock, so that a restored hub goes on above every cursor it gave out."""
    identity_rows = Identity.objects.filter(pk=1)
    identity_rows.update(head=Greatest(F("head") + 1, time.time_ns() // 1000))
    return identity.own().head


def _conflicts() -> QuerySet[Conflict]:
    return Conflict.objects.defer("change").order_by()


def _in_state(conflict: Conflict, state: State) -> Version | None:
    return Version.objects.filter(pk=str(conflict.draft_id), state=state).only("unit").first()
