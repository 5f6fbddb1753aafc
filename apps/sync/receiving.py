"""Taking a page of a peer's log: each change is applied, known already, or kept for a person."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from django.utils.translation import gettext as _

from apps.audit import services as audit
from apps.core import db, payloads
from apps.core.access import SYSTEM, Caller
from apps.core.errors import Forbidden, HubError, Invalid, Unavailable
from apps.sync import alerts, applying, arrivals, log, references, selectors
from apps.sync.arrivals import Arrival
from apps.sync.models import Conflict, Entry, Peer, Reason
from apps.sync.wire import Json
from apps.wisunits import contents, registry
from apps.wisunits.models import State, Status

# Few enough that one transaction does not hold up SQLite's other writers for long.
_BATCH = 20

Outcomes = Counter[str]


def require_allowed(peer: Peer) -> None:
    if not peer.may_give:
        message = _("No units may come from %(peer)s: it is pinned to push to only.")
        raise Forbidden(message % {"peer": peer.name}, code="wrong_direction")


def position(peer: Peer) -> Json:
    """Where this hub is in the peer's log. The receiver keeps it, beside what it has received."""
    require_allowed(peer)
    cursors = {name: peer.cursors.get(name, 0) for name in peer.namespaces}
    return {"cursors": cursors, "wants_echoes": peer.wants_echoes}


def has_lost(peer: Peer, page: Json) -> bool:
    """Whether the peer got a revision from this hub that a restore has since taken away."""
    echoes = {arrivals.slot_of(each): each["revision"] for each in page["echoes"]}
    known = log.stored(echoes)
    return any(
        slot not in known or revision not in known[slot].lineage
        for slot, revision in echoes.items()
        if slot[0] in peer.namespaces
    )


def take(
    peer: Peer, page: Json, *, may_rewind: bool, tell: Callable[[Outcomes], object] | None = None
) -> Outcomes:
    """Safe to repeat, so the cursors move last. `tell` is called in each batch's transaction."""
    require_allowed(peer)
    if has_lost(peer, page):
        with db.atomic():
            db.change(selectors.still_pinned(peer), wants_echoes=True)
        return Counter()
    changes = [each for each in page["changes"] if each["namespace"] in peer.namespaces]
    outcomes = Outcomes()
    for start in range(0, len(changes), _BATCH):
        outcomes += _take_batch(peer, changes[start : start + _BATCH], tell)
    if not page["has_more"]:
        outcomes += _retry(peer, tell)
    with db.atomic():
        now = selectors.still_pinned(peer)
        cursors = dict(now.cursors)
        for name, span in page["spans"].items():
            cursor = cursors.get(name, 0)
            if name in peer.namespaces and span["after"] <= cursor:
                cursors[name] = int(span["upto"] if may_rewind else max(cursor, span["upto"]))
        db.change(now, cursors=cursors, wants_echoes=now.wants_echoes and page["has_more"])
    return outcomes


def _take_batch(
    seen: Peer, changes: Sequence[Json], tell: Callable[[Outcomes], object] | None
) -> Outcomes:
    known = log.stored([arrivals.slot_of(each) for each in changes])
    # A revision that is known stays known, so there is no need to scan it.
    ready = [
        Arrival(c) if _is_known(known.get(arrivals.slot_of(c)), c) else arrivals.prepared(c)
        for c in changes
    ]
    with db.atomic():
        peer = selectors.still_pinned(seen)
        outcomes = Counter(_take(peer, each) for each in ready)
        _report(peer, outcomes, tell)
    return outcomes


def _is_known(entry: Entry | None, change: Json) -> bool:
    if entry is None or change["revision"] not in entry.lineage:
        return False
    # Each replaces the other if both hubs took the other's side at once.
    return bool(change["revision"] == entry.revision or entry.revision not in change["history"])


def _take(peer: Peer, arrival: Arrival) -> str:
    entry = log.refresh([arrival.slot])[arrival.slot]
    if arrival.revision == entry.revision:
        log.learn(entry, arrival.history)
    if _is_known(entry, arrival.change):
        return "unchanged"
    earlier = peer.conflicts.defer("change").filter(entry=entry).first() if entry.pk else None
    if earlier and arrival.revision in (earlier.revision, *earlier.history):
        return "unchanged"
    if arrival.number and not (arrival.content or arrival.error):
        # It seemed to be known, until another sync changed the entry.
        arrival = arrivals.prepared(arrival.change)
    is_crossed = arrival.revision in entry.history
    if not is_crossed and (not entry.revision or entry.revision in arrival.history):
        return _attempt(peer, entry, arrival)
    if not _is_same(peer, arrival):
        return _keep(peer, entry, arrival, Reason.DIVERGED)
    if not is_crossed:
        log.adopt(entry, peer, arrival.revision, arrival.history, is_same=True)
    return "unchanged"


