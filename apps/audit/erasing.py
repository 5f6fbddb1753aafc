"""Taking payloads out of events in a way that the chain can tell from tampering.

The chain hashes the SHA-256 of an event's data, which an erased event keeps. What is left of its
data is vouched for by a later entry, which only a holder of the hub's keys can write.
"""

import hashlib
import hmac
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

from django.db import connection
from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast
from django.utils.translation import gettext as _

from apps.audit import services as audit
from apps.audit.models import Event
from apps.core import crypto, db, payloads, rows
from apps.core.access import Caller
from apps.core.errors import Conflict, HubError

KIND = "audit.erased"
# Stands where a text was.
MARK = "[erased]"

_BATCH = 200


def require_whole(erased_at: datetime | None) -> None:
    if erased_at:
        raise Conflict(_("Its payloads were erased, so this can no longer be done."), code="erased")


def erase(
    events: QuerySet[Event],
    redact: Callable[[Event], dict[str, Any]],
    *,
    actor: Caller,
    about: str,
    why: dict[str, Any],
) -> None:
    """Replace each event's data with what `redact` leaves of it, a batch to a transaction."""
    whole, last = events.filter(data_sha256="").exclude(kind=KIND).order_by("id"), 0
    while ids := list(whole.filter(id__gt=last).values_list("id", flat=True)[:_BATCH]):
        with db.atomic():
            batch = db.locked(whole.filter(id__in=ids)).annotate(stored=Cast("data", TextField()))
            left = [(event, payloads.dumps(redact(event))) for event in batch]
            if changed := [(e, sha256(e.stored), text) for e, text in left if text != e.stored]:
                _replace(changed, actor, about, why)
        last = ids[-1]


def vouched_for(record_ids: Sequence[int]) -> dict[int, set[str]]:
    """The fingerprints in each of these entries, if this hub wrote it as it stands."""
    records = Event.objects.filter(pk__in=record_ids, kind=KIND)
    stored = records.values_list("pk", "actor", "subject_id", Cast("data", TextField()))
    found = {}
    for pk, actor, about, text in stored:
        try:
            data = payloads.loads(text.encode())
            if hmac.compare_digest(data.pop("signature"), _signature(actor, about, data)):
                found[pk] = set(data["entries"])
        except (HubError, AttributeError, KeyError, TypeError):
            continue
    return found


def fingerprint(event: Event, data_sha256: str, left: str) -> str:
    """Names one entry, with the data that it had and the data that it has."""
    which = [event.kind, event.subject_type, event.subject_id, event.created_at.isoformat()]
    return sha256(payloads.dumps([*which, data_sha256, sha256(left)]))


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _replace(
    changed: Sequence[tuple[Event, str, str]], actor: Caller, about: str, why: dict[str, Any]
) -> None:
    data = why | {"entries": [fingerprint(*each) for each in changed]}
    data["signature"] = _signature(actor.name, about, data)
    record = audit.record(KIND, actor=actor, subject=("erasure", about), data=data)
    rows.flush()
    with connection.cursor() as cursor:
        cursor.executemany(
            "UPDATE audit_event SET data = %s, data_sha256 = %s, erased_by = %s WHERE id = %s",
            [(left, digest, record.pk, event.pk) for event, digest, left in changed],
        )


def _signature(actor: str, about: str, data: dict[str, Any]) -> str:
    return crypto.digest([KIND, actor, about, data])
