from typing import Any

from rest_framework import serializers

from apps.core.serializers import (
    Anything,
    Choice,
    Input,
    Number,
    Object,
    Output,
    PageQuery,
)
from apps.executions.models import Execution


def _text(most: int, **options: Any) -> serializers.CharField:
    return serializers.CharField(
        max_length=most, allow_blank=True, trim_whitespace=False, **options
    )


class _MayNotWait(Input):
    def get_fields(self) -> dict[str, Any]:
        # A reserved word, so it cannot be declared like the others.
        return super().get_fields() | {"async": serializers.BooleanField(default=False)}


class ExecuteInput(_MayNotWait):
    inputs = Object(default=dict)
    run_id = serializers.UUIDField(required=False, help_text="The agent's run, which loads it.")
    version = serializers.CharField(max_length=40, required=False)
    timeout = Number(
        min_value=0.001,
        max_value=10**6,
        required=False,
        help_text="Seconds. It can only shorten the hub's limit.",
    )
    script = serializers.CharField(max_length=1024, required=False)
    args = serializers.ListField(child=_text(4096), max_length=100, required=False)
    stdin = _text(1 << 20, required=False)


class ExecutionReplayInput(_MayNotWait):
    pass


class ExecutionsQuery(PageQuery):
    wisunit_id = serializers.CharField(max_length=140, required=False)
    status = Choice(Execution.Status.values, required=False)
    run_id = serializers.UUIDField(required=False)


class ExecutionSummaryOutput(Output):
    execution_id = serializers.UUIDField(source="pk")
    wisunit_id = serializers.CharField(source="unit_id")
    version = serializers.CharField(source="version.number")
    status = serializers.CharField(help_text="pending, running, succeeded or failed")
    script = serializers.CharField()
    sandbox = serializers.CharField()
    egress_policy = serializers.CharField(source="egress")
    error = serializers.CharField()
    error_code = serializers.CharField()
    execution_time = serializers.FloatField(
        source="milliseconds", allow_null=True, help_text="Milliseconds"
    )
    actor = serializers.CharField()
    run_id = serializers.UUIDField(allow_null=True)
    replay_of = serializers.UUIDField(source="replay_of_id", allow_null=True)
    same = serializers.BooleanField(source="is_same", allow_null=True)
    differences = serializers.ListField(child=serializers.CharField(), allow_null=True)
    created_at = serializers.DateTimeField()
    erased_at = serializers.DateTimeField(allow_null=True, help_text="Of its payloads.")
    finished_at = serializers.DateTimeField(allow_null=True)


class ExecutionOutput(ExecutionSummaryOutput):
    inputs = Anything()
    args = serializers.ListField(child=serializers.CharField())
    stdin = serializers.CharField()
    outputs = Anything()
    logs = serializers.CharField()
    requests = serializers.ListField(child=Object())
    seed = serializers.IntegerField(allow_null=True)
    clock = serializers.ListField(child=serializers.FloatField())
