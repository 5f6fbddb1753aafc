"""The hash chain: sealing new events into it, and checking it."""

from dataclasses import dataclass
from typing import Any

from django.db import connection
from django.db.models import Max, TextField
from django.db.models.functions import Cast

from apps.audit import erasing
from apps.audit.models import ChainHead, Event
from apps.core import db, payloads

TIME_FORMAT = "%Y-%m-%dT%H:%M:%S.%fZ"

_BATCH = 500
_FIELDS = ("kind", "actor_type", "actor", "subject_type", "subject_id", "agent_id")
_SEALED = (*_FIELDS, "id", "created_at", "run_id", "seq", "data_sha256", "stored_data")


@dataclass(frozen=True)
class Verification:
    entries: int
    head: str
    unsealed: int
    broken_at: int | None = None
    problem: str = ""
    erased: int = 0

    @property
    def ok(self) -> bool:
        return self.broken_at is None


def seal() -> None:
    """Writers never wait for the chain: it is extended here, under the head's lock."""
    unsealed = Event.objects.filter(position=None).order_by("id")
    more = unsealed.exists()
    while more:
        with db.atomic():
            head, _ = db.locked(ChainHead.objects.all()).get_or_create(pk=1)
            links = []
            for event in _with_stored_data(unsealed).values_list(*_SEALED, named=True)[:_BATCH]:
                head.position += 1
                head.hash = _link(head.hash, head.position, event)
                links.append((head.position, head.hash, event.id))
            _store(links)
            head.save()
        more = len(links) == _BATCH


def verify(*, anchor: str = "") -> Verification:
    """Walk the chain up to its first fault. `anchor` is a head that an earlier check gave."""
    # The newest entry is read before the head, which a sealer may advance but never trails.
    newest = Event.objects.aggregate(last=Max("position"))["last"] or 0
    head = ChainHead.objects.filter(pk=1).first() or ChainHead()
    unsealed = Event.objects.filter(position=None).count()
    anchor_position = int(anchor.partition(":")[0] or 0)
    reached, erased = ChainHead(), 0

    def result(broken_at: int | None = None, problem: str = "") -> Verification:
        return Verification(reached.position, str(reached), unsealed, broken_at, problem, erased)

    while reached.position < head.position:
        batch = Event.objects.filter(position__gt=reached.position, position__lte=head.position)
        events = list(_with_stored_data(batch.order_by("position"))[:_BATCH])
        if not events:
            break
        vouched = erasing.vouched_for(list({event.erased_by for event in events} - {None}))
        for event in events:
            position = reached.position + 1
            if event.position != position:
                return result(position, f"Entry {position} is missing.")
            if event.hash != _link(reached.hash, position, event):
                return result(position, f"Entry {position} ({event.kind}) was altered.")
            if event.data_sha256:
                left = erasing.fingerprint(event, event.data_sha256, event.stored_data)
                if left not in vouched.get(event.erased_by, ()):
                    problem = "was blanked or altered, and no erasure by this hub covers it."
                    return result(position, f"Entry {position} ({event.kind}) {problem}")
                erased += 1
            reached.position, reached.hash = position, event.hash
            if position == anchor_position and str(reached) != anchor:
                return result(position, f"The log up to entry {position} was rewritten.")
    following = reached.position + 1
    if reached.position < max(head.position, anchor_position):
        return result(following, f"Entry {following} is missing.")
    if newest > head.position:
        return result(following, f"Entry {following} lies beyond the head of the chain.")
    if reached.hash != head.hash:
        return result(reached.position, f"Entry {reached.position} does not match the head.")
    return result()


def _store(links: list[tuple[int, str, int]]) -> None:
    """The model refuses updates; the log gets only this one and an erasure's."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.executemany(
                "UPDATE audit_event SET position = %s, hash = %s WHERE id = %s", links
            )
        elif links:
            # psycopg2 would make a round trip for each row. The last condition keeps to the index.
            positions, hashes, ids = map(list, zip(*links, strict=True))
            cursor.execute(
                "UPDATE audit_event e SET position = link.position, hash = link.hash"
                " FROM unnest(%s::bigint[], %s::text[], %s::bigint[]) AS link (position, hash, id)"
                " WHERE e.id = link.id AND e.position IS NULL",
                [positions, hashes, ids],
            )


def _with_stored_data(events: Any) -> Any:
    # Read as text: an altered row may no longer be JSON, and must be named rather than crash.
    return events.defer("data").annotate(stored_data=Cast("data", TextField()))


def _link(previous: str, position: int, event: Any) -> str:
    entry = {name: getattr(event, name) for name in _FIELDS} | {
        "previous": previous,
        "position": position,
        "created_at": event.created_at.strftime(TIME_FORMAT),
        "run_id": str(event.run_id) if event.run_id else None,
        "seq": event.seq,
        "data": event.data_sha256 or erasing.sha256(event.stored_data),
    }
    return erasing.sha256(payloads.canonical(entry))
