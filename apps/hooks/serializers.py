from collections.abc import Mapping
from typing import Any

from rest_framework import serializers

from apps.core.serializers import (
    Anything,
    ErrorText,
    Input,
    Object,
    Output,
    Report,
    ResolvedPaths,
    Shape,
    parse,
)


class _Named(Input):
    """Claude Code adds fields to its events from release to release, so unknown ones pass."""

    hook_event_name = serializers.CharField()

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping):
            data = {name: value for name, value in data.items() if name in self.fields}
        return super().to_internal_value(data)


class _InSession(_Named):
    session_id = serializers.CharField(max_length=150)
    cwd = serializers.CharField(
        max_length=4096, default="", allow_blank=True, trim_whitespace=False
    )


class _AboutCall(_InSession):
    tool_use_id = serializers.CharField(max_length=150)


class _Call(_AboutCall):
    tool_name = serializers.CharField(max_length=200)
    tool_input = Object()


class _Result(_AboutCall):
    tool_response = Anything(required=False)


class _Failure(_AboutCall):
    error = ErrorText(default="")
    is_interrupt = serializers.BooleanField(default=False)


class _Prompt(_InSession):
    prompt = Report(default="")


class _TurnEnd(_InSession):
    last_assistant_message = Report(default="")
    background_tasks = Anything(required=False)


_EVENTS: dict[str, Shape] = {
    "PreToolUse": _Call,
    "PostToolUse": _Result,
    "PostToolUseFailure": _Failure,
    "UserPromptSubmit": _Prompt,
    "Stop": _TurnEnd,
    "SessionEnd": _InSession,
}


class HookInput(Input):
    event = Anything(help_text="As Claude Code gave it. Unknown fields in it are ignored.")
    resolved_paths = ResolvedPaths(required=False)
    waiting_for = serializers.UUIDField(required=False, help_text="From the previous reply.")
    withdraw = serializers.BooleanField(required=False, help_text="Take the event's call back.")

    def validate_event(self, event: Any) -> dict[str, Any]:
        name = parse(_Named, event)["hook_event_name"]
        return parse(_EVENTS.get(name, _Named), event)


class HookOutput(Output):
    answer = Object(help_text="What the hook prints for Claude Code.")
    waiting_for = serializers.UUIDField(
        allow_null=True, help_text="The pending action. Send it back to keep waiting."
    )
