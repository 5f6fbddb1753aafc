import re
from typing import Any

from rest_framework import serializers

from apps.core import payloads
from apps.core.errors import Invalid, NotFound
from apps.core.serializers import Choice, Input, Number, Object, Output, PageQuery
from apps.monitoring.agent_metrics import NO_PLUGIN
from apps.monitoring.models import MetricType

_NAME = r"^[A-Za-z_][A-Za-z0-9_.:-]{0,99}$"
_NAME_RULE = "up to 100 letters, digits and _ . : -, starting with a letter or _"
_MOST_LABELS = 10
_LONGEST_LABEL = 100
_LARGEST = 1e18


class _Name(serializers.RegexField):
    default_error_messages = {"invalid": f"Use {_NAME_RULE}."}

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(_NAME, **kwargs)


class _Labels(Object):
    def to_internal_value(self, data: Any) -> dict[str, str]:
        labels = super().to_internal_value(data)
        if len(labels) > _MOST_LABELS:
            raise serializers.ValidationError(f"A metric may have {_MOST_LABELS} labels.")
        if not all(re.fullmatch(_NAME, name) for name in labels):
            raise serializers.ValidationError(f"A label's name has {_NAME_RULE}.")
        texts = {name: v if isinstance(v, str) else payloads.dumps(v) for name, v in labels.items()}
        is_nested = any(isinstance(value, dict | list | None) for value in labels.values())
        if is_nested or any(len(text) > _LONGEST_LABEL for text in texts.values()):
            message = f"A label is a number, a boolean or up to {_LONGEST_LABEL} characters."
            raise serializers.ValidationError(message)
        return texts


class _LabelsInQuery(serializers.CharField):
    """JSON text in an address, or the object itself over the socket."""

    def run_validation(self, data: Any = serializers.empty) -> Any:
        if data is serializers.empty:
            return {}
        try:
            given = (
                payloads.loads(payloads.storable(data).encode()) if isinstance(data, str) else data
            )
        except Invalid:
            raise serializers.ValidationError('Give JSON like {"model": "small"}.') from None
        return _Labels().to_internal_value(given)


class MetricInput(Input):
    metric_name = _Name()
    metric_type = Choice([*MetricType.values, "plugin"])
    value = Number(min_value=-_LARGEST, max_value=_LARGEST)
    labels = _Labels(default=dict)
    plugin_id = serializers.CharField(max_length=100, required=False)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "plugin_id" in attrs or attrs["metric_type"] == "plugin":
            raise NotFound("This hub has no plugin for metrics.", code=NO_PLUGIN)
        return attrs


class MetricSeriesQuery(PageQuery):
    metric_name = _Name(required=False)
    labels = _LabelsInQuery(required=False, help_text="A JSON object of labels that must match.")


class MetricSamplesQuery(MetricSeriesQuery):
    start_time = serializers.DateTimeField(required=False)
    end_time = serializers.DateTimeField(required=False)


class MetricNameQuery(Input):
    metric_name = _Name()


class MetricSeriesOutput(Output):
    metric_name = serializers.CharField(source="name")
    metric_type = serializers.CharField(source="type")
    labels = Object()
    value = serializers.FloatField(
        help_text="A counter's total, a gauge's last value, or the mean."
    )
    count = serializers.IntegerField()
    sum = serializers.FloatField()
    min = serializers.FloatField()
    max = serializers.FloatField()
    last = serializers.FloatField()
    reported_at = serializers.DateTimeField()


class MetricSampleOutput(Output):
    metric_name = serializers.CharField(source="series.name")
    metric_type = serializers.CharField(source="series.type")
    labels = Object(source="series.labels")
    value = serializers.FloatField()
    reported_at = serializers.DateTimeField()


class MetricDeletedOutput(Output):
    deleted_series = serializers.IntegerField()


class SystemProcessOutput(Output):
    duty = serializers.CharField(help_text="server or worker")
    state = serializers.CharField(help_text="running, draining or silent")
    host = serializers.CharField()
    pid = serializers.IntegerField()
    address = serializers.CharField()
    grpc_address = serializers.CharField(help_text="grpc://, grpcs:// with TLS, or empty if off.")
    version = serializers.CharField()
    started_at = serializers.DateTimeField()
    seen_at = serializers.DateTimeField()
    sweep_lag_seconds = serializers.FloatField(source="sweep_lag", allow_null=True)
    failing_sweeps = serializers.ListField(child=serializers.CharField())


class SystemBacklogOutput(Output):
    count = serializers.IntegerField()
    oldest_seconds = serializers.FloatField()


class SystemQueueOutput(Output):
    agent_type = serializers.CharField()
    queued = serializers.IntegerField()
    pending = serializers.IntegerField()
    running = serializers.IntegerField()
    oldest_seconds = serializers.FloatField()


class SystemOutput(Output):
    version = serializers.CharField()
    database = serializers.CharField()
    deployment = serializers.CharField()
    redis = serializers.CharField(source="redis.state", help_text="up, down or not_used")
    jobs_queued = serializers.IntegerField(source="redis.jobs", allow_null=True)
    servers = serializers.IntegerField()
    workers = serializers.IntegerField()
    sweep_lag_seconds = serializers.FloatField(allow_null=True)
    processes = SystemProcessOutput(many=True)
    queues = SystemQueueOutput(many=True)
    open_approvals = SystemBacklogOutput()
    unsealed_events = SystemBacklogOutput()
    outbox = SystemBacklogOutput()


class HealthOutput(Output):
    version = serializers.CharField()
    database = serializers.CharField()
    deployment = serializers.ChoiceField(["embedded", "production"])
    sweeping = serializers.BooleanField(help_text="A worker has swept in the last 20 seconds.")
