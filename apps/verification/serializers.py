from typing import Any

from rest_framework import serializers

from apps.core import limits
from apps.core.errors import NotFound
from apps.core.serializers import (
    Choice,
    Count,
    Input,
    Number,
    Object,
    Output,
    PageQuery,
    Texts,
    page_of,
)
from apps.verification import asking, errors
from apps.verification.models import Review, Status
from apps.wisunits import documents
from apps.wisunits.api.inputs import VersionQuery
from apps.wisunits.models import ReviewLevel
from apps.wisunits.serializers import ClearanceOutput


def _names(most: int, **kwargs: Any) -> serializers.ListField:
    name = serializers.CharField(max_length=200)
    return serializers.ListField(child=name, allow_empty=False, max_length=most, **kwargs)


class WhichVersionInput(VersionQuery):
    wisunit_id = serializers.CharField(max_length=140)


class WhichReviewInput(Input):
    review_id = serializers.UUIDField()


class AutomaticReviewInput(WhichVersionInput):
    checks = _names(20, required=False, help_text="Only all of the usual five clear a version.")


class PeerReviewInput(WhichVersionInput):
    min_reviews = Count(min_value=1, max_value=100, required=False)
    threshold_score = Number(min_value=0, max_value=1, required=False, help_text="Share of yeses.")


class ExpertReviewInput(WhichVersionInput):
    expert_ids = _names(20, help_text="People in the group `experts-DOMAIN`.")
    domain = Choice(documents.DOMAINS)


class ModelReviewInput(WhichVersionInput):
    models = _names(20, required=False, help_text="By default, all that are set for review.")
    confidence_threshold = Number(min_value=0, max_value=1, required=False)


class OverrideInput(WhichVersionInput):
    reason = serializers.CharField(max_length=4000)


class ArbitrationInput(OverrideInput):
    evidence = Texts(required=False, max_length=50)


class AssessmentInput(VersionQuery):
    wisdom_core_id = serializers.CharField(max_length=140)
    verification_types = serializers.ListField(
        child=Choice(["quality", "consistency", "performance", "plugin"]),
        default=["quality"],
        allow_empty=False,
        max_length=10,
    )

    def validate_verification_types(self, types: list[str]) -> list[str]:
        if "plugin" in types:
            raise NotFound("This hub has no plugin that verifies units.", code=errors.NO_PLUGIN)
        return types


class StartReviewQuery(Input):
    wait = Number(
        min_value=0,
        max_value=limits.WAIT_SECONDS,
        default=limits.WAIT_SECONDS,
        help_text="For the checks or the models. It does not wait for people.",
    )


class ReviewsQuery(PageQuery):
    level = Choice(ReviewLevel.values, required=False)
    status = Choice(Status.values, required=False)


class UnitReviewsQuery(ReviewsQuery, VersionQuery):
    pass


class OpinionOutput(Output):
    reviewer = serializers.CharField()
    approves = serializers.BooleanField()
    comment = serializers.CharField()
    created_at = serializers.DateTimeField()


class UnitReviewOutput(Output):
    verification_id = serializers.UUIDField(source="pk")
    wisunit_id = serializers.CharField(source="version.unit_id")
    version = serializers.CharField(source="version.number")
    version_id = serializers.UUIDField()
    level = serializers.ChoiceField(ReviewLevel.values)
    status = serializers.ChoiceField(Status.values)
    score = serializers.FloatField(allow_null=True)
    terms = Object(help_text="What was asked for.")
    result = Object()
    opinions = OpinionOutput(many=True)
    approval_ids = serializers.SerializerMethodField(help_text="Its open requests.")
    error = serializers.SerializerMethodField()
    requested_by = serializers.CharField()
    verified_by = serializers.SerializerMethodField()
    created_at = serializers.DateTimeField()
    verified_at = serializers.DateTimeField(allow_null=True)

    def get_approval_ids(self, review: Review) -> list[str]:
        if not review.is_with_people:
            return []
        return [str(request.pk) for request in asking.requests(review).order_by("created_at")]

    def get_error(self, review: Review) -> str | None:
        return review.error or None

    def get_verified_by(self, review: Review) -> str | None:
        return review.verified_by or None


class UnitReviewsOutput(page_of(UnitReviewOutput)):  # type: ignore[misc]
    clearance = ClearanceOutput(help_text="Of the version named, or else of the current one.")


class AssessmentOutput(Output):
    verification_id = serializers.UUIDField()
    valid = serializers.BooleanField(allow_null=True, help_text="Null if `wait` ran out first.")
    details = Object(help_text="The review's `status`, `score` and result.")
