"""A review from its opening to its end, and what follows. The caller holds the registry's lock."""

from typing import Any
from uuid import UUID

from django.utils import timezone

from apps.accounts.models import User
from apps.audit import services as audit
from apps.core import db
from apps.core.access import SYSTEM, Caller
from apps.core.errors import Forbidden, HubError
from apps.verification import asking, clearing, terms
from apps.verification.clearing import Position
from apps.verification.models import OPEN, Review, Status, Submission
from apps.wisunits import drafts, registry
from apps.wisunits.models import ReviewLevel, State, Version
from apps.wisunits.namespaces import Rights

_BY_WORKERS = (ReviewLevel.AUTOMATIC, ReviewLevel.MODELS)


def locked(review_id: UUID | str) -> Review:
    registry.lock()
    return Review.objects.select_related("version__unit__namespace").get(pk=review_id)


def open_review(version: Version, level: str, asked: dict[str, Any], actor: Caller) -> Review:
    status = Status.PENDING if level in _BY_WORKERS else Status.IN_PROGRESS
    review = version.reviews.create(
        level=level, terms=asked, status=status, requested_by=actor.name
    )
    record(review, "opened", actor)
    if review.is_with_people:
        asking.ask(review, actor)
    return review


def end(review: Review, status: str, actor: Caller, **fields: Any) -> None:
    db.change(review, status=status, held_until=None, verified_at=timezone.now(), **fields)
    asking.withdraw(review, actor)
    record(review, status, actor, score=review.score)


def abandon(version: Version, actor: Caller, why: str = "Its version was discarded.") -> None:
    for review in version.reviews.filter(status__in=OPEN):
        end(review, Status.CANCELLED, actor, error=why)


def advance(version: Version, actor: Caller = SYSTEM) -> None:
    """Open the reviews that are due, or take a cleared draft on towards its publication."""
    if version.state not in clearing.UNPUBLISHED:
        return
    submission = Submission.objects.filter(version=version).first()
    is_proposed = version.state == State.DRAFT and version.needs_a_person
    if submission is None and not is_proposed:
        return
    if blocking := [each for each in clearing.positions(version) if each.blocks]:
        for level in _due(blocking):
            asked = terms.usual(level, version)
            # A person must then say whose domain it is.
            if level != ReviewLevel.EXPERTS or asked["domain"]:
                open_review(version, level, asked, actor)
    elif is_proposed:
        drafts.ask(version)
    elif submission and submission.publisher:
        _publish(submission)


def record(review: Review, what: str, actor: Caller, **data: Any) -> None:
    """Everyone reads the audit log, so it gets nothing of what a unit or its reviewers say."""
    facts = {"verification_id": str(review.pk), "level": review.level}
    facts |= {"version_id": str(review.version_id)}
    subject = ("unit", review.version.unit_id)
    audit.record(f"verification.{what}", actor=actor, subject=subject, data=facts | data)


def _due(blocking: list[Position]) -> list[str]:
    """People are not asked before the checks have passed, nor an arbitrator before the others."""
    if any(each.is_refused for each in blocking):
        return []
    if blocking[0].level == ReviewLevel.AUTOMATIC:
        blocking = blocking[:1]
    blocking = [each for each in blocking if each.level != ReviewLevel.ARBITRATION] or blocking
    return [each.level for each in blocking if each.under_way is None]


def _publish(submission: Submission) -> None:
    error = ""
    try:
        with registry.writing(_publisher(submission)) as writer:
            draft = Version.objects.select_related("unit__namespace").get(pk=submission.pk)
            Rights(writer.actor).require_write(draft.unit.namespace)
            writer.publish(draft.unit, draft)
    except HubError as cause:
        error = cause.message
    db.change(submission, publisher="", error=error)


def _publisher(submission: Submission) -> Caller:
    """With the rights that they have now."""
    if submission.publisher == SYSTEM.name and submission.version.is_by(SYSTEM):
        return SYSTEM
    if person := User.objects.filter(username=submission.publisher, is_active=True).first():
        return person.as_caller()
    raise Forbidden(f"{submission.publisher} may no longer use this hub.")
