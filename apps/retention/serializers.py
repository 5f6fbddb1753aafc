from rest_framework import serializers

from apps.core.serializers import Choice, Input, Output
from apps.retention.models import Scope


class ErasureTarget(Input):
    scope = Choice(Scope.values)
    target = serializers.CharField(max_length=150, help_text="Its id, or a person's name.")


class ErasureInput(ErasureTarget):
    reason = serializers.CharField(max_length=1000, help_text="Kept for good in the audit log.")


class ErasureCounts(Output):
    workflows = serializers.IntegerField()
    tasks = serializers.IntegerField()
    runs = serializers.IntegerField()
    actions = serializers.IntegerField()
    executions = serializers.IntegerField()
    generations = serializers.IntegerField()
    comments = serializers.IntegerField(help_text="On units.")
    unfinished = serializers.IntegerField(help_text="These are left as they are.")


class ErasureOutput(Output):
    erasure_id = serializers.UUIDField(source="pk")
    scope = serializers.CharField()
    target = serializers.CharField()
    reason = serializers.CharField()
    requested_by = serializers.CharField()
    status = serializers.CharField(help_text="`running`, `completed` or `failed`.")
    error = serializers.CharField()
    counts = ErasureCounts(help_text="The preview, as it was when it was requested.")
    skipped = serializers.IntegerField(help_text="Work that was unfinished when its turn came.")
    created_at = serializers.DateTimeField()
    finished_at = serializers.DateTimeField(allow_null=True)


class RetentionOutput(Output):
    retention_days = serializers.IntegerField(help_text="0 if payloads are kept for ever.")
    history_days = serializers.IntegerField()
    pruned_up_to = serializers.DateTimeField(
        allow_null=True, help_text="Work that had finished by then has been pruned."
    )
