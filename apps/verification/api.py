from typing import Any
from uuid import UUID

from django.urls import path

from apps.core import waiting
from apps.core.access import AGENT, Caller, Role
from apps.core.api import View, route
from apps.core.errors import Invalid
from apps.core.serializers import WaitQuery, page_of, present, present_page
from apps.core.waiting import Answer, Hold
from apps.verification import errors, selectors, services, terms
from apps.verification import serializers as shapes
from apps.verification.models import Review, Status
from apps.verification.serializers import UnitReviewOutput
from apps.wisunits.models import ReviewLevel
from apps.wisunits.serializers import ClearanceOutput

_READERS = (Role.VIEWER, AGENT)
_AUTHORS = (Role.OPERATOR, AGENT)
_START: dict[str, Any] = {"query": shapes.StartReviewQuery, "returns": UnitReviewOutput}


class AutomaticView(View):
    @route("verifications.l1", who=_AUTHORS, body=shapes.AutomaticReviewInput, **_START)
    def post(self, caller: Caller, **given: Any) -> Any:
        """Run the automatic checks on a version. An agent may, on its own."""
        return _start(caller, ReviewLevel.AUTOMATIC, **given)


class PeersView(View):
    @route("verifications.l2", who=Role.OPERATOR, body=shapes.PeerReviewInput, **_START)
    def post(self, caller: Caller, **given: Any) -> Any:
        """Put a version to the vote of its author's peers."""
        return _start(caller, ReviewLevel.PEERS, **given)


class ExpertsView(View):
    @route("verifications.l3", who=Role.OPERATOR, body=shapes.ExpertReviewInput, **_START)
    def post(self, caller: Caller, **given: Any) -> Any:
        """Ask named experts of the domain, who must all pass it."""
        return _start(caller, ReviewLevel.EXPERTS, **given)


class ArbitrationView(View):
    @route("verifications.l4", who=Role.OPERATOR, body=shapes.ArbitrationInput, **_START)
    def post(self, caller: Caller, **given: Any) -> Any:
        """Ask an approver for a verdict that overrules the earlier reviews."""
        return _start(caller, ReviewLevel.ARBITRATION, **given)


class ModelsView(View):
    @route("verifications.l4_5", who=Role.OPERATOR, body=shapes.ModelReviewInput, **_START)
    def post(self, caller: Caller, **given: Any) -> Any:
        """Ask the models, and a person if they disagree, are unsure or fail."""
        return _start(caller, ReviewLevel.MODELS, **given)


class OverrideView(View):
    @route(
        "verifications.override",
        who=Role.ADMIN,
        body=shapes.OverrideInput,
        returns=UnitReviewOutput,
    )
    def post(self, caller: Caller, **given: Any) -> Any:
        """Clear a version in spite of its reviews, with a reason that is kept."""
        return present(UnitReviewOutput, services.override(actor=caller, **given))


class UnitVerificationsView(View):
    @route(
        "verifications.of_version",
        who=_READERS,
        query=shapes.UnitReviewsQuery,
        returns=shapes.UnitReviewsOutput,
    )
    def get(
        self, caller: Caller, ref: str, limit: int, offset: int, version: str = "", **equal: Any
    ) -> Any:
        """The reviews of a unit or of one version, newest first, and whether it is cleared."""
        found = selectors.version(caller, ref, version)
        equal |= {"version": found} if version else {"version__unit": found.unit_id}
        rows = selectors.reviews(caller, **equal)
        clearance = present(ClearanceOutput, services.clearance(found))
        page = present_page(UnitReviewOutput, rows, limit=limit, offset=offset)
        return page | {"clearance": clearance}


class VerificationsView(View):
    @route(
        "verifications.list",
        who=_READERS,
        query=shapes.ReviewsQuery,
        returns=page_of(UnitReviewOutput),
    )
    def get(self, caller: Caller, limit: int, offset: int, **equal: Any) -> Any:
        """The reviews of all units, newest first."""
        rows = selectors.reviews(caller, **equal)
        return present_page(UnitReviewOutput, rows, limit=limit, offset=offset)


class VerificationView(View):
    @route("verifications.get", who=_READERS, query=WaitQuery, returns=UnitReviewOutput)
    def get(self, caller: Caller, verification_id: UUID, wait: float) -> Any:
        """One review. With `wait`, the reply comes when it has ended."""
        review = selectors.review(caller, verification_id)
        return Answer(present(UnitReviewOutput, review), _hold(review, wait))


class CancelView(View):
    @route("verifications.cancel", who=Role.OPERATOR, returns=UnitReviewOutput)
    def post(self, caller: Caller, verification_id: UUID) -> Any:
        """End a review without a verdict."""
        return present(UnitReviewOutput, services.cancel(actor=caller, review_id=verification_id))


class AssessView(View):
    @route(
        "verifications.assess",
        who=_AUTHORS,
        query=shapes.StartReviewQuery,
        body=shapes.AssessmentInput,
        returns=shapes.AssessmentOutput,
    )
    def post(
        self,
        caller: Caller,
        wait: float,
        wisdom_core_id: str,
        verification_types: list[str],
        version: str | None = None,
    ) -> Any:
        """Assess a wisdom core's quality, consistency or performance, as an L1 review."""
        found = selectors.version(caller, wisdom_core_id, version, errors.NO_CORE)
        checks = [name for name in terms.EXTRA_CHECKS if name in verification_types]
        checks += terms.CHECKS if "quality" in verification_types else ()
        which = {"wisunit_id": found.unit_id, "version": str(found.pk)}
        review = _started(caller, ReviewLevel.AUTOMATIC, **which, checks=checks)
        named = {"verification_id": str(review.pk)}
        if review.error:
            raise Invalid(review.error, code=errors.NOT_ASSESSED, details=named)
        data = {
            "valid": None if review.is_open else review.status == Status.PASSED,
            "details": {"status": review.status, "score": review.score} | review.result,
        }
        return Answer(named | data, _hold(review, wait), data)


def _started(caller: Caller, level: str, **given: Any) -> Review:
    review_id = waiting.once(
        "review", lambda: services.start(actor=caller, level=level, **given).pk
    )
    return selectors.review(caller, review_id)


def _start(caller: Caller, level: str, wait: float, **given: Any) -> Answer:
    review = _started(caller, level, **given)
    hold = None if review.is_with_people else _hold(review, wait)
    return Answer(present(UnitReviewOutput, review), hold)


def _hold(review: Review, wait: float) -> Hold | None:
    return Hold((f"unit/{review.version.unit_id}",), wait) if wait and review.is_open else None


urlpatterns = [
    path("verify/l1", AutomaticView.as_view()),
    path("verify/l2", PeersView.as_view()),
    path("verify/l3", ExpertsView.as_view()),
    path("verify/l4", ArbitrationView.as_view()),
    path("verify/l4.5", ModelsView.as_view()),
    path("verify/<str:ref>", UnitVerificationsView.as_view()),
    path("verifications", VerificationsView.as_view()),
    path("verifications/override", OverrideView.as_view()),
    path("verifications/<uuid:verification_id>", VerificationView.as_view()),
    path("verifications/<uuid:verification_id>/cancel", CancelView.as_view()),
    path("wisdom-cores/verify", AssessView.as_view()),
]
