from typing import Any

from django.urls import path

from apps.core import waiting
from apps.core.access import AGENT, Caller, Role
from apps.core.api import View, route
from apps.core.serializers import WaitQuery, page_of, present, present_page
from apps.core.waiting import Answer, Hold
from apps.workflows import selectors
from apps.workflows import serializers as shapes
from apps.workflows.services import blackboards, submitting

READERS = (Role.VIEWER, AGENT)
WRITERS = (Role.OPERATOR, AGENT)


class WorkflowsView(View):
    @route(
        "workflows.list",
        who=READERS,
        query=shapes.WorkflowQuery,
        returns=page_of(shapes.WorkflowBrief),
    )
    def get(self, caller: Caller, limit: int, offset: int, **filters: str) -> Any:
        """Workflows, newest first. An agent sees those of which it holds a task."""
        rows = selectors.listed(caller, **filters)
        return present_page(shapes.WorkflowBrief, rows, limit=limit, offset=offset)

    @route(
        "workflows.submit",
        who=Role.OPERATOR,
        query=WaitQuery,
        body=shapes.WorkflowInput,
        returns=shapes.WorkflowOutput,
        status=201,
    )
    def post(self, caller: Caller, wait: float, **request: Any) -> Any:
        """Submit a workflow. An identical repeat returns it."""
        made = waiting.once("workflow", lambda: submitting.submit(actor=caller, **request))
        return _awaited(caller, made.workflow_id, wait)


class CheckView(View):
    @route(
        "workflows.check",
        who=Role.OPERATOR,
        body=shapes.WorkflowInput,
        returns=shapes.WorkflowCheckOutput,
    )
    def post(self, caller: Caller, **request: Any) -> Any:
        """Refuse what submitting would refuse, and store nothing."""
        return shapes.planned(submitting.check(actor=caller, **request))


class WorkflowView(View):
    @route("workflows.get", who=Role.VIEWER, query=WaitQuery, returns=shapes.WorkflowOutput)
    def get(self, caller: Caller, workflow_id: str, wait: float) -> Any:
        """One workflow. With `wait`, the reply comes when it has ended or the time is up."""
        return _awaited(caller, workflow_id, wait)


class CancelView(View):
    @route(
        "workflows.cancel",
        who=Role.OPERATOR,
        body=shapes.WorkflowCancelInput,
        returns=shapes.WorkflowOutput,
    )
    def post(self, caller: Caller, **which: str) -> Any:
        """Cancel a running workflow and its tasks."""
        return shapes.whole(submitting.cancel(actor=caller, **which))


class ResumeView(View):
    @route("workflows.resume", who=Role.OPERATOR, returns=shapes.WorkflowOutput)
    def post(self, caller: Caller, workflow_id: str) -> Any:
        """Go on from the checkpoints of one that failed, timed out or was cancelled."""
        return shapes.whole(submitting.resume(actor=caller, workflow_id=workflow_id))


class BlackboardView(View):
    @route("blackboards.get", who=READERS, returns=shapes.BlackboardOutput)
    def get(self, caller: Caller, workflow_id: str) -> Any:
        """A workflow's blackboard: whole for its agents, and masked for people."""
        reading = blackboards.read(actor=caller, workflow_id=workflow_id)
        return present(shapes.BlackboardOutput, reading)

    @route(
        "blackboards.write",
        who=WRITERS,
        body=shapes.BlackboardWriteInput,
        returns=shapes.BlackboardOutput,
    )
    def patch(self, caller: Caller, **change: Any) -> Any:
        """Set and remove keys."""
        return present(shapes.BlackboardOutput, blackboards.write(actor=caller, **change))


class MergeView(View):
    @route(
        "blackboards.merge",
        who=WRITERS,
        body=shapes.BlackboardMergeInput,
        returns=shapes.BlackboardOutput,
    )
    def post(self, caller: Caller, **change: Any) -> Any:
        """Merge a CRDT update."""
        return present(shapes.BlackboardOutput, blackboards.merge(actor=caller, **change))


def _awaited(caller: Caller, workflow_id: str, wait: float) -> Answer:
    workflow = selectors.workflow(caller, workflow_id)
    hold = Hold((f"workflow/{workflow_id}",), wait) if wait and workflow.is_running else None
    return Answer(shapes.whole(workflow), hold)


urlpatterns = [
    path("workflows", WorkflowsView.as_view()),
    path("workflows/check", CheckView.as_view()),
    path("workflows/<str:workflow_id>", WorkflowView.as_view()),
    path("workflows/<str:workflow_id>/cancel", CancelView.as_view()),
    path("workflows/<str:workflow_id>/resume", ResumeView.as_view()),
    path("workflows/<str:workflow_id>/blackboard", BlackboardView.as_view()),
    path("workflows/<str:workflow_id>/blackboard/merge", MergeView.as_view()),
]
