"""A review's requests in the inbox."""

from django.db.models import QuerySet

from apps.accounts.models import User
from apps.approvals import selectors as approval_selectors
from apps.approvals import services as approvals
from apps.approvals.handlers import Terms
from apps.approvals.models import Approval, Audience, Priority
from apps.approvals.models import Status as Answer
from apps.approvals.stages import Stage
from apps.core import db
from apps.core.access import Caller, Role
from apps.verification import terms
from apps.verification.models import Review
from apps.wisunits.models import ReviewLevel

KIND = "unit_review"

_TITLES: dict[str, str] = {
    ReviewLevel.PEERS: "A peer review",
    ReviewLevel.EXPERTS: "An expert review",
    ReviewLevel.MODELS: "A review that the models left open",
    ReviewLevel.ARBITRATION: "An arbitration",
}


def requests(review: Review) -> QuerySet[Approval]:
    seats = range(max(1, len(review.terms.get("expert_ids", ()))))
    return approval_selectors.pending(kind=KIND, subject_id__in=[f"{review.pk}/{n}" for n in seats])


def ask(review: Review, actor: Caller) -> None:
    """Open the requests that it lacks. Answers that were given stay."""
    version, unit = review.version, review.version.unit
    opinions = list(review.opinions.all())
    asked = set(requests(review).values_list("subject_id", flat=True))
    answered = {f"@{opinion.reviewer}" for opinion in opinions}
    for seat, (audience, group) in enumerate(_seats(review)):
        if (subject_id := f"{review.pk}/{seat}") in asked or group in answered:
            continue
        quorum = review.terms.get("min_reviews", 1)
        author = version.author if version.author_type == "person" else ""
        wanted = Terms(
            _TITLES[review.level],
            audience,
            # Every person sees the inbox, and a name can say too much.
            unit.pk if unit.namespace.readers else str(unit),
            stages=[Stage(group=group, quorum=quorum, exclude_owner=bool(author))],
            owner=author,
            record={
                "verification_id": str(review.pk),
                "level": review.level,
                "wisunit_id": unit.pk,
                "version_id": str(version.pk),
            },
        )
        request = approvals.open_request(
            KIND, wanted, actor=actor, subject_id=subject_id, priority=Priority.LOW
        )
        for opinion in opinions if review.level == ReviewLevel.PEERS else ():
            request.votes.create(voter=opinion.reviewer, stage=0)


def withdraw(review: Review, actor: Caller) -> None:
    for request in db.locked(requests(review)):
        approvals.close(request, Answer.CANCELLED, actor=actor)


def _seats(review: Review) -> list[tuple[str, str]]:
    """The role and the group of each request."""
    if review.level == ReviewLevel.ARBITRATION:
        return [(Audience.APPROVER, "")]
    if review.level != ReviewLevel.EXPERTS:
        return [(Audience.OPERATOR, "")]
    if not (names := review.terms["expert_ids"]):
        return [(Audience.OPERATOR, terms.experts_group(review.terms["domain"]))]
    people = User.objects.filter(username__in=names)
    operators = {each.username for each in people if each.as_caller().has(Role.OPERATOR)}
    return [(Audience.OPERATOR if n in operators else Audience.APPROVER, f"@{n}") for n in names]
