"""The one screen on which an agent is connected."""

from typing import Any

from django.http import HttpRequest, HttpResponseBase, QueryDict
from django.urls import reverse
from django.utils.text import slugify
from django.utils.translation import gettext as _

from apps.agents import arguments, selectors, services, tools
from apps.agents.hints import Hints
from apps.agents.models import Agent, Level, Tool
from apps.agents.serializers import AgentInput
from apps.core import db
from apps.core.access import Caller, Role
from apps.core.serializers import parse
from apps.dashboard import snippets, usual_commands
from apps.dashboard.pages import done, filled, lines, page, render
from apps.dashboard.views.agents import changes_in


@page(Role.OPERATOR, methods="GET POST")
def register(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    if request.method != "POST":
        return render(request, caller, "agents/connect.html")
    given = filled(request.POST, "agent_name", "agent_type", "agent_id")
    given.setdefault("agent_id", _free_id(given.get("agent_name", "")))
    given["workspaces"] = lines(request.POST.get("workspaces", ""))
    agent, key = services.register(actor=caller, **parse(AgentInput, given))
    # The reply is the only place where the key ever appears, so there is no redirect.
    response = _screen(request, caller, agent, key)
    response["HX-Replace-Url"] = reverse("agent-connect", args=[agent.pk])
    return response


@page(Role.OPERATOR, methods="GET POST")
def connect(request: HttpRequest, caller: Caller, agent_id: str) -> HttpResponseBase:
    agent = selectors.agent(caller, agent_id)
    if request.method != "POST":
        return _screen(request, caller, agent, "")
    with db.atomic():
        services.change(actor=caller, agent_id=agent_id, **changes_in(request))
        tools.verify(actor=caller, agent_id=agent_id, **_review(request, agent))
        unticked = set(request.POST.getlist("verified")) - set(request.POST.getlist("tool"))
        tools.unverify(actor=caller, agent_id=agent_id, names=sorted(unticked))
        usual_commands.save(request.POST, caller, agent)
    return done(request, reverse("agent", args=[agent_id]), _("Saved."))


def _screen(request: HttpRequest, caller: Caller, agent: Agent, key: str) -> HttpResponseBase:
    is_new = agent.level == Level.APPROVE and not agent.tools.exclude(verified_at=None).exists()
    suggest = is_new and bool(agent.workspaces) and caller.has(Role.ADMIN)
    return render(
        request,
        caller,
        "agents/connect.html",
        agent=agent,
        key=key,
        snippets=snippets.for_agent(request, agent, key),
        kinds=snippets.KINDS,
        kind=agent.type if agent.type in snippets.KINDS else "mcp",
        usual=usual_commands.offers(agent, suggest=suggest),
        argument_kinds=arguments.Kind.choices,
        tools=agent.tools.all(),
        levels=Level.choices,
        level=Level.CONFIRM if suggest else agent.level,
    )


def _review(request: HttpRequest, agent: Agent) -> dict[str, Any]:
    form = request.POST
    fingerprints = {name: form.get(f"fingerprint:{name}", "") for name in form.getlist("tool")}
    overrides, kinds = {}, {}
    for tool in agent.tools.filter(name__in=fingerprints):
        effect = form.get(f"effect:{tool.name}")
        chosen = {
            "readOnlyHint": effect == "read_only",
            "destructiveHint": effect not in ("read_only", "additive"),
            "openWorldHint": f"open_world:{tool.name}" in form,
        }
        agrees = Hints.read(chosen) == Hints.read(tool.definition.get("annotations", {}))
        overrides[tool.name] = {} if agrees else chosen
        if f"kinds:{tool.name}" in form:
            kinds[tool.name] = _corrected_kinds(form, tool)
    return {"fingerprints": fingerprints, "overrides": overrides, "argument_kinds": kinds}


def _corrected_kinds(form: QueryDict, tool: Tool) -> dict[str, str]:
    names, chosen = form.getlist(f"kinds:{tool.name}"), form.getlist(f"kind:{tool.name}")
    guessed = arguments.guess(tool.definition)
    pairs = zip(names, chosen, strict=False)
    return {
        n: kind for n, kind in pairs if kind in arguments.Kind.values and kind != guessed.get(n)
    }


def _free_id(name: str) -> str:
    base = slugify(name)[:90].strip("-_") or "agent"
    taken = {"register", *Agent.objects.filter(pk__startswith=base).values_list("pk", flat=True)}
    candidates = [base, *(f"{base}-{n}" for n in range(2, len(taken) + 3))]
    return next(candidate for candidate in candidates if candidate not in taken)
