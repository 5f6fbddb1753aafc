from typing import Any

from rest_framework import serializers

from apps.audit.chain import TIME_FORMAT
from apps.core.serializers import Choice, Input, Object, Output, PageQuery


class EventFilter(Input):
    kind = serializers.CharField(required=False, help_text="`action.approved`, or just `action`.")
    actor = serializers.CharField(required=False)
    agent_id = serializers.CharField(required=False)
    run_id = serializers.UUIDField(required=False)
    since = serializers.DateTimeField(required=False)
    until = serializers.DateTimeField(required=False)


class EventQuery(EventFilter, PageQuery):
    pass


class ExportQuery(EventFilter):
    format = Choice(["jsonl", "csv"], default="jsonl")


class EventOutput(Output):
    position = serializers.IntegerField(allow_null=True, help_text="Null until it is sealed.")
    created_at = serializers.DateTimeField(format=TIME_FORMAT)
    kind = serializers.CharField()
    actor_type = serializers.CharField()
    actor = serializers.CharField()
    subject_type = serializers.CharField()
    subject_id = serializers.CharField()
    agent_id = serializers.CharField()
    run_id = serializers.UUIDField(allow_null=True)
    seq = serializers.IntegerField(allow_null=True)
    data = Object()  # type: ignore[assignment]
    hash = serializers.CharField()
    data_sha256 = serializers.CharField(
        required=False, help_text="Only if its payload was erased: the digest of its former data."
    )

    def to_representation(self, instance: Any) -> dict[str, Any]:
        entry = super().to_representation(instance)
        if not entry["data_sha256"]:
            del entry["data_sha256"]
        return entry


class VerificationOutput(Output):
    ok = serializers.BooleanField()
    entries = serializers.IntegerField()
    head = serializers.CharField()
    unsealed = serializers.IntegerField()
    erased = serializers.IntegerField(help_text="Entries whose payload the hub has erased.")
    broken_at = serializers.IntegerField(allow_null=True)
    problem = serializers.CharField()
