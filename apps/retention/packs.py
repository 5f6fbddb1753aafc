"""Erasing runs when the retention period of a domain pack has passed."""

import time
from datetime import timedelta

from django.utils import timezone

from apps.core import db, sweeps
from apps.core.access import SYSTEM
from apps.domains import keeping
from apps.domains.models import KeptRun
from apps.retention import erasing, pieces
from apps.runs.models import Run


def prune(*, until: float) -> None:
    def in_time(pk: int) -> None:
        if time.monotonic() < until and (kept := keeping.due().filter(pk=pk).first()):
            _erase(kept)

    keeping.catch_up()
    sweeps.each(keeping.due(), in_time)


def _erase(kept: KeptRun) -> None:
    piece, now = pieces.around(Run.objects.get(pk=kept.run_id)), timezone.now()
    # Of several periods in one piece of work, the longest holds.
    has_longer = KeptRun.objects.filter(run_id__in=piece.run_ids, erase_at__gt=now).exists()
    is_settled = has_longer or erasing.erase(piece, actor=SYSTEM, why={"pack": kept.pack})
    with db.atomic():
        row = KeptRun.objects.filter(pk=kept.pk, erase_at=kept.erase_at)
        if is_settled:
            row.delete()
        else:
            row.update(erase_at=now + timedelta(days=1))