def apply(peer: Peer, arrival: Arrival, by: Caller) -> str:
    """Whatever this hub has. The caller holds the registry's lock, and rolls back on an error."""
    if arrival.error:
        raise Invalid(arrival.error)
    content = _local(peer, arrival)
    entry = log.refresh([arrival.slot])[arrival.slot]
    before = entry.version_id
    if content is None:
        applying.remove(peer, arrival, by)
        log.point(entry, None)
    else:
        version = applying.put(peer, entry, arrival, content, by)
        if version.state == State.DRAFT:
            return _keep(peer, entry, arrival, Reason.IN_REVIEW, draft_id=version.pk)
        entry.unit_id, entry.version_id, entry.became = version.unit_id, version.pk, ""
    log.adopt(entry, peer, arrival.revision, arrival.history)
    return "unchanged" if entry.version_id == before else "applied" if content else "deleted"


def _attempt(peer: Peer, entry: Entry, arrival: Arrival) -> str:
    try:
        with db.atomic():
            return apply(peer, arrival, SYSTEM)
    except Unavailable:
        raise
    except HubError as error:
        return _keep(peer, entry, arrival, Reason.BLOCKED, error=payloads.storable(error.message))


def _local(peer: Peer, arrival: Arrival) -> contents.Content | None:
    """Its content, with this hub's ids."""
    if (content := arrival.content) is None:
        return None
    unit = registry.holder_of(*arrival.slot)
    document = references.incoming(content.document, peer.namespaces, unit.head if unit else None)
    return replace(content, document=document, digest=contents.digest_of(document, content.files))


def _is_same(peer: Peer, arrival: Arrival) -> bool:
    unit = registry.holder_of(*arrival.slot)
    if unit is None or unit.status != Status.PUBLISHED:
        return not arrival.number
    content = _local(peer, arrival)
    return content is not None and content.equals(unit.head)


def _keep(peer: Peer, entry: Entry, arrival: Arrival, reason: Reason, **facts: object) -> str:
    log.save(entry)
    for earlier in peer.conflicts.defer("change").filter(entry=entry):
        log.close(earlier)
    terms = {"revision": arrival.revision, "history": arrival.history, "number": arrival.number}
    peer.conflicts.create(entry=entry, reason=reason, change=arrival.change, **terms, **facts)
    return reason.value


def _retry(seen: Peer, tell: Callable[[Outcomes], object] | None) -> Outcomes:
    """What stood in a change's way may be gone: a dependent, a cycle or a missing heir."""
    # One with a draft was refused here. Another draft would only ask the reviewers again.
    outcomes, blocked = Outcomes(), seen.conflicts.filter(reason=Reason.BLOCKED, draft=None)
    while True:
        before = outcomes.total()
        for pk in list(blocked.values_list("pk", flat=True)):
            if conflict := blocked.filter(pk=pk).first():
                outcomes += _retry_one(seen, conflict, tell)
        if outcomes.total() == before:
            return outcomes


def _retry_one(
    seen: Peer, conflict: Conflict, tell: Callable[[Outcomes], object] | None
) -> Outcomes:
    arrival, outcomes = arrivals.prepared(conflict.change), Outcomes()
    with db.atomic():
        peer = selectors.still_pinned(seen)
        log.refresh([arrival.slot])
        still = Conflict.objects.filter(pk=conflict.pk, reason=Reason.BLOCKED)
        try:
            with db.atomic():
                if still.exists():
                    outcomes[apply(peer, arrival, SYSTEM)] = 1
        except HubError as error:
            still.update(error=payloads.storable(error.message))
        _report(peer, outcomes, tell)
    return outcomes


def _report(peer: Peer, outcomes: Outcomes, tell: Callable[[Outcomes], object] | None) -> None:
    if outcomes.keys() - {"unchanged"}:
        audit.record("sync.received", actor=SYSTEM, subject=("sync", peer.name), data={**outcomes})
    if outcomes.keys() & {Reason.DIVERGED, Reason.BLOCKED}:
        alerts.announce(peer)
    if tell and outcomes:
        tell(outcomes)
