from rest_framework import serializers

from apps.agents.models import Level
from apps.core.serializers import Choice, Count, Input, Number, Output, Texts


class StandingQuery(Input):
    task_type = serializers.CharField(default="general", max_length=100)
    owner = serializers.CharField(default="", help_text="The agent's owner, if left out.")


class LevelInput(StandingQuery):
    level = Choice(Level.values)


class ReviewInput(Input):
    rating = Count(min_value=1, max_value=5, required=False)
    quality = Number(min_value=0, max_value=1, required=False)
    comment = serializers.CharField(required=False, allow_blank=True, max_length=10_000)


class ReviewOutput(Output):
    run_id = serializers.UUIDField()
    rating = serializers.IntegerField(allow_null=True)
    quality = serializers.FloatField(allow_null=True)
    comment = serializers.CharField()
    reviewed_by = serializers.CharField()


class GapOutput(Output):
    what = serializers.CharField()
    has = serializers.FloatField()
    needs = serializers.FloatField()


class ChangeOutput(Output):
    created_at = serializers.DateTimeField()
    before = serializers.CharField()
    after = serializers.CharField()
    cause = serializers.CharField()
    reason = serializers.CharField()
    run_id = serializers.UUIDField(allow_null=True)


class TrustOutput(Output):
    agent_id = serializers.CharField()
    owner = serializers.CharField()
    task_type = serializers.CharField()
    score = serializers.FloatField()
    factors = serializers.DictField(
        child=serializers.FloatField(allow_null=True), help_text="Null where one is missing."
    )
    sample_size = serializers.IntegerField()
    level = serializers.ChoiceField(Level.values, help_text="In force.")
    runs_to_relearn = serializers.IntegerField(help_text="Until `auto` is in force again.")
    earned_level = serializers.ChoiceField(["new", *Level.values])
    tools = Texts(allow_null=True, help_text="Those that an earned level covers; null for all.")
    next_level = serializers.CharField(allow_null=True)
    lacks = GapOutput(many=True, help_text="For the next level.")
    changes = ChangeOutput(many=True, help_text="The last ten, newest first.")
