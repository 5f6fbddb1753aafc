"""A peer's change that is held as a draft, until this hub's reviews have passed it."""

from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import translation

from apps.core import db, payloads, sweeps
from apps.sync import alerts, reviews
from apps.sync.models import Conflict, Peer, Reason
from apps.verification import clearing, course
from apps.verification.models import Review, Status, Submission
from apps.wisunits import registry
from apps.wisunits.models import State, Version


def follow_reviews() -> None:
    """A draft that cannot be published is blocked. It is in review again if a no is overruled."""

    def follow(pk: UUID) -> None:
        # First without the lock, since nearly always there is nothing to do.
        if _outdated(pk) is None:
            return
        with db.atomic():
            registry.lock()
            if outdated := _outdated(pk):
                conflict, error = outdated
                is_news = conflict.reason == Reason.IN_REVIEW
                db.change(
                    conflict, reason=Reason.BLOCKED if error else Reason.IN_REVIEW, error=error
                )
                if is_news:
                    alerts.announce(conflict.peer)

    refused = Review.objects.filter(
        version=OuterRef("draft"), status__in=[Status.FAILED, Status.REJECTED]
    )
    stuck = Submission.objects.filter(version=OuterRef("draft")).exclude(error="")
    troubled = Q(Exists(refused)) | Q(Exists(stuck)) | Q(draft__state=State.DISCARDED)
    # Those that are still said to be in review come first, as a sweep takes only so many.
    due = _held().filter(troubled | Q(reason=Reason.BLOCKED)).order_by("-reason", "created_at")
    sweeps.each(due, follow)


def count_reviews(peer: Peer) -> None:
    """Its reviews count from now on, also for what waits. The caller holds the registry's lock."""
    for pk in list(_held().filter(peer=peer).values_list("pk", flat=True)):
        # One at a time, since each holds its unit's files and publishing one may change the next.
        conflict = _held().filter(pk=pk, draft__state=State.DRAFT).first()
        if conflict and conflict.draft:
            reviews.accept(conflict.draft, peer, conflict.change["unit"]["reviews"])
            course.advance(conflict.draft)


def _held() -> QuerySet[Conflict]:
    return Conflict.objects.exclude(draft=None).exclude(reason=Reason.DIVERGED)


def _outdated(pk: UUID) -> tuple[Conflict, str] | None:
    """The conflict and what stands in its way now, unless it says so already."""
    conflict = _held().defer("change").filter(pk=pk).first()
    if conflict is None or conflict.draft is None or conflict.draft.state == State.PUBLISHED:
        return None
    # The error is stored, and read in every language.
    with translation.override(None):
        error: str = payloads.storable(_obstacle(conflict.draft))
    return None if error == conflict.error else (conflict, error)


def _obstacle(draft: Version) -> str:
    if draft.state == State.DISCARDED:
        return "Its draft was discarded on this hub."
    unpublished = Submission.objects.filter(version=draft).values_list("error", flat=True)
    return " ".join(clearing.clearance(draft).refusals) or unpublished.first() or ""
