import base64
import re
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _
from rest_framework import serializers

from apps.core import links
from apps.core.failures import explain
from apps.core.serializers import (
    Anything,
    Choice,
    Count,
    Input,
    Object,
    Output,
    PageQuery,
    Texts,
    present,
)
from apps.runs.api.inputs import DeclaredRisk
from apps.scheduling.models import Priority
from apps.workflows import errors, graph, references, selectors
from apps.workflows.errors import Mistake
from apps.workflows.models import Step, Workflow

MAX_STEPS = 100

_STEP_ID = re.compile(r"[\w-]+")
_SOURCE_LENGTH = 256 * 1024
# These are routes of their own, or no part of an address.
_RESERVED = ("check", "new", ".", "..")
_FOR_TASKS = ("title", "priority", "max_retries", "risk", "task_type")
_CODES: dict[str, str] = {
    Workflow.Status.FAILED: errors.FAILED,
    Workflow.Status.TIMED_OUT: errors.TIMED_OUT,
}


class WorkflowStepInput(Input):
    step_id = serializers.CharField(max_length=64)
    skill_id = serializers.CharField(max_length=200, required=False, help_text="A unit to call.")
    skill_version = serializers.CharField(max_length=100, required=False)
    agent_type = serializers.CharField(max_length=100, required=False, help_text="For a task.")
    inputs = Object(default=dict)
    depends_on = serializers.ListField(
        child=serializers.CharField(max_length=64), max_length=MAX_STEPS, default=list
    )
    timeout = Count(min_value=1, required=False, help_text="Seconds until the watchdog stops it.")
    title = serializers.CharField(max_length=200, required=False)
    priority = Choice(Priority.values, required=False)
    max_retries = Count(max_value=100, required=False)
    risk = DeclaredRisk(required=False)
    task_type = serializers.CharField(max_length=100, required=False)

    def validate_step_id(self, step_id: str) -> str:
        if not _STEP_ID.fullmatch(step_id) or step_id in (references.INPUTS, references.WORKFLOW):
            message = _("Use letters, digits, - and _, and neither `inputs` nor `workflow`.")
            raise serializers.ValidationError(message)
        return step_id

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if ("skill_id" in attrs) == ("agent_type" in attrs):
            raise serializers.ValidationError(_("A step has either a skill_id or an agent_type."))
        kind = "skill_id" if "skill_id" in attrs else "agent_type"
        for name in _FOR_TASKS if kind == "skill_id" else ["skill_version"]:
            if name in attrs:
                message = _("This does not go with %(field)s.") % {"field": kind}
                raise serializers.ValidationError({name: message})
        return attrs


class WorkflowGraphInput(Input):
    name = serializers.CharField(max_length=200)
    description = serializers.CharField(max_length=10_000, allow_blank=True, default="")
    steps = serializers.ListField(child=WorkflowStepInput(), min_length=1, max_length=MAX_STEPS)


class WorkflowFileInput(Input):
    workflow_id = serializers.CharField(
        max_length=150, required=False, help_text="Made up if absent."
    )
    workflow = WorkflowGraphInput(required=False)
    inputs = Object(required=False, help_text="What {{inputs.name}} refers to.")
    execution_mode = Choice(graph.Mode.values, required=False)
    timeout = Count(min_value=1, required=False, help_text="Seconds, for the whole workflow.")
    blackboard_ttl = Count(min_value=1, required=False, help_text="Seconds from its end.")

    def validate_workflow_id(self, name: str) -> str:
        if "/" in name or not name.isprintable() or name in _RESERVED:
            message = f"It has no / or control character, and is none of {_RESERVED}."
            raise serializers.ValidationError(message)
        return name

    def run_validation(self, *arguments: Any, **named: Any) -> Any:
        try:
            return super().run_validation(*arguments, **named)
        except serializers.ValidationError as error:
            field, cause = next(iter(explain(error).details.items()))
            raise Mistake(field.split("."), cause) from None


class WorkflowInput(WorkflowFileInput):
    source = serializers.CharField(  # type: ignore[assignment]
        max_length=_SOURCE_LENGTH,
        trim_whitespace=False,
        required=False,
        help_text="The other fields as a YAML or JSON file. Those given beside it win.",
    )


class WorkflowQuery(PageQuery):
    status = Choice(Workflow.Status.values, required=False)
    task_id = serializers.CharField(required=False, help_text="The one that has this task.")


class WorkflowCancelInput(Input):
    reason = serializers.CharField(required=False, allow_blank=True, max_length=10_000)


class _Base64(serializers.CharField):
    def run_validation(self, *arguments: Any, **named: Any) -> Any:
        try:
            return base64.b64decode(super().run_validation(*arguments, **named), validate=True)
        except ValueError:
            raise serializers.ValidationError("Must be Base64.") from None


class BlackboardWriteInput(Input):
    values = Object(default=dict, help_text="Keys to set.")
    remove = serializers.ListField(child=serializers.CharField(trim_whitespace=False), default=list)
    expected_version = Count(required=False)


class BlackboardMergeInput(Input):
    update = _Base64(help_text="A Yjs update (format 1), in Base64.")  # type: ignore[assignment]
    expected_version = Count(required=False)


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
