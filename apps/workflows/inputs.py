"""The shapes of requests."""

import base64
import re
from typing import Any

from django.utils.translation import gettext as _
from rest_framework import serializers

from apps.core.failures import explain
from apps.core.serializers import Choice, Count, Input, Object, PageQuery
from apps.runs.api.inputs import DeclaredRisk
from apps.scheduling.models import Priority
from apps.workflows import references
from apps.workflows.errors import Mistake
from apps.workflows.graph import Mode
from apps.workflows.models import Workflow

MAX_STEPS = 100

_STEP_ID = re.compile(r"[\w-]+")
_SOURCE_LENGTH = 256 * 1024
# These are routes of their own, or no part of an address.
_RESERVED = ("check", "new", ".", "..")
_FOR_TASKS = ("title", "priority", "max_retries", "risk", "task_type")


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
    execution_mode = Choice(Mode.values, required=False)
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
