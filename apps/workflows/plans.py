"""From a submission to the steps that will run, or to the cause of its refusal."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from django.conf import settings
from django.db import transaction
from django.utils.translation import gettext as _

from apps.agents.models import AgentType
from apps.core import db, payloads
from apps.core.access import Caller
from apps.core.errors import HubError
from apps.core.serializers import parse
from apps.executions import declared, running
from apps.executions import selectors as executions
from apps.scheduling import hooks
from apps.scheduling import selectors as tasks
from apps.workflows import errors, graph, references, sources
from apps.workflows.errors import Mistake, Place
from apps.workflows.models import Step
from apps.workflows.serializers import WorkflowFileInput

_DEFAULTS = {"execution_mode": "sequential", "timeout": 300, "blackboard_ttl": 24 * 3600}


@dataclass(frozen=True)
class Submission:
    definition: dict[str, Any]
    source: sources.Source


def read(*, source: str | None = None, **given: Any) -> Submission:
    """`given` has been through `WorkflowInput`. Its inputs add to those of the file."""
    file = sources.Source({}, {}) if source is None else sources.load(source)
    with _located(file):
        written = parse(WorkflowFileInput, file.fields)
    made_up = {"workflow_id": f"workflow-{uuid4().hex[:16]}"}
    definition = made_up | _DEFAULTS | written | given
    definition["inputs"] = written.get("inputs", {}) | given.get("inputs", {})
    if "workflow" not in definition:
        raise Mistake(["workflow"], _("This field is required."))
    if len(payloads.dumps(definition)) > references.MAX_INPUT_BYTES:
        raise Mistake((), _("A workflow and its inputs may be 1 MiB at most."))
    return Submission(definition, sources.Source({}, {}) if "workflow" in given else file)


def steps_of(submission: Submission, submitter: Caller) -> list[Step]:
    """Unsaved, with their units' versions pinned."""
    definition = submission.definition
    written = definition["workflow"]["steps"]
    steps: dict[str, Step] = {}
    with _located(submission.source):
        for position, spec in enumerate(written):
            if (step_id := spec["step_id"]) in steps:
                message = _("%(name)s is given twice.") % {"name": step_id}
                raise Mistake(_place(position, "step_id"), message)
            timeout = spec.get("timeout", settings.WISHUB_WATCHDOG_SECONDS)
            steps[step_id] = Step(step_id=step_id, position=position, timeout=timeout)
        for step, spec in zip(steps.values(), written, strict=True):
            step.depends_on = _needs(step, spec, steps)
        if cycle := graph.cycle_in({name: step.depends_on for name, step in steps.items()}):
            message = _("These steps wait for each other: %(cycle)s.")
            place = _place(steps[cycle[0]].position)
            cause = message % {"cycle": " → ".join(cycle)}
            raise Mistake(place, cause, code=errors.CYCLE, cycle=cycle)
        for step, spec in zip(steps.values(), written, strict=True):
            _assign(step, spec, submitter)
        for step, spec in zip(steps.values(), written, strict=True):
            _check_inputs(step, spec, definition, steps)
    return list(steps.values())


def own_sources(definition: dict[str, Any]) -> dict[str, Any]:
    about = {"id": definition["workflow_id"], "name": definition["workflow"]["name"]}
    return {references.INPUTS: definition["inputs"], references.WORKFLOW: about}


def templates(spec: dict[str, Any]) -> dict[str, Any]:
    """The fields of a step that may hold references."""
    return {name: spec[name] for name in ("inputs", "title") if name in spec}


def _needs(step: Step, spec: dict[str, Any], steps: dict[str, Step]) -> list[str]:
    def no_step(name: str) -> str:
        facts = {"name": payloads.shorten(name, 64), "known": payloads.gist(list(steps))}
        return _("There is no step %(name)s. The steps are: %(known)s.") % facts

    needs = list(spec["depends_on"])
    for index, name in enumerate(needs):
        if name not in steps:
            raise Mistake(_place(step.position, "depends_on", index), no_step(name))
    for reference in references.find(templates(spec), _place(step.position)):
        if reference.source in steps:
            needs.append(reference.source)
        elif reference.source not in (references.INPUTS, references.WORKFLOW):
            raise reference.mistake(no_step(reference.source))
    return list(dict.fromkeys(needs))


def _assign(step: Step, spec: dict[str, Any], submitter: Caller) -> None:
    if "agent_type" in spec:
        step.agent_type = spec["agent_type"]
        with _blaming(_place(step.position, "agent_type")), db.atomic():
            for hook in hooks.checking_type:
                hook(step.agent_type)
            if not AgentType.objects.filter(pk=step.agent_type).exists():
                raise tasks.unknown_type(step.agent_type)
            # A hook may have made the type. It will again, when the task is submitted.
            transaction.set_rollback(True)
        return
    with _blaming(_place(step.position, "skill_id")):
        step.version = executions.version(submitter, spec["skill_id"], spec.get("skill_version"))
    if not declared.can_run(step.version):
        raise Mistake(_place(step.position, "skill_id"), _("This unit has no Python code to run."))


def _check_inputs(
    step: Step, spec: dict[str, Any], definition: dict[str, Any], steps: dict[str, Step]
) -> None:
    place, own = _place(step.position, "inputs"), own_sources(definition)
    found = list(references.find(templates(spec), _place(step.position)))
    for reference in found:
        if reference.source in own:
            reference.follow(own[reference.source])
        elif version := steps[reference.source].version:
            _check_against(declared.schema_of(version, "output_schema"), reference)
    if all(reference.source in own for reference in found):
        inputs = references.fill(spec["inputs"], own.__getitem__, place)
        if step.version:
            with _blaming(place):
                running.job_for(step.version, inputs)


def _check_against(schema: Any, reference: references.Reference) -> None:
    """Only a schema that allows no other fields can rule one out."""
    for part in reference.path:
        if not isinstance(schema, dict) or not isinstance(fields := schema.get("properties"), dict):
            return
        is_closed = schema.get("additionalProperties") is False
        if part not in fields and is_closed and "patternProperties" not in schema:
            message = _("The unit's output has no field %(part)s. Its fields are: %(fields)s.")
            facts = {"part": payloads.shorten(part, 80), "fields": payloads.gist(list(fields))}
            raise reference.mistake(message % facts)
        schema = fields.get(part)


def _place(position: int, *rest: str | int) -> Place:
    return ("workflow", "steps", position, *rest)


@contextmanager
def _blaming(place: Place) -> Iterator[None]:
    try:
        yield
    except HubError as error:
        raise Mistake(place, error.message, cause_code=error.code) from None


@contextmanager
def _located(source: sources.Source) -> Iterator[None]:
    try:
        yield
    except Mistake as mistake:
        raise source.locate(mistake) from None
