"""The reviews that the hub does itself, and the sweep that notices a dead worker."""

import logging
import time
from uuid import UUID

from django.conf import settings
from django.db import connection
from django.utils import timezone

from apps.core import db, sweeps, threads
from apps.core.access import SYSTEM
from apps.trust import services as trust
from apps.verification import asking, automatic, course, judging, terms
from apps.verification.automatic import Verdict
from apps.verification.errors import OutOfTime
from apps.verification.models import OPEN, Review, Status
from apps.wisunits.models import ReviewLevel, State, Version

logger = logging.getLogger(__name__)

_PATIENCE_SECONDS = 2
_TRIES = 3


def carry_out(review_id: UUID) -> None:
    """Nothing happens if another worker has taken it."""
    if review := _take(review_id):
        with threads.beating(
            lambda: _renew(review),
            every=settings.WISHUB_LEASE_SECONDS / 3,
            hand_back=lambda: _hand_back(review),
        ):
            _work(review, None)


def try_now(version: Version) -> None:
    """For a caller who waits: an L1 that takes only a moment is done, and the rest is left."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    unfinished = version.reviews.filter(level=ReviewLevel.AUTOMATIC, status__in=OPEN)
    if (waiting := unfinished.first()) is None:
        return
    if review := _take(waiting.pk):
        _work(review, deadline)
        return
    # A worker was quicker, which should not change the reply.
    while not connection.in_atomic_block and unfinished.exists() and time.monotonic() < deadline:
        time.sleep(0.05)


def tidy() -> None:
    @db.atomic()
    def take_back(review_id: UUID) -> None:
        review = course.locked(review_id)
        if review.held_until is None or review.held_until > timezone.now():
            return
        if review.tries < _TRIES:
            db.change(review, status=Status.PENDING, held_until=None)
        else:
            _conclude(review, _no_verdict(review, f"Its worker stopped {_TRIES} times."))

    @db.atomic()
    def abandon(review_id: UUID) -> None:
        course.abandon(course.locked(review_id).version, SYSTEM)

    unfinished = Review.objects.filter(status__in=OPEN)
    sweeps.each(unfinished.filter(held_until__lte=timezone.now()), take_back)
    sweeps.each(unfinished.filter(version__state=State.DISCARDED), abandon)


@db.atomic()
def _take(review_id: UUID) -> Review | None:
    review = course.locked(review_id)
    if review.status != Status.PENDING:
        return None
    db.change(
        review, status=Status.IN_PROGRESS, held_until=threads.lease_end(), tries=review.tries + 1
    )
    return review


@db.atomic()
def _renew(review: Review) -> None:
    held = Review.objects.filter(pk=review.pk, tries=review.tries, held_until__isnull=False)
    held.update(held_until=threads.lease_end())


@db.atomic()
def _hand_back(review: Review) -> None:
    held = Review.objects.filter(pk=review.pk, tries=review.tries, held_until__isnull=False)
    held.update(status=Status.PENDING, held_until=None, tries=review.tries - 1)


def _work(taken: Review, deadline: float | None) -> None:
    verdict, asked = None, taken.terms
    try:
        if taken.level == ReviewLevel.AUTOMATIC:
            verdict = automatic.review(taken.version, asked["checks"], deadline)
        else:
            verdict = judging.review(taken.version, asked["models"], asked["confidence_threshold"])
    except OutOfTime:
        pass
    except Exception:
        logger.exception("Review %s failed", taken.pk)
        verdict = _no_verdict(taken, "The hub failed. Its log has the cause.")
    with db.atomic():
        review = course.locked(taken.pk)
        # It was cancelled, or given to another worker.
        if review.held_until is None or review.tries != taken.tries:
            return
        if verdict:
            _conclude(review, verdict)
        else:
            db.change(review, status=Status.PENDING, held_until=None, tries=review.tries - 1)


def _no_verdict(review: Review, why: str) -> Verdict:
    if review.level == ReviewLevel.MODELS:
        return judging.left_to_a_person(why)
    return Verdict(False, error=why)


def _conclude(review: Review, verdict: Verdict) -> None:
    db.change(review, score=verdict.score, result=verdict.result, error=verdict.error)
    if verdict.passed is None:
        db.change(review, held_until=None)
        course.record(review, "referred", SYSTEM)
        asking.ask(review, SYSTEM)
        return
    is_automatic, version = review.level == ReviewLevel.AUTOMATIC, review.version
    is_fair = is_automatic and not verdict.error and terms.counts(review, version.unit.namespace)
    # A pass counts once a person publishes it, and an evolution scores its own candidates.
    if is_fair and not verdict.passed and version.run_id and version.state == State.DRAFT:
        trust.record_check(version.run_id, version.pk, 0)
    status = Status.PASSED if verdict.passed else Status.FAILED
    course.end(review, status, SYSTEM, verified_by="system" if is_automatic else "ai_system")
    course.advance(version)
