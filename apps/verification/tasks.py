"""Hands waiting reviews to Celery. A message that is lost is sent again."""

import threading
from uuid import UUID

from cachetools import TTLCache
from celery import shared_task
from django.db.models import QuerySet

from apps.core import broker, draining, threads
from apps.verification import work
from apps.verification.models import Review, Status
from apps.wisunits.models import ReviewLevel

_AT_ONCE = 2
# Apart, so that slow models do not hold up the checks.
_threads = {
    level.value: threading.Semaphore(_AT_ONCE)
    for level in (ReviewLevel.AUTOMATIC, ReviewLevel.MODELS)
}
_sent: TTLCache[UUID, bool] = TTLCache(1000, 5)


@shared_task(name="verification.review")
def review(level: str) -> None:
    def work_through() -> None:
        try:
            # An import may have left thousands, and a sweep comes only twice a second.
            while not draining.begun.is_set() and (following := _waiting(level).first()):
                work.carry_out(following)
        finally:
            _threads[level].release()

    if _threads[level].acquire(blocking=False):
        threads.start("verification", work_through)


def send_due() -> None:
    for level in _threads:
        for review_id in _waiting(level)[:_AT_ONCE]:
            if review_id not in _sent:
                _sent[review_id] = True
                broker.queue_or_call(review, level)


def _waiting(level: str) -> "QuerySet[Review, UUID]":
    waiting = Review.objects.filter(status=Status.PENDING, level=level)
    return waiting.order_by("created_at").values_list("pk", flat=True)
