from typing import Any

from rest_framework import serializers

from apps.core import payloads
from apps.core.serializers import Input, Output


class _Secrets(serializers.DictField):
    child = serializers.CharField(max_length=16_384, allow_blank=True, trim_whitespace=False)

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, dict) and (len(data) > 100 or not payloads.is_storable(data)):
            raise serializers.ValidationError("It has up to 100 entries, with no NUL characters.")
        return super().to_internal_value(data)


class McpServerInput(Input):
    command = serializers.ListField(
        child=serializers.CharField(max_length=4096, allow_blank=True, trim_whitespace=False),
        required=False,
        max_length=100,
        help_text="A stdio server's program and arguments. No shell reads them.",
    )
    url = serializers.CharField(required=False, max_length=2000, help_text="Streamable HTTP.")
    env = _Secrets(required=False, help_text="With `command`. The values are never shown.")
    headers = _Secrets(required=False, help_text="With `url`. The values are never shown.")


class McpServerOutput(Output):
    name = serializers.CharField()
    transport = serializers.CharField(help_text="`stdio` or `http`.")
    address = serializers.CharField(help_text="The masked command, or the URL's origin.")
    secret_names = serializers.ListField(child=serializers.CharField())
    status = serializers.CharField(help_text="`pending`, `ready` or `failed`.")
    error = serializers.CharField()
    tools = serializers.ListField(child=serializers.CharField(), help_text="As announced.")
    checked_at = serializers.DateTimeField(allow_null=True)


class HostedAgentOutput(Output):
    is_ready = serializers.BooleanField()
    advice = serializers.CharField(help_text="What to do, if it is not ready.")
    agent_id = serializers.CharField(allow_null=True)
    agent_type = serializers.CharField()
    model = serializers.CharField(allow_null=True)
    tool_calls = serializers.CharField()
    max_steps = serializers.IntegerField()
    max_usd = serializers.CharField()
    is_priced = serializers.BooleanField(help_text="Without prices, no task reaches `max_usd`.")
