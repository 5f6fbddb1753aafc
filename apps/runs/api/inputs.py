from typing import Any

from rest_framework import serializers

from apps.approvals.models import Priority
from apps.core.serializers import (
    Anything,
    Choice,
    Count,
    Dollars,
    ErrorText,
    Input,
    Number,
    Object,
    PageQuery,
    Report,
    ResolvedPaths,
    Texts,
    WaitQuery,
)
from apps.policy.serializers import RuleInput
from apps.runs.models import RunStatus
from apps.runs.services.control import COMMANDS
from apps.runs.services.lifecycle import NOTES
from apps.runs.services.plans import MAX_STEPS


def _token(**kwargs: Any) -> serializers.CharField:
    return serializers.CharField(max_length=200, trim_whitespace=False, **kwargs)


class RunInput(Input):
    title = serializers.CharField(max_length=2000, help_text="Its first 200 characters are kept.")
    task_type = serializers.CharField(max_length=100, required=False)
    owner = serializers.CharField(max_length=150, required=False)
    key = _token(required=False, help_text="A retry with the same key returns the same run.")
    conversation = _token(required=False, help_text="Returns this conversation's open run.")


class RunQuery(PageQuery):
    status = Choice(RunStatus.values, required=False)
    agent_id = serializers.CharField(required=False)
    has_messages = serializers.BooleanField(required=False, help_text="Ones not acknowledged.")


class EventQuery(PageQuery):
    after = Count(default=0)


class Usage(Input):
    input_tokens = Count(max_value=10**9, default=0)
    output_tokens = Count(max_value=10**9, default=0)
    cost = Number(min_value=0, max_value=10**6, required=False, help_text="In dollars.")
    model = serializers.CharField(max_length=200, required=False)


class NoteInput(Input):
    kind = Choice(NOTES)
    lease = _token(required=False, help_text="With it, an attempt that is over can add nothing.")
    text = Report(required=False)
    progress = Number(min_value=0, max_value=1, required=False)
    data = Anything(required=False)  # type: ignore[assignment]

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs["kind"] == "usage":
            usage = Usage(data=attrs.get("data") or {})
            if not usage.is_valid():
                raise serializers.ValidationError({"data": usage.errors})
            attrs["data"] = dict(usage.validated_data)
        return attrs


class FinishInput(Input):
    ok = serializers.BooleanField()
    output = Anything(required=False)


class ControlInput(Input):
    command = Choice(COMMANDS)
    message = serializers.CharField(required=False, allow_blank=True, max_length=10_000)
    tool = _token(required=False)
    arguments = Object(required=False)
    action_ids = serializers.ListField(
        child=serializers.UUIDField(),
        required=False,
        max_length=10_000,
        help_text="With `rollback`: the actions whose undo you saw. All, if left out.",
    )


class WatchInput(Input):
    watching = serializers.BooleanField(default=True)


class Deadline(Input):
    priority = Choice(Priority.values, required=False)
    timeout_seconds = Number(min_value=0.001, max_value=10**9, required=False)


class QuestionInput(Deadline):
    key = _token()
    question = serializers.CharField(max_length=10_000)
    options = Texts(required=False, max_length=20)


class PlanInput(Input):
    key = _token()
    steps = serializers.ListField(
        child=serializers.CharField(max_length=500), min_length=1, max_length=MAX_STEPS
    )
    estimated_cost = Number(min_value=0, max_value=10**9, required=False, help_text="In dollars.")
    estimated_seconds = Number(min_value=0, max_value=10**9, required=False)
    risks = serializers.ListField(
        child=serializers.CharField(max_length=500), required=False, max_length=MAX_STEPS
    )


class LoadInput(Input):
    unit = serializers.CharField(max_length=140, help_text="An id, a name or `namespace:name`.")
    version = serializers.CharField(
        max_length=40, required=False, help_text="By default, the one that the run loaded first."
    )


class HandOverInput(Input):
    reason = serializers.CharField(max_length=10_000)


class MessageQuery(WaitQuery):
    known_status = Choice(RunStatus.values, required=False, help_text="A change ends the wait.")


class AcknowledgeInput(Input):
    message_ids = serializers.ListField(child=serializers.IntegerField(), max_length=1000)


class DeclaredRisk(Input):
    scope = Count(max_value=2, required=False)
    dependencies = Count(max_value=2, required=False)
    reversibility = Count(max_value=2, required=False)
    security = Count(max_value=2, required=False)
    clarity = Count(max_value=2, required=False)


class UndoInput(Input):
    tool = _token()
    arguments = Object(default=dict)


class ResultInput(Input):
    claim = _token()
    ok = serializers.BooleanField()
    output = Anything(required=False)
    error = ErrorText(required=False, help_text="Text. Other JSON is stored as its text.")
    cost = Dollars(required=False)
    undo = UndoInput(required=False)
    coverage = Number(min_value=0, max_value=100, required=False, help_text="Of tests, in percent.")
    vulnerability = Report(required=False, max_length=10_000)


class CarriedResult(ResultInput):
    action_id = serializers.UUIDField()


class ActionInput(Deadline):
    key = _token(help_text="Names the call within its run.")
    claim = _token(help_text="Random, and new for each invocation.")
    tool = _token()
    arguments = Object()
    lease = _token(required=False, help_text="In a task's run: the lease from its claim.")
    estimated_cost = Dollars(required=False)
    confidence = Number(min_value=0, max_value=1, required=False)
    rationale = Report(required=False, max_length=100_000)
    risk = DeclaredRisk(source="declared_risk", required=False)
    cwd = serializers.CharField(
        max_length=4096, required=False, trim_whitespace=False, help_text="Where the tool runs."
    )
    resolved_paths = ResolvedPaths(required=False)
    results = serializers.ListField(
        child=CarriedResult(),
        required=False,
        max_length=100,
        help_text="Of the run's earlier calls. They are stored before this one is judged.",
    )


class WithdrawInput(Input):
    claim = _token(required=False)


class ResolveInput(Input):
    happened = serializers.BooleanField()


class PreviewInput(RuleInput):
    name = serializers.CharField(max_length=200, default="Preview")
    rule_id = serializers.UUIDField(required=False, help_text="The rule that it would replace.")


class Switch(Input):
    agent_id = serializers.CharField(default="", help_text="The whole hub, if left out.")


class ThrowInput(Switch):
    reason = serializers.CharField(default="", allow_blank=True, max_length=1000)
