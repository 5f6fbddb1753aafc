"""The shapes of replies."""

from typing import Any

from django.utils import timezone
from rest_framework import serializers

from apps.core import links
from apps.core.serializers import Anything, Object, Output, Texts, present
from apps.workflows import errors, graph, selectors
from apps.workflows.models import Step, Workflow

_CODES: dict[str, str] = {
    Workflow.Status.FAILED: errors.FAILED,
    Workflow.Status.TIMED_OUT: errors.TIMED_OUT,
}


class WorkflowPlannedStep(Output):
    step_id = serializers.CharField()
    depends_on = Texts(help_text="Including the steps that it refers to.")
    agent_type = serializers.SerializerMethodField()
    skill_id = serializers.CharField(source="version.unit_id", allow_null=True)
    skill_version = serializers.CharField(source="version.number", allow_null=True)
    timeout = serializers.IntegerField()

    def get_agent_type(self, step: Step) -> str | None:
        return step.agent_type or None


class WorkflowCheckOutput(Output):
    steps = WorkflowPlannedStep(many=True)
    waves = serializers.ListField(child=Texts(), help_text="Steps that could run side by side.")


class WorkflowStepOutput(WorkflowPlannedStep):
    status = serializers.CharField(help_text=", ".join(Step.Status.values))
    task_id = serializers.CharField(source="task.task_id", allow_null=True)
    execution_id = serializers.UUIDField(allow_null=True, help_text="Of its unit.")
    error = serializers.CharField()
    started_at = serializers.DateTimeField(allow_null=True)
    finished_at = serializers.DateTimeField(allow_null=True)


class WorkflowCheckpoint(Output):
    number = serializers.IntegerField(source="checkpoint")
    step_id = serializers.CharField()
    hash = serializers.CharField(source="checkpoint_hash")
    created_at = serializers.DateTimeField(source="finished_at")


class WorkflowBrief(Output):
    workflow_id = serializers.CharField()
    execution_id = serializers.CharField(source="workflow_id", help_text="The same id.")
    name = serializers.CharField()
    status = serializers.CharField(help_text=", ".join(Workflow.Status.values))
    execution_mode = serializers.CharField(source="mode")
    owner = serializers.CharField(source="owner.username")
    created_at = serializers.DateTimeField()
    erased_at = serializers.DateTimeField(allow_null=True, help_text="Of its payloads.")
    finished_at = serializers.DateTimeField(allow_null=True)
    execution_time = serializers.SerializerMethodField(help_text="Milliseconds since submission.")
    url = serializers.SerializerMethodField()

    def get_execution_time(self, workflow: Workflow) -> float:
        taken = (workflow.finished_at or timezone.now()) - workflow.created_at
        return round(taken.total_seconds() * 1000, 1)

    def get_url(self, workflow: Workflow) -> str:
        return links.page("workflow", workflow.workflow_id)


class WorkflowError(Output):
    code = serializers.CharField()
    message = serializers.CharField()


class _Progress(Output):
    description = serializers.CharField()
    timeout = serializers.IntegerField()
    error = WorkflowError(allow_null=True)
    results = serializers.DictField(child=Anything(), help_text="By step.")
    steps = WorkflowStepOutput(many=True)
    waiting_for_people = Texts(help_text="Steps whose clocks are stopped.")
    checkpoints = WorkflowCheckpoint(many=True)


class WorkflowOutput(_Progress, WorkflowBrief):
    pass


class BlackboardOutput(Output):
    version = serializers.IntegerField()
    values = Object()
    steps = Object(help_text="The results of completed steps.")
    update = serializers.CharField(  # type: ignore[assignment]
        allow_null=True, help_text="The whole document in Base64. Null if anything is masked."
    )
    expires_at = serializers.DateTimeField(allow_null=True)


def planned(steps: list[Step]) -> dict[str, Any]:
    waves = graph.waves({step.step_id: step.depends_on for step in steps})
    return present(WorkflowCheckOutput, {"steps": steps, "waves": waves})


def whole(workflow: Workflow) -> dict[str, Any]:
    steps = list(selectors.steps(workflow))
    done = sorted((s for s in steps if s.checkpoint), key=lambda step: step.checkpoint or 0)
    error = {"code": _CODES.get(workflow.status, workflow.status), "message": workflow.error}
    progress = {
        "description": workflow.description,
        "timeout": workflow.timeout,
        "error": error if workflow.error else None,
        "results": {step.step_id: step.result for step in done},
        "steps": steps,
        "waiting_for_people": sorted(selectors.waiting_for_people(steps)),
        "checkpoints": done,
    }
    return present(WorkflowBrief, workflow) | present(_Progress, progress)
