"""The task board, one task, and the pools of agents."""

from typing import Any

from django.http import HttpRequest, HttpResponseBase
from django.urls import path, reverse
from django.utils.translation import gettext as _

from apps.agents import types
from apps.agents.models import AgentType
from apps.agents.serializers import AgentTypeFields, AgentTypeInput
from apps.approvals import selectors as approvals
from apps.core.access import Caller, Role
from apps.core.errors import Invalid
from apps.core.serializers import parse
from apps.dashboard import arguments, board, method
from apps.dashboard.pages import done, filled, page, paged, paged_history, render, stay
from apps.inference import chat
from apps.scheduling import queues, scoring, selectors
from apps.scheduling.models import Priority, Status
from apps.scheduling.serializers import CancelInput, TaskInput
from apps.scheduling.services import pausing, submitting


@page()
def tasks(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    filters = filled(request.GET, "agent_type", "status")
    context: dict[str, Any] = {"filters": filters, "statuses": Status.choices}
    if "status" in filters:
        rows = selectors.brief(selectors.tasks(caller, **filters))
        context["rows"] = paged_history(request, rows)
    else:
        context["columns"] = board.columns(caller, **filters)
    return render(request, caller, "tasks/board.html", types=AgentType.objects.all(), **context)


@page(Role.OPERATOR, methods="GET POST")
def new(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    if request.method == "POST":
        asked = submitting.Request(**parse(TaskInput, _described(request.POST)))
        submitted = submitting.submit(actor=caller, request=asked)
        return done(request, reverse("task", args=[submitted.task_id]))
    pools = selectors.pools(caller, list(AgentType.objects.all()))
    return render(
        request,
        caller,
        "tasks/new.html",
        pools=sorted(pools, key=lambda pool: not pool.online),
        chosen=request.GET.get("agent_type"),
        priorities=Priority.choices,
        questions=method.questions(),
        has_model=chat.is_set(),
    )


@page()
def task(request: HttpRequest, caller: Caller, task_id: str) -> HttpResponseBase:
    found = selectors.task(caller, task_id)
    context: dict[str, Any] = {"task": found, "run": found.run, "method": method.of(found)}
    if found.line:
        context["position"] = queues.position(found)
        context["pool"] = selectors.pools(caller, [found.agent_type])[0]
    if found.run_id:
        context["waiting"] = approvals.pending(run_id=found.run_id).order_by("created_at")[:5]
        context["attempts"] = board.attempts(found.run_id)
    return render(request, caller, "tasks/task.html", **context)


@page(Role.OPERATOR, methods="POST")
def manage(request: HttpRequest, caller: Caller, task_id: str) -> HttpResponseBase:
    if request.POST.get("command") == "retry":
        submitting.retry(actor=caller, task_id=task_id)
    elif request.POST.get("command") == "resume":
        pausing.resume(actor=caller, task_id=task_id)
    else:
        why = parse(CancelInput, filled(request.POST, "reason"))
        submitting.cancel(actor=caller, task_id=task_id, **why)
    return stay(request, reverse("task", args=[task_id]))


@page()
def pools(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    rows = paged(request, AgentType.objects.all())
    shown = selectors.pools(caller, list(rows))
    return render(request, caller, "tasks/pools.html", rows=rows, pools=shown)


@page(Role.OPERATOR, methods="POST")
def save_type(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    form = request.POST
    listed = [name.strip() for name in form.get("capabilities", "").split(",") if name.strip()]
    fields = {"description": form.get("description", ""), "capabilities": listed}
    if existing := form.get("existing"):
        types.change(actor=caller, type_id=existing, **parse(AgentTypeFields, fields))
    else:
        types.define(actor=caller, **parse(AgentTypeInput, fields | filled(form, "type_id")))
    return done(request, reverse("pools"), _("Saved."))


def _described(form: Any) -> dict[str, Any]:
    data = arguments.read_object(form.get("data", "").strip() or "{}") | filled(form, "prompt")
    if not data:
        raise Invalid(_("Say what the task is."))
    names = ("agent_type", "priority", "timeout_seconds", "max_retries", "task_type", "ask_model")
    return filled(form, *names) | {"task_data": data, "risk": filled(form, *scoring.DIMENSIONS)}


urlpatterns = [
    path("tasks", tasks, name="tasks"),
    path("tasks/new", new, name="task-new"),
    path("tasks/<task_id>", task, name="task"),
    path("tasks/<task_id>/manage", manage, name="task-manage"),
    path("pools", pools, name="pools"),
    path("pools/types", save_type, name="pool-save"),
]
