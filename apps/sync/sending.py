"""Reading the change log for a peer, a page at a time."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from django.utils.translation import gettext as _

from apps.core import payloads
from apps.core.errors import Forbidden, HubError
from apps.sync import identity, log, references, reviews
from apps.sync.models import Entry, Peer
from apps.sync.wire import Json
from apps.wisunits import store
from apps.wisunits.models import Version

# Few enough that the receiver is done well within a request's time.
PAGE = (100, 4 * 1024 * 1024)
BUNDLE = (2000, 48 * 1024 * 1024)


def require_allowed(peer: Peer) -> None:
    if not peer.may_get:
        message = _("No units may go to %(peer)s: it is pinned to pull from only.")
        raise Forbidden(message % {"peer": peer.name}, code="wrong_direction")


def page(
    peer: Peer, cursors: Mapping[str, int], *, wants_echoes: bool, limit: tuple[int, int]
) -> Json:
    """What follows these cursors. Of a revision that the peer sent, it gets only the id."""
    require_allowed(peer)
    log.catch_up()
    # Positions are given out under one lock, so all up to this one have been committed.
    upto, (most, room) = identity.own().head, limit
    # A cursor beyond the head was given out before this hub was restored.
    after = {n: c if c <= upto else 0 for n, c in cursors.items() if n in peer.namespaces}
    entries: list[Entry] = []
    for namespace, cursor in after.items():
        later = Entry.objects.filter(namespace=namespace, position__gt=cursor, position__lte=upto)
        entries += later.order_by("position")[: most + 1]
    entries.sort(key=lambda entry: entry.position)
    changes, echoes = list[Json](), list[Json]()
    skipped = None if wants_echoes else peer.public_key
    for entry, version in _with_versions(entries[:most], skipped):
        named = {"namespace": entry.namespace, "name": entry.name, "revision": entry.revision}
        if entry.source == skipped:
            echoes.append(named)
            continue
        change = named | {"history": entry.history}
        if version:
            change["unit"] = _unit(version)
        elif entry.became.partition("/")[0] in peer.namespaces:
            change["became"] = entry.became
        room -= len(payloads.dumps(change))
        if room < 0 and changes:
            break
        changes.append(change)
    taken = len(changes) + len(echoes)
    if has_more := taken < len(entries):
        upto = entries[taken - 1].position
    spans = {name: {"after": cursor, "upto": max(cursor, upto)} for name, cursor in after.items()}
    return {"spans": spans, "changes": changes, "echoes": echoes, "has_more": has_more}


def _with_versions(
    entries: Sequence[Entry], skipped: str | None
) -> Iterator[tuple[Entry, Version | None]]:
    """A few at a time, since a document may be megabytes."""
    rest = iter(entries)
    versions = Version.objects.select_related("unit__namespace").prefetch_related("reviews")
    while batch := list(islice(rest, 20)):
        found = versions.in_bulk([e.version_id for e in batch if e.source != skipped])
        yield from ((entry, found.get(entry.version_id)) for entry in batch)


def _unit(version: Version) -> Json:
    try:
        files = {
            path: {
                "base64": base64.b64encode(store.get(file["sha256"])).decode(),
                "executable": file["executable"],
            }
            for path, file in version.files.items()
        }
    except HubError as error:
        raise HubError(f"{version.unit}: {error.message}", code=error.code) from None
    return {
        "number": version.number,
        "document": payloads.dumps(references.outgoing(version.document)),
        "files": files,
        "reviews": reviews.passed(version),
    }
