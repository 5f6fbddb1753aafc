from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from apps.core import limits, links, payloads
from apps.core.serializers import (
    Anything,
    Choice,
    Count,
    Input,
    Number,
    Object,
    Output,
    PageQuery,
    Texts,
    present,
)
from apps.runs.api.inputs import DeclaredRisk
from apps.runs.serializers import NewsOutput
from apps.scheduling import evidence, scoring
from apps.scheduling.models import Priority, Status, Task
from apps.scheduling.services.claims import MAX_CLAIMED
from apps.scheduling.services.submitting import MAX_BATCH


class TaskTerms(Input):
    task_id = serializers.CharField(max_length=150, required=False, help_text="Made up if absent.")
    task_data = Object()
    priority = Choice(Priority.values, required=False)
    retry_on_failure = serializers.BooleanField(required=False)
    max_retries = Count(max_value=100, required=False)
    risk = DeclaredRisk(required=False, help_text="From 0 to 2 on each dimension.")
    title = serializers.CharField(max_length=2000, required=False)
    task_type = serializers.CharField(max_length=100, required=False, help_text="For its run.")
    ask_model = serializers.BooleanField(required=False, help_text="Which may raise the score.")


class TaskInput(TaskTerms):
    agent_type = serializers.CharField(max_length=100)
    timeout_seconds = Count(min_value=1, required=False, help_text="For each attempt.")


class BatchInput(Input):
    tasks = serializers.ListField(child=TaskInput(), min_length=1, max_length=MAX_BATCH)


class InvokeInput(TaskTerms):
    mode = Choice(["sync", "async", "stream"], default="sync")
    timeout_seconds = Count(min_value=1, required=False, help_text="Also ends a `sync` wait.")


class TaskQuery(PageQuery):
    status = Choice(Status.values, required=False)
    agent_type = serializers.CharField(required=False)
    agent_id = serializers.CharField(required=False)


class PoolQuery(PageQuery):
    agent_type = serializers.CharField(required=False, max_length=100)


class StreamQuery(Input):
    after = Count(default=0)


class CancelInput(Input):
    reason = serializers.CharField(required=False, allow_blank=True, max_length=10_000)


class ClaimInput(Input):
    limit = Count(min_value=1, max_value=MAX_CLAIMED, default=1)
    key = serializers.CharField(
        max_length=200, required=False, help_text="A retry with it gets the same tasks."
    )


class LeaseInput(Input):
    lease = serializers.CharField(max_length=64)


class HeartbeatQuery(Input):
    wait = Number(
        min_value=0, max_value=limits.WAIT_SECONDS, default=0, help_text="For a cancellation."
    )


class EvidenceInput(Input):
    text = serializers.CharField(required=False, allow_blank=True, max_length=10_000)
    steps = Texts(required=False, max_length=100)
    action_id = serializers.CharField(required=False, max_length=200)
    wisunit_id = serializers.CharField(required=False, max_length=200)
    url = serializers.CharField(required=False, max_length=2000)
    passed = serializers.BooleanField(required=False, help_text="Says that it is a test.")


class CompleteInput(LeaseInput):
    result = Anything(required=False)
    evidence = serializers.ListField(child=EvidenceInput(), required=False, max_length=20)


class FailInput(LeaseInput):
    error = Anything(required=False, help_text="Text. Other JSON is stored as its text.")
    retry = serializers.BooleanField(required=False, help_text="False if no retry could help.")

    def validate_error(self, error: Any) -> str:
        return error if isinstance(error, str) else payloads.dumps(error)


class ScoreOutput(Output):
    score = serializers.IntegerField(source="total")
    dimensions = serializers.DictField(child=serializers.IntegerField())
    unassessed = Texts()
    reasons = serializers.SerializerMethodField()
    band = serializers.CharField(source="band.name")
    evidence_level = serializers.IntegerField(source="band.evidence_level", help_text="Needed.")
    expects = Texts(source="band.expects", help_text="The events that its band asks for.")
    confirms_plan = serializers.BooleanField(source="band.confirms_plan")

    def get_reasons(self, score: scoring.Score) -> list[str]:
        return [f"{reason.dimension}: {reason}" for reason in score.reasons]


