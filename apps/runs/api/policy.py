"""The routes about rules that need past actions, and the stop switch."""

from typing import Any
from uuid import UUID

from rest_framework import serializers

from apps.core.access import Caller, Role
from apps.core.api import View, route
from apps.core.serializers import Input, Output, present
from apps.policy import rules
from apps.policy.serializers import RuleInput
from apps.runs import replay, suggestions
from apps.runs.models import Halt
from apps.runs.services import halts


class PreviewInput(RuleInput):
    name = serializers.CharField(max_length=200, default="Preview")
    rule_id = serializers.UUIDField(required=False, help_text="The rule that it would replace.")


class TotalOutput(Output):
    before = serializers.CharField()
    after = serializers.CharField()
    count = serializers.IntegerField()


class SampleOutput(Output):
    action_id = serializers.UUIDField(source="action.pk")
    tool = serializers.CharField(source="action.tool")
    summary = serializers.CharField(source="action.summary")
    before = serializers.CharField()
    after = serializers.CharField()
    problem = serializers.CharField()
    overrules_a_person = serializers.BooleanField()


class PreviewOutput(Output):
    examined = serializers.IntegerField()
    matched = serializers.IntegerField()
    failed = serializers.IntegerField(help_text="The condition could not be evaluated on these.")
    overruled = serializers.IntegerField(help_text="Rejected or edited, and would now run alone.")
    totals = TotalOutput(many=True)
    samples = SampleOutput(many=True)


class SuggestionOutput(Output):
    rule = RuleInput(help_text="Send it to `POST /rules` to accept it.")
    approvals = serializers.IntegerField()


class SuggestionsOutput(Output):
    suggestions = SuggestionOutput(many=True)


class Switch(Input):
    agent_id = serializers.CharField(default="", help_text="The whole hub, if left out.")


class ThrowInput(Switch):
    reason = serializers.CharField(default="", allow_blank=True, max_length=1000)


class HaltOutput(Output):
    agent_id = serializers.CharField(help_text="Empty for the whole hub.")
    thrown_by = serializers.CharField()
    reason = serializers.CharField()
    created_at = serializers.DateTimeField()


class HaltsOutput(Output):
    halts = HaltOutput(many=True)


class PreviewView(View):
    @route("rules.preview", who=Role.ADMIN, body=PreviewInput, returns=PreviewOutput)
    def post(self, caller: Caller, rule_id: UUID | None = None, **rule: Any) -> Any:
        """Replay a rule over past actions without saving it."""
        return present(PreviewOutput, replay.preview(caller, rules.draft(**rule), replaces=rule_id))


class SuggestionsView(View):
    @route("rules.suggestions", who=Role.VIEWER, returns=SuggestionsOutput)
    def get(self, caller: Caller) -> Any:
        """Rules that would cover what people keep approving."""
        return present(SuggestionsOutput, {"suggestions": suggestions.suggest(caller)})


class HaltsView(View):
    @route("halts.list", who=Role.VIEWER, returns=HaltsOutput)
    def get(self, caller: Caller) -> Any:
        """The stop switches that are on."""
        return _thrown()

    @route("halts.throw", who=Role.OPERATOR, body=ThrowInput, returns=HaltsOutput)
    def post(self, caller: Caller, **switch: str) -> Any:
        """Stop every run of an agent or of the hub, and refuse new ones."""
        halts.throw(actor=caller, **switch)
        return _thrown()

    @route("halts.release", who=Role.OPERATOR, query=Switch, returns=HaltsOutput)
    def delete(self, caller: Caller, agent_id: str) -> Any:
        """Let new runs start again."""
        halts.release(actor=caller, agent_id=agent_id)
        return _thrown()


def _thrown() -> dict[str, Any]:
    return present(HaltsOutput, {"halts": Halt.objects.all()})
