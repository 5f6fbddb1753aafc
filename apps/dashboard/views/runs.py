from uuid import UUID

from django.http import HttpRequest, HttpResponseBase
from django.urls import reverse

from apps.agents import selectors as agents
from apps.approvals import selectors as approvals
from apps.core.access import Caller, Role
from apps.core.serializers import Count, Input, parse
from apps.dashboard import arguments, cards, evolving, method, timeline
from apps.dashboard.pages import done, filled, page, paged_history, render, stay
from apps.runs import selectors
from apps.runs.api import inputs
from apps.runs.api.inputs import ThrowInput
from apps.runs.models import Message, RunStatus
from apps.runs.services import control as controls
from apps.runs.services import evidence, halts, messages, results, rollback
from apps.scheduling import selectors as tasks
from apps.trust.models import Outcome
from apps.trust.serializers import ReviewInput

_CARDS = 3


class Position(Input):
    before = Count(default=0)


@page()
def runs(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    filters = filled(request.GET, "status", "agent_id")
    rows = selectors.listed(caller, **filters)
    return render(
        request,
        caller,
        "runs/runs.html",
        rows=paged_history(request, rows),
        filters=filters,
        statuses=RunStatus.choices,
        agent_ids=agents.agents(caller).values_list("pk", flat=True),
    )


@page()
def run(request: HttpRequest, caller: Caller, run_id: UUID) -> HttpResponseBase:
    found = selectors.run(caller, run_id)
    before = parse(Position, filled(request.GET, "before"))["before"]
    entries, earlier = timeline.entries(found, before=before)
    waiting = list(approvals.pending(run_id=run_id).order_by("created_at"))
    task = tasks.of_run(found) if found.task_id else None
    return render(
        request,
        caller,
        "runs/run.html",
        run=found,
        task=task,
        method=task and method.of(task),
        entries=entries,
        earlier=earlier,
        before=before,
        cards=[cards.build(caller, approval) for approval in waiting[:_CARDS]],
        more_waiting=len(waiting[_CARDS:]),
        reasoning=selectors.events(run_id).filter(kind="reasoning").last(),
        unread=[m for m in messages.unacknowledged(found) if m.kind == Message.Kind.FEEDBACK],
        asks_about_flag=any(approval.kind == controls.INJECTION for approval in waiting),
        corrections=evolving.offers_in(caller, found),
        outcome=Outcome.objects.filter(pk=run_id).first(),
        has_undo=found.actions.filter(undo__isnull=False, undoes=None).exists(),
        tools=found.agent.tools.all() if found.status == RunStatus.TAKEN_OVER else [],
    )


@page(Role.OPERATOR, methods="POST")
def control(request: HttpRequest, caller: Caller, run_id: UUID) -> HttpResponseBase:
    command = filled(request.POST, "command", "message", "tool")
    if command.get("command") == "call":
        command["arguments"] = arguments.read_object(request.POST.get("arguments") or "{}")
    controls.command(actor=caller, run_id=run_id, **parse(inputs.ControlInput, command))
    return stay(request, reverse("run", args=[run_id]))


@page(Role.OPERATOR, methods="POST")
def watch(request: HttpRequest, caller: Caller, run_id: UUID) -> HttpResponseBase:
    state = parse(inputs.WatchInput, filled(request.POST, "watching"))
    controls.watch(actor=caller, run_id=run_id, **state)
    return stay(request, reverse("run", args=[run_id]))


@page(Role.OPERATOR, methods="GET POST")
def roll_back(request: HttpRequest, caller: Caller, run_id: UUID) -> HttpResponseBase:
    if request.method == "POST":
        seen = {"command": "rollback", "action_ids": request.POST.getlist("action_ids")}
        command = parse(inputs.ControlInput, filled(request.POST, "message") | seen)
        controls.command(actor=caller, run_id=run_id, **command)
        return done(request, reverse("run", args=[run_id]))
    found = selectors.run(caller, run_id)
    return render(request, caller, "runs/rollback.html", run=found, plan=rollback.plan(found))


@page(Role.OPERATOR, methods="POST")
def review(request: HttpRequest, caller: Caller, run_id: UUID) -> HttpResponseBase:
    given = parse(ReviewInput, filled(request.POST, "rating", "comment"))
    evidence.review(actor=caller, run_id=run_id, **given)
    return stay(request, reverse("run", args=[run_id]))


@page(Role.OPERATOR, methods="POST")
def halt(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    switch = parse(ThrowInput, filled(request.POST, "agent_id", "reason"))
    if request.POST.get("switch") == "on":
        halts.throw(actor=caller, **switch)
    else:
        halts.release(actor=caller, agent_id=switch["agent_id"])
    return stay(request, reverse("home"))


@page()
def action(request: HttpRequest, caller: Caller, action_id: UUID) -> HttpResponseBase:
    template = "runs/_action.html" if "HX-Request" in request.headers else "runs/action.html"
    return render(request, caller, template, action=selectors.action(caller, action_id))


@page(Role.OPERATOR, methods="POST")
def resolve(request: HttpRequest, caller: Caller, action_id: UUID) -> HttpResponseBase:
    finding = parse(inputs.ResolveInput, filled(request.POST, "happened"))
    results.resolve(actor=caller, action_id=action_id, **finding)
    return stay(request, reverse("action", args=[action_id]))