class EvidenceItemOutput(Output):
    kind = serializers.CharField()
    cites = serializers.CharField()
    text = serializers.CharField()
    level = serializers.IntegerField()
    verified = serializers.SerializerMethodField()
    problem = serializers.CharField()

    def get_verified(self, item: evidence.Item) -> bool:
        return item.level >= 3


class EvidenceOutput(Output):
    level = serializers.IntegerField()
    items = EvidenceItemOutput(many=True)


class TaskBrief(Output):
    task_id = serializers.CharField()
    title = serializers.CharField()
    status = serializers.ChoiceField(Status.values)
    stage = serializers.CharField(help_text="What else it waits for, if anything.")
    agent_type = serializers.CharField(source="agent_type_id")
    agent_id = serializers.CharField(allow_null=True)
    priority = serializers.CharField()
    task_type = serializers.CharField()
    attempts = serializers.IntegerField()
    max_retries = serializers.IntegerField()
    timeout_seconds = serializers.IntegerField(allow_null=True)
    run_id = serializers.UUIDField(allow_null=True)
    risk = ScoreOutput(source="score")
    error = serializers.CharField(help_text="Of the last attempt, or why it was cancelled.")
    created_at = serializers.DateTimeField()
    erased_at = serializers.DateTimeField(allow_null=True, help_text="Of its payloads.")
    started_at = serializers.DateTimeField(allow_null=True)
    finished_at = serializers.DateTimeField(allow_null=True)
    url = serializers.SerializerMethodField()

    def get_url(self, task: Task) -> str:
        return links.page("task", task.task_id)


class TaskOutput(TaskBrief):
    position = serializers.IntegerField(default=None, allow_null=True, help_text="1 is next.")
    task_data = Object(source="data")
    result = Anything(allow_null=True)
    evidence = serializers.SerializerMethodField()

    @extend_schema_field(EvidenceOutput(allow_null=True))
    def get_evidence(self, task: Task) -> dict[str, Any] | None:
        if task.evidence is None:
            return None
        items = [evidence.Item(**item) for item in task.evidence]
        return present(EvidenceOutput, evidence.Weighed(items))


class BatchOutput(Output):
    tasks = TaskBrief(many=True)


class AssignmentOutput(NewsOutput):
    task_id = serializers.CharField()
    title = serializers.CharField()
    task_data = Object()
    run_id = serializers.UUIDField()
    run_url = serializers.CharField()
    lease = serializers.CharField()
    lease_seconds = serializers.IntegerField()
    attempt = serializers.IntegerField()
    timeout_seconds = serializers.IntegerField(allow_null=True)
    risk = ScoreOutput()
    checkpoint = Object(allow_null=True, help_text="The run's last: `seq`, `text` and `data`.")
    last_error = serializers.CharField()


class ClaimOutput(Output):
    task = AssignmentOutput(allow_null=True, help_text="The first of `tasks`.")
    tasks = AssignmentOutput(many=True)


class LeaseOutput(NewsOutput):
    task_id = serializers.CharField()
    status = serializers.ChoiceField(Status.values)
    stage = serializers.CharField()
    attempts = serializers.IntegerField()
    lease_until = serializers.DateTimeField(allow_null=True)


class MemberOutput(Output):
    agent_id = serializers.CharField(source="agent.pk")
    online = serializers.BooleanField(source="is_online")
    halted = serializers.BooleanField(source="is_halted")
    current_tasks = serializers.IntegerField(source="load")
    max_concurrent_tasks = serializers.IntegerField(source="agent.max_concurrent_tasks")
    capabilities = Texts(source="agent.capabilities")


class PoolOutput(Output):
    agent_type = serializers.CharField(source="type.pk")
    capabilities = Texts(source="type.capabilities")
    online = serializers.IntegerField()
    capacity = serializers.IntegerField(help_text="The slots of its online agents.")
    pending = serializers.IntegerField(source="counts.pending")
    queued = serializers.IntegerField(source="counts.queued")
    running = serializers.IntegerField(source="counts.running")
    oldest_queued_at = serializers.DateTimeField(allow_null=True)
    agents = MemberOutput(many=True, source="members")
