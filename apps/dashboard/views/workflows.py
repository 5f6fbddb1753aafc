"""Workflows: the list, the form, and one with its graph."""

from contextlib import suppress
from typing import Any

from django.http import HttpRequest, HttpResponseBase
from django.urls import path, reverse
from django.utils.translation import gettext as _

from apps.core.access import Caller, Role
from apps.core.errors import Invalid
from apps.core.serializers import parse
from apps.dashboard import flowchart, pages
from apps.dashboard.pages import done, filled, page, paged, stay
from apps.dashboard.templatetags.hub import tone
from apps.workflows import selectors
from apps.workflows.errors import Expired
from apps.workflows.graph import Mode
from apps.workflows.models import Step, Workflow
from apps.workflows.serializers import WorkflowCancelInput, WorkflowInput, WorkflowQuery
from apps.workflows.services import blackboards, submitting


@page()
def workflows(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    chosen = parse(WorkflowQuery, filled(request.GET, "status")).get("status", "")
    rows = paged(request, selectors.listed(caller, status=chosen))
    return _render(
        request, caller, "list", rows=rows, chosen=chosen, statuses=Workflow.Status.choices
    )


@page(Role.OPERATOR, methods="GET POST")
def new(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    if request.method != "POST":
        return _render(request, caller, "new", modes=Mode.choices)
    if not (given := filled(request.POST, "source")):
        raise Invalid(_("Write the workflow, in YAML or JSON."))
    given = parse(WorkflowInput, given)
    if request.POST.get("command") == "check":
        steps = submitting.check(actor=caller, **given)
        template = "_checked" if "HX-Request" in request.headers else "new"
        context = _drawn(steps, set()) | {"source": given["source"], "modes": Mode.choices}
        return _render(request, caller, template, **context)
    submitted = submitting.submit(actor=caller, **given)
    return done(request, reverse("workflow", args=[submitted.workflow_id]))


@page()
def workflow(request: HttpRequest, caller: Caller, workflow_id: str) -> HttpResponseBase:
    found = selectors.workflow(caller, workflow_id)
    steps = list(selectors.steps(found))
    context = _drawn(steps, selectors.waiting_for_people(steps))
    context["checkpoints"] = sorted(
        (step for step in steps if step.checkpoint), key=lambda step: step.checkpoint or 0
    )
    with suppress(Expired):
        board = blackboards.read(actor=caller, workflow_id=workflow_id)
        context |= {"blackboard": board, "shared": list(board.values.items())}
    return _render(request, caller, "workflow", workflow=found, **context)


@page(Role.OPERATOR, methods="POST")
def manage(request: HttpRequest, caller: Caller, workflow_id: str) -> HttpResponseBase:
    if request.POST.get("command") == "resume":
        submitting.resume(actor=caller, workflow_id=workflow_id)
    else:
        why = parse(WorkflowCancelInput, filled(request.POST, "reason"))
        submitting.cancel(actor=caller, workflow_id=workflow_id, **why)
    return stay(request, reverse("workflow", args=[workflow_id]))


def _render(request: HttpRequest, caller: Caller, name: str, **context: Any) -> HttpResponseBase:
    return pages.render(request, caller, f"workflows/{name}.html", section="tasks", **context)


def _drawn(steps: list[Step], waiting: set[str]) -> dict[str, Any]:
    chart = flowchart.lay_out({step.step_id: step.depends_on for step in steps})
    by_id = {step.step_id: step for step in steps}
    nodes = [_node(by_id[box.name], box, box.name in waiting) for box in chart.boxes]
    size = {"width": flowchart.WIDTH, "height": flowchart.HEIGHT}
    return {"chart": chart, "nodes": nodes, "size": size}


def _node(step: Step, box: flowchart.Box, is_waiting: bool) -> dict[str, Any]:
    state, colour = step.get_status_display(), tone(step.status)
    if is_waiting:
        state, colour = _("Waiting for a person"), "warn"
    elif step.is_running and step.task and step.task.status == "queued":
        state = step.task.get_status_display()
    elif step.status == Step.Status.PENDING:
        colour = "plain"
    elif step.status == Step.Status.TIMED_OUT:
        colour = "bad"
    by = f"{step.version.unit.name} {step.version.number}" if step.version else step.agent_type
    url = ""
    if step.task:
        url = reverse("task", args=[step.task.task_id])
    elif step.execution_id:
        url = reverse("execution", args=[step.execution_id])
    labels = {
        "short_name": flowchart.fitted(step.step_id, 17),
        "short_by": flowchart.fitted(by, 18),
    }
    return {"step": step, "box": box, "state": state, "tone": colour, "by": by, "url": url} | labels


urlpatterns = [
    path("workflows", workflows, name="workflows"),
    path("workflows/new", new, name="workflow-new"),
    path("workflows/<workflow_id>", workflow, name="workflow"),
    path("workflows/<workflow_id>/manage", manage, name="workflow-manage"),
]
