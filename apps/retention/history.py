"""Removing rows that only pile up, and old comments on units."""

import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import Count, QuerySet
from django.utils import timezone

from apps.approvals.models import Status as ApprovalStatus
from apps.core import db
from apps.domains.models import Access
from apps.evolution.models import Call
from apps.notifications.models import Delivery
from apps.retention import packs, pruning
from apps.runs.models import OPEN, Run
from apps.trust.models import Reading
from apps.wisunits.models import Rating

# As many as a standing's chart shows.
READINGS_KEPT = 120

_BATCH = 500


def tidy(*, until: float) -> None:
    if before := pruning.cutoff():
        for said in (Call.objects.all(), Rating.objects.all()):
            old = said.filter(created_at__lt=before).exclude(comment="")
            _in_batches(old, lambda rows: rows.update(comment=""), until)
    for spare in _spare():
        _in_batches(spare, lambda rows: rows.delete(), until)
    packs.prune(until=until)


def _spare() -> Iterator[QuerySet[Any]]:
    before = timezone.now() - timedelta(days=settings.WISHUB_HISTORY_DAYS)
    # While a request is open, its deliveries are what keeps anyone from being told twice.
    yield Delivery.objects.filter(created_at__lt=before, finished_at__lt=before).exclude(
        approval__status=ApprovalStatus.PENDING
    )
    # The audit log has who was given each, and why.
    yield Access.objects.filter(expires_at__lt=before)
    # Their tallies stay. A run's rating is taken out of its tally again if the run is rated anew,
    # and an open run's calls say which units it has been counted for.
    calls = Call.objects.filter(created_at__lt=before, comment="")
    open_runs = Run.objects.filter(status__in=OPEN).values("pk")
    yield calls.exclude(source=Call.Source.REVIEW).exclude(run_id__in=open_runs)
    counted = Reading.objects.order_by().values("standing").annotate(readings=Count("pk"))
    for standing in counted.filter(readings__gt=READINGS_KEPT).values_list("standing", flat=True):
        readings = Reading.objects.filter(standing=standing)
        for oldest_kept in readings.values_list("pk", flat=True)[READINGS_KEPT - 1 : READINGS_KEPT]:
            yield readings.filter(pk__lt=oldest_kept, created_at__lt=before)


def _in_batches(
    rows: QuerySet[Any], apply: Callable[[QuerySet[Any]], object], until: float
) -> None:
    while ids := list(rows.order_by().values_list("pk", flat=True)[:_BATCH]):
        with db.atomic():
            apply(rows.filter(pk__in=ids))
        if time.monotonic() > until:
            return
