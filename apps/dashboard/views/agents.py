from typing import Any
from uuid import UUID

from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponseBase
from django.urls import reverse
from django.utils.translation import gettext as _

from apps.agents import selectors, services, tools
from apps.agents.models import Level
from apps.agents.serializers import AgentChange, AuthoriseInput
from apps.budgets import selectors as budgets
from apps.core import scopes
from apps.core.access import Caller, Role
from apps.core.serializers import parse
from apps.dashboard import standings
from apps.dashboard.pages import done, filled, lines, page, paged, render, stay
from apps.dashboard.views.budgets import describe as describe_budget
from apps.dashboard.views.people import key_options, rotation_options
from apps.monitoring import agent_metrics
from apps.runs import selectors as runs
from apps.trust import services as trust
from apps.trust.serializers import LevelInput


@page()
def agents(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    rows = selectors.agents(caller).annotate(
        tool_count=Count("tools"), unverified=Count("tools", filter=Q(tools__verified_at=None))
    )
    return render(
        request,
        caller,
        "agents/agents.html",
        rows=paged(request, rows.order_by("pk").prefetch_related("standings")),
    )


@page()
def agent(request: HttpRequest, caller: Caller, agent_id: str) -> HttpResponseBase:
    found = selectors.agent(caller, agent_id)
    return render(
        request,
        caller,
        "agents/agent.html",
        agent=found,
        tools=found.tools.all(),
        keys=selectors.keys_of(caller, agent_id) if caller.has(Role.OPERATOR) else [],
        scopes=scopes.ALL,
        runs=runs.listed(caller, agent=found)[:5],
        budgets=[describe_budget(use) for use in budgets.over_agent(caller, agent_id)],
        levels=Level.choices,
        metrics=agent_metrics.series_of(caller, agent_id),
        trust=standings.describe(found, request.GET.get("standing", "")),
    )


@page(Role.OPERATOR, methods="POST")
def change(request: HttpRequest, caller: Caller, agent_id: str) -> HttpResponseBase:
    services.change(actor=caller, agent_id=agent_id, **changes_in(request))
    return done(request, reverse("agent", args=[agent_id]), _("Saved."))


@page(Role.ADMIN, methods="POST")
def set_level(request: HttpRequest, caller: Caller, agent_id: str) -> HttpResponseBase:
    setting = parse(LevelInput, filled(request.POST, "level", "task_type", "owner"))
    trust.set_level(actor=caller, agent_id=agent_id, **setting)
    return stay(request, reverse("agent", args=[agent_id]))


@page(Role.ADMIN, methods="POST")
def authorise(request: HttpRequest, caller: Caller, agent_id: str) -> HttpResponseBase:
    given = filled(request.POST, "name") | {"classes": lines(request.POST.get("classes", ""))}
    tools.authorise(actor=caller, agent_id=agent_id, **parse(AuthoriseInput, given))
    return done(request, reverse("agent", args=[agent_id]), _("Saved."))


@page(Role.OPERATOR, methods="POST")
def issue_key(request: HttpRequest, caller: Caller, agent_id: str) -> HttpResponseBase:
    secret = services.issue_key(actor=caller, agent_id=agent_id, **key_options(request))[1]
    return render(request, caller, "people/_new_key.html", secret=secret)


@page(Role.OPERATOR, methods="POST")
def revoke_key(
    request: HttpRequest, caller: Caller, agent_id: str, key_id: UUID
) -> HttpResponseBase:
    services.revoke_key(actor=caller, agent_id=agent_id, key_id=key_id)
    return stay(request, reverse("agent", args=[agent_id]))


@page(Role.OPERATOR, methods="POST")
def rotate_key(
    request: HttpRequest, caller: Caller, agent_id: str, key_id: UUID
) -> HttpResponseBase:
    options = rotation_options(request)
    secret = services.rotate_key(actor=caller, agent_id=agent_id, key_id=key_id, **options)[1]
    return render(request, caller, "people/_new_key.html", secret=secret)


def changes_in(request: HttpRequest) -> dict[str, Any]:
    """What the person changed since the form was loaded, so that a stale page undoes nothing."""
    form = request.POST
    # A hidden "false" precedes each checkbox, and the last value counts.
    given = filled(form, "agent_name", "level", "observe", "may_name_owner", "is_active")
    given = {name: value for name, value in given.items() if value != form.get(f"was:{name}")}
    for name in {"workspaces", "task_types"} & form.keys():
        entries = lines(str(form[name]))
        if f"was:{name}" not in form or entries != lines(str(form[f"was:{name}"])):
            given[name] = entries
    return parse(AgentChange, given)
