"""One step: starting its task or its unit, stopping it, and taking in what came of it."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import Any
from uuid import UUID

from django.utils import timezone

from apps.core import db, payloads
from apps.core.access import SYSTEM, Caller, Role
from apps.core.errors import Conflict, Forbidden, HubError, TooLarge, TooMany, Unavailable
from apps.executions import errors as unit_errors
from apps.executions import services as executions
from apps.executions.models import Execution
from apps.safety import storage
from apps.scheduling import selectors as tasks
from apps.scheduling.models import Status as TaskStatus
from apps.scheduling.models import Task
from apps.scheduling.services import submitting
from apps.workflows import plans, references, selectors
from apps.workflows.models import Step, Workflow
from apps.workflows.services import checkpoints, states

TASK_PREFIX = "wf-"

_TASK_TERMS = ("priority", "max_retries", "risk", "task_type")
# In case it is the unit that brings the hub down.
_MOST_STARTS = 3
_UNTIL_ROOM = timedelta(seconds=5)

Status = Step.Status


class NoRoom(Exception):
    """A queue is full, and the step is to be started later."""


@dataclass(frozen=True)
class Call:
    """A step that is marked as running, and has yet to get its task or its execution."""

    step: Step
    owner: Caller
    spec: dict[str, Any]
    inputs: dict[str, Any]


def start(workflow: Workflow, step: Step) -> Call | None:
    """The caller holds the workflow's lock, and makes the call once it has committed."""
    try:
        call = Call(step, _owner(workflow), *_given(workflow, step))
        task = _revived(step.task) if step.task else None
    except Unavailable:
        raise NoRoom from None
    except HubError as error:
        _refused(workflow, step, error)
        return None
    begun = {"starts": step.starts + 1, "started_at": timezone.now(), "finished_at": None}
    links = {"task_id": task.pk if task else None, "execution_id": None}
    states.move(workflow, step, "started", Status.RUNNING, **begun, **links)
    return None if task else call


def make(call: Call) -> None:
    """Outside any transaction, since inputs are scanned. Code runs on the sandbox's threads."""
    step, refusal = call.step, None
    link: dict[str, Any] = {}
    try:
        link = {"task_id": _submit(call).pk} if step.agent_type else {"execution_id": _run(call)}
    except HubError as error:
        refusal = error
    is_full = isinstance(refusal, TooMany | Unavailable)
    with db.atomic():
        workflow = selectors.locked(step.workflow_id)
        if not _is_unchanged(step):
            # It took so long that it was given up. A running workflow finds the task by its id.
            if "task_id" in link and not workflow.is_running:
                with suppress(Conflict):
                    submitting.cancel(actor=SYSTEM, task_id=_task_id(step), reason=workflow.error)
        elif refusal is None:
            states.move(workflow, step, "called", Status.RUNNING, **link)
        elif is_full:
            _put_off(workflow, step)
            db.change(workflow, due_at=timezone.now() + _UNTIL_ROOM)
        else:
            _refused(workflow, step, refusal)
    if is_full:
        raise NoRoom


def collect(step: Step) -> None:
    """Take in the end of its task or execution. The result is scanned before the lock is taken."""
    work = step.task or step.execution
    assert work
    if work.status not in (TaskStatus.COMPLETED, Execution.Status.SUCCEEDED):
        _collect_failure(step)
        return
    result = work.whole_result() if isinstance(work, Task) else work.whole_outputs()
    own = storage.secrets_in(work.sealed_result, context=work.context)
    kept = storage.protect(
        result, context=step.context, known=selectors.secrets(step.workflow, own)
    )
    with db.atomic():
        workflow = selectors.locked(step.workflow_id)
        if _is_unchanged(step):
            try:
                checkpoints.write(workflow, step, result, kept)
            except TooLarge as error:
                _refused(workflow, step, error)


def stop(workflow: Workflow, step: Step, status: str, reason: str) -> None:
    """Cancel its task, unless that has just ended. The caller holds the workflow's lock."""
    assert step.task
    try:
        submitting.cancel(actor=SYSTEM, task_id=step.task.task_id, reason=reason)
    except Conflict:
        return
    states.end_step(workflow, step, status, reason)


