"""What the API says about runs and actions. Secrets are masked here; see `replies`."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from apps.audit.models import Event
from apps.core import links
from apps.core.serializers import Anything, Object, Output, Texts
from apps.policy import reasons
from apps.policy.serializers import RuleInput
from apps.policy.verdict import Outcome
from apps.runs.models import Action, ActionStatus, Run, RunStatus
from apps.safety import storage
from apps.wisunits.serializers import UnitOutput


class RunOutput(Output):
    run_id = serializers.UUIDField(source="pk")
    agent_id = serializers.CharField()
    title = serializers.CharField()
    task_type = serializers.CharField()
    owner = serializers.CharField(source="owner.username")
    conversation = serializers.CharField()
    status = serializers.ChoiceField(RunStatus.values)
    changed_by = serializers.CharField()
    reason = serializers.CharField()
    acknowledged = serializers.BooleanField(help_text="The agent has been told of the status.")
    level = serializers.CharField(help_text="In force for its owner and task type.")
    flagged = serializers.CharField(help_text="A passage with signs of prompt injection.")
    step = serializers.CharField()
    progress = serializers.FloatField(allow_null=True)
    plan = Texts()
    plan_state = serializers.CharField(help_text="`pending`, `confirmed` or empty.")
    phase = serializers.CharField()
    task_id = serializers.CharField(help_text="Empty for a run without a task.")
    attempt = serializers.IntegerField()
    output = Anything(allow_null=True)
    input_tokens = serializers.IntegerField(help_text="The sum of its `usage` events.")
    output_tokens = serializers.IntegerField()
    model_cost = serializers.FloatField()
    last_seq = serializers.IntegerField()
    created_at = serializers.DateTimeField()
    erased_at = serializers.DateTimeField(allow_null=True, help_text="Of its payloads.")
    changed_at = serializers.DateTimeField()
    url = serializers.SerializerMethodField()

    def get_url(self, run: Run) -> str:
        return links.page("run", run.pk)


class RiskOutput(Output):
    score = serializers.IntegerField()
    dimensions = serializers.DictField(child=serializers.IntegerField())
    triggers = Texts()
    commands = Texts(default=list, help_text="The class of each part of a command.")
    reasons = serializers.SerializerMethodField()

    def get_reasons(self, risk: dict[str, Any]) -> list[str]:
        return [
            f"{reason['subject']}: {reasons.sentence(reason['code'], reason['facts'])}"
            for reason in risk["reasons"]
        ]


class VerdictOutput(Output):
    outcome = serializers.ChoiceField(list(Outcome), source="verdict.outcome")
    code = serializers.CharField(source="verdict.code")
    reason = serializers.CharField(source="basis")
    facts = Object(source="verdict.facts", help_text="The `rule`, `grant_id` or `level` behind it.")
    observed = serializers.CharField(
        source="verdict.observed", allow_null=True, help_text="What observe mode did not enforce."
    )


class ActionOutput(Output):
    action_id = serializers.UUIDField(source="pk")
    run_id = serializers.UUIDField()
    agent_id = serializers.CharField()
    key = serializers.SerializerMethodField()
    tool = serializers.CharField()
    call_class = serializers.CharField()
    status = serializers.ChoiceField(ActionStatus.values)
    execute = serializers.BooleanField(default=False, help_text="Only true is a yes.")
    arguments = Object(help_text="The final ones, after any edit.")
    cwd = serializers.CharField()
    original_arguments = Object(allow_null=True)
    edited = serializers.BooleanField()
    called_by = serializers.CharField()
    undoes = serializers.UUIDField(source="undoes_id", allow_null=True)
    level = serializers.CharField()
    rationale = serializers.CharField()
    estimated_cost = serializers.FloatField(allow_null=True)
    risk = RiskOutput()
    verdict = VerdictOutput(source="*")
    approval_id = serializers.UUIDField(allow_null=True)
    approval_url = serializers.SerializerMethodField()
    decided_by = serializers.CharField()
    comment = serializers.CharField()
    output = Anything(allow_null=True)
    output_truncated = serializers.BooleanField()
    error = serializers.CharField()
    cost = serializers.FloatField(allow_null=True)
    undo = Object(allow_null=True)
    created_at = serializers.DateTimeField()
    erased_at = serializers.DateTimeField(allow_null=True, help_text="Of its payloads.")
    finished_at = serializers.DateTimeField(allow_null=True)

    def get_key(self, action: Action) -> str:
        return str(storage.hide(action.key))

    def get_approval_url(self, action: Action) -> str | None:
        return links.page("request", action.approval_id) if action.approval_id else None


class StepOutput(Output):
    action_id = serializers.UUIDField(source="pk")
    tool = serializers.CharField()
    summary = serializers.CharField()
    undo = Object(allow_null=True)


class RollbackOutput(Output):
    undoable = StepOutput(many=True, help_text="Newest first.")
    lasting = StepOutput(many=True, help_text="Writes that cannot be undone.")


class RunEventOutput(Output):
    seq = serializers.IntegerField()
    kind = serializers.CharField()
    actor = serializers.CharField()
    created_at = serializers.DateTimeField()
    text = serializers.CharField(source="data.text", default="")
    progress = serializers.FloatField(source="data.progress", default=None, allow_null=True)
    is_erased = serializers.BooleanField(source="data_sha256")
    data = serializers.SerializerMethodField()  # type: ignore[assignment]

    @extend_schema_field(Anything(allow_null=True))
    def get_data(self, event: Event) -> Any:
        # An agent's notes have undotted kinds, and carry the agent's own data.
        return event.data if "." in event.kind else event.data["data"]


class LoadOutput(Output):
    wisunit_id = serializers.CharField(source="unit_id")
    name = serializers.CharField(
        source="unit.name", allow_null=True, help_text="Null if the caller may not read the unit."
    )
    namespace = serializers.CharField(source="unit.namespace_id", allow_null=True)
    version = serializers.CharField(source="version.number")
    version_id = serializers.UUIDField()
    loaded_at = serializers.DateTimeField(source="created_at")


class MessageOutput(Output):
    message_id = serializers.IntegerField()
    kind = serializers.CharField()
    author = serializers.CharField()
    text = serializers.CharField()
    data = Object()  # type: ignore[assignment]


class NewsOutput(Output):
    """Added to every reply to an agent."""

    run_status = serializers.ChoiceField(RunStatus.values, required=False)
    messages = MessageOutput(many=True, required=False)


class RunReply(RunOutput, NewsOutput):
    pass


class ActionReply(ActionOutput, NewsOutput):
    awaits_outcome = serializers.BooleanField(
        required=False, help_text="It is `unknown`, and a person is being asked what happened."
    )


class LoadReply(UnitOutput, NewsOutput):
    pass


class NoteReply(NewsOutput):
    seq = serializers.IntegerField()


class QuestionReply(NewsOutput):
    approval_id = serializers.UUIDField()
    approval_url = serializers.CharField()
    status = serializers.CharField()
    answer = serializers.CharField(allow_null=True)
    decided_by = serializers.CharField(allow_null=True)


class PlanReply(NewsOutput):
    approval_id = serializers.UUIDField()
    approval_url = serializers.CharField()
    status = serializers.CharField()
    steps = Texts(help_text="The final ones, after any change.")
    edited = serializers.BooleanField()
    comment = serializers.CharField()
    decided_by = serializers.CharField(allow_null=True)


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


class HaltOutput(Output):
    agent_id = serializers.CharField(help_text="Empty for the whole hub.")
    thrown_by = serializers.CharField()
    reason = serializers.CharField()
    created_at = serializers.DateTimeField()


class HaltsOutput(Output):
    halts = HaltOutput(many=True)
