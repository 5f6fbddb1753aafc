"""What people's answers in the inbox make of a review."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.approvals import services as approvals
from apps.approvals.handlers import Handler
from apps.approvals.models import Approval
from apps.approvals.models import Status as Answer
from apps.core import payloads
from apps.core.access import SYSTEM, Caller
from apps.core.errors import Forbidden
from apps.safety import storage
from apps.verification import asking, clearing, course
from apps.verification.models import Review, Status
from apps.wisunits.models import ReviewLevel
from apps.wisunits.namespaces import Rights

_PATIENCE = timedelta(days=14)
_DECIDERS: dict[str, str] = {
    ReviewLevel.PEERS: "community",
    ReviewLevel.EXPERTS: "experts",
    ReviewLevel.ARBITRATION: "arbitrator",
}


def tally(votes: Sequence[bool], wanted: int, share: float) -> bool | None:
    """A pass needs all its answers. A refusal comes as soon as no pass is possible."""
    if round((wanted - votes.count(False)) / wanted, 6) < share:
        return False
    return True if len(votes) >= wanted else None


class ReviewApproval(Handler[Review]):
    def lock(self, approval: Approval) -> Review:
        return course.locked(approval.record["verification_id"])

    def takes(
        self, subject: Review, approval: Approval, actor: Caller, approves: bool, comment: str
    ) -> bool:
        if not Rights(actor).may_read(subject.version.unit.namespace):
            raise Forbidden(_("The unit is in a namespace that you may not read."))
        subject.opinions.create(
            reviewer=actor.name, approves=approves, comment=storage.hide(comment)
        )
        # Every person reads a request, so the comment stays with the review.
        approval.votes.create(voter=actor.name, stage=0)
        approvals.record("approval.voted", approval, actor, stage=0, approves=approves)
        votes = list(subject.opinions.values_list("approves", flat=True))
        asked = subject.terms
        wanted = asked.get("min_reviews") or len(asked.get("expert_ids", ())) or 1
        passed = tally(votes, wanted, asked.get("threshold_score", 1))
        is_yes = passed if subject.level == ReviewLevel.PEERS else approves
        if is_yes is not None:
            # The last vote may be a no that changes nothing.
            by = actor if is_yes == approves else SYSTEM
            approvals.close(approval, Answer.APPROVED if is_yes else Answer.REJECTED, actor=by)
        if passed is None:
            course.record(subject, "answered", actor)
        else:
            _conclude(subject, actor, passed, votes)
        return True

    def settle(self, subject: Review, approval: Approval, actor: Caller) -> None:
        """Only an expiry comes here."""
        if timezone.now() - subject.created_at < _PATIENCE:
            asking.ask(subject, actor)
        else:
            error = f"Too few people answered within {_PATIENCE.days} days."
            course.end(subject, Status.CANCELLED, actor, error=error)

    def describe(self, approvals: Sequence[Approval]) -> dict[UUID, dict[str, Any]]:
        return {approval.pk: approval.record for approval in approvals}


def _conclude(review: Review, actor: Caller, passed: bool, votes: list[bool]) -> None:
    against = review.opinions.filter(approves=False)[:3]
    said = " ".join(f"{each.reviewer}: {payloads.shorten(each.comment, 300)}" for each in against)
    result = review.result | {"summary": said}
    if passed and review.level == ReviewLevel.ARBITRATION:
        refused = [each.level for each in clearing.positions(review.version) if each.is_refused]
        result["overruled"] = refused
    course.end(
        review,
        Status.PASSED if passed else Status.REJECTED,
        actor,
        score=round(sum(votes) / len(votes), 4),
        result=result,
        verified_by=_DECIDERS.get(review.level, actor.name),
    )
    course.advance(review.version)