def cut_off(workflow: Workflow, step: Step) -> None:
    """The hub stopped during a call. Code with no network has no effects, so it may run again."""
    if step.version is None:
        if task := tasks.stored(_task_id(step)):
            states.move(workflow, step, "called", Status.RUNNING, task_id=task.pk)
        else:
            _put_off(workflow, step)
        return
    error = "The hub stopped while the unit ran."
    if executions.egress_of(step.version) != "blocked":
        error += " It may have used the network, so it runs again only if a person resumes."
    elif step.starts < _MOST_STARTS:
        states.move(workflow, step, "cut_off", Status.PENDING)
        return
    states.end_step(workflow, step, Status.FAILED, error)


@db.atomic()
def _collect_failure(seen: Step) -> None:
    workflow = selectors.locked(seen.workflow_id)
    # Read again, since its task may have been retried.
    if (step := selectors.ended_unnoticed().filter(pk=seen.pk).first()) is None:
        return
    if task := step.task:
        if task.status == TaskStatus.CANCELLED:
            error = f"Its task was cancelled. {task.error}".strip()
            states.end_step(workflow, step, Status.CANCELLED, error)
        elif task.status == TaskStatus.FAILED:
            states.end_step(workflow, step, Status.FAILED, _masked(workflow, task.error))
    elif (execution := step.execution) and execution.error_code == unit_errors.CUT_OFF:
        cut_off(workflow, step)
    elif execution and execution.error_code:
        is_late = execution.error_code == unit_errors.TIMED_OUT
        status = Status.TIMED_OUT if is_late else Status.FAILED
        states.end_step(workflow, step, status, _masked(workflow, execution.error))


def _owner(workflow: Workflow) -> Caller:
    owner = workflow.owner.as_caller()
    if not (workflow.owner.is_active and owner.has(Role.OPERATOR)):
        raise Forbidden(f"{owner.name} submitted this workflow, and is no longer an operator.")
    return owner


def _given(workflow: Workflow, step: Step) -> tuple[dict[str, Any], dict[str, Any]]:
    """Results are read from the checkpoints, which nobody but the hub writes."""
    definition = workflow.whole_definition()
    spec, own = definition["workflow"]["steps"][step.position], plans.own_sources(definition)

    @cache
    def source(name: str) -> Any:
        return own[name] if name in own else workflow.steps.get(step_id=name).whole_result()

    filled = references.fill(plans.templates(spec), source, ())
    # A deep value in a deep place may be more than a request could hold.
    return spec | filled, payloads.loads(payloads.dumps(filled["inputs"]))


def _revived(earlier: Task) -> Task | None:
    """A step goes on with the task that it had, if it can, so that finished actions replay."""
    task = tasks.locked(earlier)
    if task.status not in (TaskStatus.FAILED, TaskStatus.CANCELLED):
        return task
    if task.run and task.run.rolled_back:
        return None
    return submitting.retry(actor=SYSTEM, task_id=task.task_id)


def _submit(call: Call) -> Task:
    step, spec = call.step, call.spec
    request = submitting.Request(
        agent_type=step.agent_type,
        task_data=call.inputs,
        task_id=_task_id(step),
        known=selectors.secrets(step.workflow),
        title=references.as_text(spec.get("title", "")) or f"{step.workflow.name}: {step.step_id}",
        **{name: spec[name] for name in _TASK_TERMS if name in spec},
    )
    return submitting.submit(actor=SYSTEM, owner=call.owner.name, request=request)


def _run(call: Call) -> UUID:
    version, timeout = call.step.version, call.step.timeout
    assert version
    return executions.start(
        actor=call.owner,
        ref=version.unit_id,
        version=str(version.pk),
        inputs=call.inputs,
        timeout=timeout,
        known=selectors.secrets(call.step.workflow),
    )


def _task_id(step: Step) -> str:
    return f"{TASK_PREFIX}{step.workflow_id.hex[:16]}-{step.step_id}-{step.starts}"


def _put_off(workflow: Workflow, step: Step) -> None:
    """Its next start has the same number, and so submits the same task."""
    states.move(workflow, step, "put_off", Status.PENDING, starts=step.starts - 1)


def _refused(workflow: Workflow, step: Step, error: HubError) -> None:
    states.end_step(workflow, step, Status.FAILED, _masked(workflow, error.message))


def _masked(workflow: Workflow, text: str) -> str:
    return str(storage.hide(text, selectors.secrets(workflow)))


def _is_unchanged(step: Step) -> bool:
    return Step.objects.filter(pk=step.pk, status=Status.RUNNING, starts=step.starts).exists()
