"""Which of a version's reviews travel, and which of them the receiver counts."""

from collections.abc import Mapping

from django.utils import timezone

from apps.core.access import SYSTEM
from apps.sync.models import Peer
from apps.verification import clearing, course, terms
from apps.verification.models import OPEN, Status
from apps.wisunits import hooks
from apps.wisunits.models import ReviewLevel, Version


def passed(version: Version) -> dict[str, int]:
    """By level, the votes that it took. An admin's override is no review, and stays behind."""
    return {
        each.level: each.decided.terms.get("min_reviews", 1)
        for each in clearing.positions(version, reviews=list(version.reviews.all()))
        if each.decided and each.state == Status.PASSED
    }


def accept(draft: Version, peer: Peer, claimed: Mapping[str, int]) -> None:
    """The automatic checks are never taken on trust: they depend on the hub that runs them."""
    namespace = draft.unit.namespace
    reason = f"It passed this review on {peer.name}, whose reviews count here."
    for level in hooks.required_reviews(namespace, draft.document) if peer.trusts_reviews else ():
        if level == ReviewLevel.AUTOMATIC or level not in claimed:
            continue
        if level == ReviewLevel.PEERS and claimed[level] < namespace.peer_reviews:
            continue
        # This hub's own verdict stands.
        if clearing.positions(draft)[ReviewLevel.values.index(level)].decided:
            continue
        for begun in draft.reviews.filter(level=level, status__in=OPEN):
            course.end(begun, Status.CANCELLED, SYSTEM, error=reason)
        review = draft.reviews.create(
            level=level,
            status=Status.PASSED,
            terms=terms.usual(level, draft) | {"reason": reason, "peer": peer.name},
            requested_by=SYSTEM.name,
            verified_by=f"hub:{peer.name}",
            verified_at=timezone.now(),
        )
        course.record(review, "passed", SYSTEM, peer=peer.name)
