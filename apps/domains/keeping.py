"""Which runs a pack's retention period applies to. The app `retention` does the erasing.

The gate only names packs in an action's events. This reads them from the log, off the gate's path.
"""

from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from apps.audit.models import Event
from apps.audit.selectors import sealed_up_to
from apps.core import db
from apps.domains import selectors
from apps.domains.models import Bookmark, Domain, KeptRun
from apps.domains.selectors import Installed

# A prefilter on the stored text. Arguments can say the same, so `packs_of` decides.
NAMES_PACKS = Q(subject_type="action", data__contains='"packs":[')

_BATCH = 2000


def packs_of(event: Event) -> list[str]:
    return list(event.data.get("packs", ()))


def follow(pack: Installed) -> None:
    """The pack is being turned on or changed. A new period also holds for its earlier runs."""
    db.locked(Bookmark.objects.all()).get_or_create(pk=1, defaults={"position": sealed_up_to()})
    if days := pack.retention_days:
        KeptRun.objects.filter(pack=pack.name).update(erase_at=F("seen_at") + timedelta(days=days))


def catch_up() -> None:
    while (reached := Bookmark.objects.first()) and reached.position < sealed_up_to():
        _read_on()


def is_kept(run_ids: Sequence[UUID]) -> bool:
    return bool(run_ids) and KeptRun.objects.filter(run_id__in=run_ids).exists()


def due() -> QuerySet[KeptRun]:
    return KeptRun.objects.filter(erase_at__lte=timezone.now()).order_by("erase_at")


@db.atomic()
def _read_on() -> None:
    bookmark = db.locked(Bookmark.objects.all()).get()
    end = max(bookmark.position, min(bookmark.position + _BATCH, sealed_up_to()))
    events = Event.objects.filter(NAMES_PACKS, position__gt=bookmark.position, position__lte=end)
    last = {
        (event.run_id, pack): event.created_at
        for event in events.order_by("position")
        for pack in packs_of(event)
        if event.run_id
    }
    rows = Domain.objects.filter(pk__in={pack for _run, pack in last}).defer("listed_names")
    days = {row.name: selectors.installed(row).retention_days for row in rows}
    for (run_id, pack), moment in last.items():
        if period := days.get(pack):
            times = {"seen_at": moment, "erase_at": moment + timedelta(days=period)}
            KeptRun.objects.update_or_create(run_id=run_id, pack=pack, defaults=times)
    db.change(bookmark, position=end)
