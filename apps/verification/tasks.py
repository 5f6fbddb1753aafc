"""Hands waiting reviews to Celery. A message that is lost is sent again."""

import logging
from uuid import UUID

from cachetools import TTLCache
from celery import shared_task
from django.db.models import QuerySet
from kombu.exceptions import OperationalError as BrokerError

from apps.core import threads
from apps.verification import work
from apps.verification.models import Review, Status
from apps.wisunits.models import ReviewLevel

logger = logging.getLogger(__name__)

# For each review level, so that slow models do not hold up the checks.
_AT_ONCE = 2
_sent: TTLCache[UUID, bool] = TTLCache(1000, 5)


@shared_task(name="verification.review")
def review(review_id: str, level: str) -> None:
    def work_through() -> None:
        work.carry_out(UUID(review_id))
        # An import may have left thousands, and a sweep comes only twice a second.
        while following := _waiting(level).first():
            work.carry_out(following)

    threads.start("verification", work_through)


def send_due() -> None:
    for level in ReviewLevel.AUTOMATIC.value, ReviewLevel.MODELS.value:
        if not (due := list(_waiting(level)[:_AT_ONCE])):
            continue
        held = Review.objects.filter(status=Status.IN_PROGRESS, held_until__isnull=False)
        for review_id in due[: max(0, _AT_ONCE - held.filter(level=level).count())]:
            if review_id not in _sent:
                _sent[review_id] = True
                try:
                    review.delay(str(review_id), level)
                except BrokerError as error:
                    logger.warning("A review goes on without the broker: %s", error)
                    review(str(review_id), level)


def _waiting(level: str) -> "QuerySet[Review, UUID]":
    waiting = Review.objects.filter(status=Status.PENDING, level=level)
    return waiting.order_by("created_at").values_list("pk", flat=True)
