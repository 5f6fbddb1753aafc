from rest_framework import serializers

from apps.core.serializers import Choice, Input, Output
from apps.insights.selectors import PERIODS


class InsightsQuery(Input):
    days = Choice(PERIODS, default=30, help_text="Days in UTC, today included.")
    agent_id = serializers.CharField(required=False)


class CountsOutput(Output):
    actions = serializers.IntegerField()
    prompts = serializers.IntegerField(help_text="Actions that asked a person.")
    prompts_per_100 = serializers.FloatField(allow_null=True)


class FiguresOutput(Output):
    actions = serializers.IntegerField(source="counts.actions")
    prompts = serializers.IntegerField(source="counts.prompts")
    prompts_per_100 = serializers.FloatField(source="counts.prompts_per_100", allow_null=True)
    decisions = serializers.IntegerField(
        source="waits.decisions", help_text="Prompts that people approved or rejected."
    )
    median_seconds = serializers.FloatField(source="waits.median_seconds", allow_null=True)
    p90_seconds = serializers.FloatField(source="waits.p90_seconds", allow_null=True)


class DayOutput(FiguresOutput):
    date = serializers.DateField()


class ToolCountsOutput(CountsOutput):
    agent_id = serializers.CharField()
    tool = serializers.CharField()
    approved_unedited = serializers.IntegerField()


class InsightsOutput(FiguresOutput):
    days = serializers.IntegerField()
    agent_id = serializers.CharField(allow_null=True)
    previous = CountsOutput(help_text="As many days before these.")
    daily = DayOutput(many=True)
    tools = ToolCountsOutput(many=True, help_text="The ten with the most prompts.")
