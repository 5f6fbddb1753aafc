"""Where a version stands with the reviews that it needs."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.utils.translation import gettext as _

from apps.verification import terms
from apps.verification.models import DECIDED, Review, Status
from apps.wisunits import hooks
from apps.wisunits.models import Namespace, ReviewLevel, State, Version
from apps.wisunits.reviewing import Clearance

UNPUBLISHED = (State.DRAFT, State.CANDIDATE)


@dataclass(frozen=True)
class Position:
    level: str
    is_required: bool
    # The latest that counts and came to a verdict.
    decided: Review | None
    under_way: Review | None
    is_overruled: bool

    @property
    def is_met(self) -> bool:
        return self.is_overruled or bool(self.decided and self.decided.status == Status.PASSED)

    @property
    def is_refused(self) -> bool:
        return self.decided is not None and not self.is_met

    @property
    def blocks(self) -> bool:
        # An arbitrator's no stands even where nothing is required.
        is_vetoed = self.level == ReviewLevel.ARBITRATION and self.is_refused
        return is_vetoed or (self.is_required and not self.is_met)

    @property
    def may_open(self) -> bool:
        """A no stands, or a version could be put forward again and again until it got through."""
        is_final = self.is_refused and self.level != ReviewLevel.AUTOMATIC
        return not (self.under_way or is_final)

    @property
    def label(self) -> str:
        return str(ReviewLevel(self.level).label)

    @property
    def state(self) -> str:
        """One word for a badge, or none if there is nothing to say."""
        if self.under_way:
            return Status.IN_PROGRESS
        if self.decided and self.decided.status == Status.PASSED:
            return "overridden" if self.decided.is_override else Status.PASSED
        if self.is_overruled:
            return "overruled"
        return self.decided.status if self.decided else "needed" if self.is_required else ""


def required(version: Version, namespace: Namespace) -> set[str]:
    is_proposed = version.state == State.DRAFT and version.needs_a_person
    needs_checks = is_proposed or version.state == State.CANDIDATE
    asked = hooks.required_reviews(namespace, version.document)
    return {*asked, *([ReviewLevel.AUTOMATIC] if needs_checks else [])}


def positions(
    version: Version, namespace: Namespace | None = None, reviews: Sequence[Review] | None = None
) -> list[Position]:
    """One for each review level, in their order. `reviews` are newest first."""
    namespace = namespace or version.unit.namespace
    if reviews is None:
        reviews = [] if version._state.adding else list(Review.objects.filter(version=version))
    needed = required(version, namespace)
    decided = [r for r in reviews if r.status in DECIDED and terms.counts(r, namespace)]
    overruled = set[str]()
    for review in sorted(decided, key=lambda each: each.verified_at or each.created_at):
        # What was overruled is what had been said by then. A later no stands.
        if review.status != Status.PASSED:
            overruled.discard(review.level)
        overruled.update(review.result.get("overruled", ()))
    return [
        Position(
            level,
            level in needed,
            next((r for r in decided if r.level == level), None),
            next((r for r in reviews if r.level == level and r.is_open), None),
            level in overruled and level != ReviewLevel.ARBITRATION,
        )
        for level in ReviewLevel.values
    ]


def clearance(version: Version, namespace: Namespace | None = None) -> Clearance:
    found = Clearance()
    for position in positions(version, namespace):
        if not position.blocks:
            continue
        if position.decided and not position.under_way:
            found.refusals.append(_refusal(position.decided))
        elif position.under_way:
            found.waiting.append(_("Its %(level)s review is under way.") % vars(position))
        else:
            found.waiting.append(_("It still needs an %(level)s review.") % vars(position))
    return found


def _refusal(review: Review) -> str:
    why = review.error or review.result.get("summary", "")
    return f"{_('It did not pass its %(level)s review.') % {'level': review.level}} {why}".strip()
