from rest_framework import serializers

from apps.approvals.serializers import StageInput
from apps.core.serializers import Choice, Input, Output, PageQuery, Texts
from apps.policy.conditions import LONGEST
from apps.policy.models import Effect


def _optional(length: int, help_text: str = "") -> serializers.CharField:
    return serializers.CharField(
        required=False, allow_blank=True, max_length=length, help_text=help_text
    )


class RuleChange(Input):
    name = serializers.CharField(max_length=200, required=False)
    effect = Choice(Effect.values, required=False)
    tool = _optional(200, "A glob pattern.")
    agent_id = _optional(100)
    task_type = _optional(100)
    condition = _optional(LONGEST, "CEL over arguments, risk, cost, tool and call_class.")
    stages = serializers.ListField(child=StageInput(), required=False, max_length=10)
    escalation_group = _optional(100)
    enabled = serializers.BooleanField(required=False)


class RuleInput(RuleChange):
    name = serializers.CharField(max_length=200)
    effect = Choice(Effect.values)


class RuleOutput(Output):
    rule_id = serializers.UUIDField(source="pk")
    name = serializers.CharField()
    effect = serializers.ChoiceField(Effect.values)
    tool = serializers.CharField()
    agent_id = serializers.CharField()
    task_type = serializers.CharField()
    condition = serializers.CharField()
    stages = StageInput(many=True)
    escalation_group = serializers.CharField()
    enabled = serializers.BooleanField()
    changed_by = serializers.CharField()
    changed_at = serializers.DateTimeField()


class RuleFile(Output):
    yaml = serializers.CharField()


class ApplyInput(Input):
    yaml = serializers.CharField(trim_whitespace=False, allow_blank=True, max_length=1_000_000)
    dry_run = serializers.BooleanField(default=False)


class ApplyOutput(Output):
    created = Texts()
    changed = Texts()
    unchanged = Texts()
    deleted = Texts()


class GrantQuery(PageQuery):
    agent_id = serializers.CharField(required=False)
    active = serializers.BooleanField(required=False)


class GrantOutput(Output):
    grant_id = serializers.UUIDField(source="pk")
    agent_id = serializers.CharField()
    tool = serializers.CharField()
    call_class = serializers.CharField()
    max_risk = serializers.IntegerField()
    triggers = Texts()
    max_cost = serializers.FloatField()
    run_id = serializers.UUIDField(allow_null=True)
    expires_at = serializers.DateTimeField(allow_null=True)
    active = serializers.BooleanField(source="is_active")
    approval_id = serializers.UUIDField()
    granted_by = serializers.CharField()
    created_at = serializers.DateTimeField()
    revoked_by = serializers.CharField()
