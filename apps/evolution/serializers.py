from datetime import timedelta
from typing import Any

from rest_framework import serializers

from apps.core import links
from apps.core.serializers import Anything, Choice, Count, Input, Object, Output, PageQuery
from apps.evolution import triggers
from apps.evolution.models import Evolution, Stage, Status, Trigger
from apps.evolution.services.feedback import SCORES


class _AboutUnit(Input):
    wisdom_core_id = serializers.CharField(source="ref", max_length=140, help_text="A unit.")


class UnitCallInput(_AboutUnit):
    agent_id = serializers.CharField(max_length=100)
    call_success = serializers.BooleanField(source="success")
    execution_time_ms = Count(source="milliseconds")
    feedback_score = Choice(list(SCORES), source="score", required=False)
    feedback_comment = serializers.CharField(
        source="comment", required=False, allow_blank=True, max_length=10_000
    )
    inputs = Anything(required=False, help_text="With `expected`, it becomes a test case.")
    expected = Anything(required=False)
    version = serializers.CharField(max_length=40, required=False, help_text="The one it used.")
    run_id = serializers.UUIDField(required=False)

    def validate_feedback_score(self, name: str) -> int:
        return SCORES[name]

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "expected" in attrs and "inputs" not in attrs:
            raise serializers.ValidationError({"inputs": "`expected` needs them."})
        return attrs


class TriggerCheckInput(_AboutUnit):
    time_window = serializers.CharField(default="7d", help_text="Such as 30m, 12h or 7d.")

    def validate_time_window(self, text: str) -> timedelta:
        window = triggers.duration(text)
        if not window or window > timedelta(days=3650):
            raise serializers.ValidationError("Write it like 30m, 12h or 7d, up to 3650d.")
        return window


class TriggerInput(_AboutUnit):
    trigger_type = Choice(Trigger.values, source="trigger")
    reason = serializers.CharField(required=False, allow_blank=True, max_length=10_000)


class EvolutionQuery(PageQuery):
    wisunit_id = serializers.CharField(required=False, max_length=140)
    status = Choice(Status.values, required=False)
    stage = Choice(Stage.values, required=False)


class CandidateInput(Input):
    updates = Object(help_text="Replaces top-level keys. May have `skill_md` and `files`.")
    note = serializers.CharField(required=False, allow_blank=True, max_length=2000)
    run_id = serializers.UUIDField(required=False, help_text="Whose quality it counts toward.")


class EvolutionEndInput(Input):
    reason = serializers.CharField(required=False, allow_blank=True, max_length=2000)


class CaseInput(Input):
    input = Anything(allow_null=True)
    expected = Anything(allow_null=True)


class CorrectedCaseInput(Input):
    input = Anything(required=False, help_text="By default, what the hub traced.")
    expected = Anything(required=False)


class UnitCallOutput(Output):
    call_recorded = serializers.BooleanField()
    version = serializers.CharField()
    case_id = serializers.IntegerField(allow_null=True)
    evolution_triggered = serializers.BooleanField()
    evolution_id = serializers.UUIDField(allow_null=True)


class FeedbackSums(Output):
    total_calls = serializers.IntegerField(source="calls")
    success_rate = serializers.FloatField(allow_null=True)
    ratings = serializers.IntegerField()
    avg_feedback_score = serializers.FloatField(source="mean_rating", allow_null=True)
    low_feedback_count = serializers.IntegerField(source="low_ratings")


class TriggerCheckOutput(FeedbackSums):
    should_trigger = serializers.BooleanField()
    trigger_type = serializers.CharField(allow_null=True)
    reason = serializers.CharField()
    evolution_id = serializers.UUIDField(allow_null=True, help_text="The one under way.")


class VersionFeedbackOutput(FeedbackSums):
    version = serializers.CharField()
    status = serializers.CharField()


class CaseOutput(Output):
    case_id = serializers.IntegerField(source="pk")
    input = Anything(allow_null=True)
    expected = Anything(allow_null=True)
    author = serializers.CharField()
    is_held_out = serializers.BooleanField()
    created_at = serializers.DateTimeField()


class CorrectionOutput(Output):
    correction_id = serializers.IntegerField(source="pk")
    action_id = serializers.UUIDField()
    run_id = serializers.UUIDField(source="action.run_id")
    version = serializers.CharField(source="version.number")
    edited = serializers.BooleanField(source="action.edited")
    decided_by = serializers.CharField(source="action.decided_by")
    comment = serializers.CharField(source="action.comment")
    case_id = serializers.IntegerField(allow_null=True)
    created_at = serializers.DateTimeField()


class EvolutionBrief(Output):
    evolution_id = serializers.UUIDField(source="pk")
    wisdom_core_id = serializers.CharField(source="unit_id")
    trigger_type = serializers.CharField(source="trigger")
    reason = serializers.CharField()
    started_by = serializers.CharField()
    status = serializers.ChoiceField(Status.values)
    stage = serializers.ChoiceField(Stage.values)
    approval_id = serializers.UUIDField(allow_null=True)
    base_version = serializers.CharField(source="base.number")
    evolution_version = serializers.CharField(
        source="candidate.version.number", default=None, allow_null=True
    )
    error = serializers.CharField()
    created_at = serializers.DateTimeField()
    url = serializers.SerializerMethodField()

    def get_url(self, evolution: Evolution) -> str:
        return links.page("evolution", evolution.pk)


class CandidateOutput(Output):
    version_id = serializers.UUIDField()
    author = serializers.CharField()
    author_type = serializers.CharField()
    note = serializers.CharField()
    refusal = serializers.CharField()
    untested = serializers.CharField(help_text="`no_cases`, `no_model` or `network`, if so.")
    counts = serializers.DictField(child=serializers.IntegerField(), allow_null=True)
    cases = serializers.ListField(child=Object(), help_text="Each with `before` and `after`.")


class EvolutionOutput(EvolutionBrief):
    cases = serializers.ListField(child=Object(), help_text="With the current version's result.")
    held_out_cases = serializers.IntegerField()
    candidates = CandidateOutput(many=True)
    rollout = Object(allow_null=True, help_text="`percent`, and both versions' feedback.")
