"""The record of each sync."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from django.utils import timezone

from apps.audit import services as audit
from apps.core import db
from apps.core.access import SYSTEM, Caller
from apps.core.errors import HubError
from apps.sync.models import OPEN, Status, Sync

_KEPT = 100


def added(counts: Mapping[str, int], more: Mapping[str, int]) -> dict[str, int]:
    return dict(Counter(counts) + Counter(more))


@db.atomic()
def finish(sync: Sync, actor: Caller, error: HubError | None = None) -> Sync:
    sync.status, sync.finished_at = Status.FAILED if error else Status.COMPLETED, timezone.now()
    if error:
        sync.error_code, sync.error = error.code, error.message
    ended = Sync.objects.filter(peer=sync.peer_id).exclude(status__in=OPEN)
    last = ended.first()
    sync.save()
    # A schedule that finds nothing new, or the same fault, would fill the audit log.
    is_routine = sync.requested_by == SYSTEM.name and last and last.error_code == sync.error_code
    if sync.sent or sync.received or not is_routine:
        facts: dict[str, Any] = {"sync_id": str(sync.pk), "kind": sync.kind}
        facts |= {"sent": sync.sent, "received": sync.received, "error": sync.error_code}
        subject = ("sync", sync.peer.name)
        audit.record(f"sync.{sync.status}", actor=actor, subject=subject, data=facts)
    Sync.objects.filter(pk__in=list(ended.values_list("pk", flat=True)[_KEPT:])).delete()
    return sync
