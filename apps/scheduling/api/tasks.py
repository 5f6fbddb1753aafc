"""The routes of those who want work done."""

from collections.abc import Callable
from itertools import compress
from typing import Any

from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes

from apps.agents import selectors as agents
from apps.agents.models import AgentType
from apps.core import access, limits, waiting
from apps.core.access import AGENT, Caller, Role
from apps.core.api import View, route
from apps.core.errors import HubError, Invalid, NotFound
from apps.core.failures import error_response
from apps.core.serializers import (
    WaitQuery,
    history_of,
    page_of,
    paginate,
    present,
    present_history,
)
from apps.core.waiting import Answer, Hold
from apps.scheduling import replies, selectors
from apps.scheduling import serializers as shapes
from apps.scheduling.models import Status, Task
from apps.scheduling.services import pausing, submitting
from apps.scheduling.services.submitting import Request

READERS = (Role.VIEWER, AGENT)


def _submit_together(caller: Caller, given: list[dict[str, Any]]) -> list[Any]:
    requests = [Request(**task) for task in given]
    # The others go by themselves, so that no task waits for the lock of another's type.
    is_alike = [request.agent_type == requests[0].agent_type for request in requests]
    made = submitting.submit_many(actor=caller, requests=list(compress(requests, is_alike)))
    answers = iter(replies.tasks(made))
    return [next(answers) if alike else None for alike in is_alike]


class TasksView(View):
    @route("tasks.list", who=READERS, query=shapes.TaskQuery, returns=history_of(shapes.TaskBrief))
    def get(self, caller: Caller, limit: int, offset: int, **filters: Any) -> Any:
        """Tasks, newest first."""
        tasks = selectors.brief(selectors.tasks(caller, **filters))
        return present_history(shapes.TaskBrief, tasks, limit=limit, offset=offset)

    @route(
        "tasks.submit",
        who=Role.OPERATOR,
        body=shapes.TaskInput,
        returns=shapes.TaskOutput,
        status=201,
        together=_submit_together,
    )
    def post(self, caller: Caller, **task: Any) -> Any:
        """Submit a task. An identical repeat returns it."""
        return replies.task(submitting.submit(actor=caller, request=Request(**task)))


class BatchView(View):
    @route(
        "tasks.submit_many",
        who=Role.OPERATOR,
        body=shapes.BatchInput,
        returns=shapes.BatchOutput,
        status=201,
    )
    def post(self, caller: Caller, tasks: list[dict[str, Any]]) -> Any:
        """Submit several tasks: all of them, or none."""
        made = submitting.submit_many(actor=caller, requests=[Request(**task) for task in tasks])
        return present(shapes.BatchOutput, {"tasks": made})


class TaskView(View):
    @route("tasks.get", who=READERS, query=WaitQuery, returns=shapes.TaskOutput)
    def get(self, caller: Caller, task_id: str, wait: float) -> Any:
        """One task. With `wait`, the reply comes when it has ended or the time is up."""
        task = selectors.task(caller, task_id)
        hold = Hold((replies.topic(task),), wait) if wait and task.is_open else None
        return Answer(replies.task(task), hold)


class StreamView(View):
    @route(
        "tasks.stream",
        who=Role.VIEWER,
        query=shapes.StreamQuery,
        returns={(200, "text/event-stream"): OpenApiTypes.STR},
    )
    def get(self, caller: Caller, task_id: str, after: int) -> Any:
        """The task and its run's events, as server-sent events, until it ends."""
        return replies.feed(_key_holder(self), selectors.task(caller, task_id).task_id, after=after)


class CancelView(View):
    @route("tasks.cancel", who=Role.OPERATOR, body=shapes.CancelInput, returns=shapes.TaskOutput)
    def post(self, caller: Caller, **which: Any) -> Any:
        """Cancel a task that is queued or running."""
        return replies.task(submitting.cancel(actor=caller, **which))


class RetryView(View):
    @route("tasks.retry", who=Role.OPERATOR, returns=shapes.TaskOutput)
    def post(self, caller: Caller, task_id: str) -> Any:
        """Queue a failed or cancelled task again. Its finished actions replay."""
        return replies.task(submitting.retry(actor=caller, task_id=task_id))


class ResumeView(View):
    @route("tasks.resume", who=Role.OPERATOR, returns=shapes.TaskOutput)
    def post(self, caller: Caller, task_id: str) -> Any:
        """Resume a task that a restore paused, and its run. Any other task is left as it is."""
        return replies.task(pausing.resume(actor=caller, task_id=task_id))


class PoolsView(View):
    @route(
        "pools.list", who=Role.VIEWER, query=shapes.PoolQuery, returns=page_of(shapes.PoolOutput)
    )
    def get(self, caller: Caller, agent_type: str = "", **page: int) -> Any:
        """Each agent type with its agents, their load, and its unfinished tasks."""
        types = AgentType.objects.filter(pk=agent_type) if agent_type else AgentType.objects.all()
        if agent_type and not types.exists():
            raise selectors.unknown_type(agent_type)

        def show(shown: list[AgentType]) -> list[dict[str, Any]]:
            return [present(shapes.PoolOutput, pool) for pool in selectors.pools(caller, shown)]

        return paginate(types, show, **page)


class InvokeView(View):
    @route("agents.invoke", who=Role.OPERATOR, body=shapes.InvokeInput, returns=shapes.TaskOutput)
    def post(self, caller: Caller, agent_id: str, mode: str, **terms: Any) -> Any:
        """Give one agent a task, and wait for its result, return at once, or stream its run."""

        def submit() -> str:
            agent = agents.agents(caller).filter(pk=agent_id, is_active=True).first()
            if agent is None:
                raise NotFound(_("There is no such active agent."), code="AG_INV_001")
            request = Request(agent_type=agent.type, agent_id=agent.pk, **terms)
            if agent.task_types and request.task_type not in agent.task_types:
                raise Invalid(f"task_type: This agent takes only {', '.join(agent.task_types)}.")
            return submitting.submit(actor=caller, request=request).task_id

        task = selectors.task(caller, waiting.once("task", submit))
        if mode == "stream":
            return replies.feed(_key_holder(self), task.task_id)
        if mode == "async" or task.status == Status.COMPLETED:
            return replies.task(task)
        return _not_completed(task, terms.get("timeout_seconds", limits.WAIT_SECONDS))


class _Late(HubError):
    code, status = "AG_INV_003", 504


def _not_completed(task: Task, seconds: int) -> Any:
    details = {"task_id": task.task_id, "status": task.status}
    if not task.is_open:
        message = f"The task {'failed' if task.status == Status.FAILED else 'was cancelled'}."
        raise HubError(f"{message} {task.error}".strip(), code="AG_INV_002", details=details)
    seconds = min(seconds, limits.WAIT_SECONDS)
    message = f"No result came in {seconds} seconds. The task goes on: wait for it, or cancel it."
    # This is the answer only if the wait runs out.
    response: Any = error_response(_Late(message, details=details))
    response.hold = Hold((replies.topic(task),), seconds)
    return response


def _key_holder(view: View) -> Callable[[], Caller]:
    headers = view.request.headers
    key = access.key_in(headers.get("Authorization", ""), headers.get("X-WisHub-API-Key", ""))
    return lambda: access.authenticate(key)
