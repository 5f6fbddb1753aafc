from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.urls import reverse
from django.utils.translation import gettext as _

from apps.accounts.models import Group
from apps.agents import selectors as agents
from apps.approvals.stages import ANY_ONE
from apps.core import db
from apps.core.access import Caller, Role
from apps.core.serializers import parse
from apps.dashboard.pages import done, filled, page, paged, render, stay
from apps.policy import grants as grant_services
from apps.policy import rule_files
from apps.policy import rules as rule_services
from apps.policy.models import Effect, Rule
from apps.policy.serializers import RuleInput
from apps.runs import replay, suggestions

_TEXTS = ("name", "effect", "tool", "agent_id", "task_type", "condition", "escalation_group")
_STAGES_OFFERED = 3


@page()
def rules(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    rows = paged(request, rule_services.listed(caller))
    suggested = suggestions.suggest(caller)[:5]
    return render(request, caller, "policy/rules.html", rows=rows, suggestions=suggested)


@page()
def export(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    headers = {"Content-Disposition": 'attachment; filename="rules.yaml"'}
    text = rule_files.dump(rule_services.listed(caller))
    return HttpResponse(text, content_type="application/yaml; charset=utf-8", headers=headers)


@page(methods="GET POST")
def rule(request: HttpRequest, caller: Caller, rule_id: UUID | None = None) -> HttpResponseBase:
    if request.method == "POST":
        return _submit(request, caller, rule_id)
    if rule_id:
        shown = db.find(rule_services.listed(caller), pk=rule_id)
    else:
        # A suggestion arrives as the query.
        shown = Rule(**{"effect": Effect.CONFIRM} | filled(request.GET, *_TEXTS))
    spare = [ANY_ONE | {"quorum": 0}] * max(1, _STAGES_OFFERED - len(shown.stages))
    return render(
        request,
        caller,
        "policy/rule.html",
        rule=shown,
        is_new=rule_id is None,
        effects=Effect.choices,
        stages=[*shown.stages, *spare],
        groups=Group.objects.all(),
        agent_ids=agents.agents(caller).values_list("pk", flat=True),
    )


@page()
def grants(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    ended = "ended" in request.GET
    rows = paged(request, grant_services.listed(caller, active=not ended))
    may_revoke = caller.has(Role.OPERATOR) or caller.has(Role.APPROVER)
    return render(
        request, caller, "policy/grants.html", rows=rows, ended=ended, may_revoke=may_revoke
    )


@page(methods="POST")
def revoke(request: HttpRequest, caller: Caller, grant_id: UUID) -> HttpResponseBase:
    grant_services.revoke(actor=caller, grant_id=grant_id)
    return stay(request, reverse("grants"))


def _submit(request: HttpRequest, caller: Caller, rule_id: UUID | None) -> HttpResponseBase:
    caller.require(Role.ADMIN)
    intent = request.POST.get("intent")
    if intent == "delete" and rule_id:
        name = rule_services.delete(actor=caller, rule_id=rule_id).name
        return done(request, reverse("rules"), _("Deleted “%(name)s”.") % {"name": name})
    fields = _fields(request)
    if intent == "preview":
        preview = replay.preview(caller, rule_services.draft(**fields), replaces=rule_id)
        return render(request, caller, "policy/_preview.html", preview=preview)
    if rule_id:
        rule_services.change(actor=caller, rule_id=rule_id, **fields)
    else:
        rule_services.create(actor=caller, **fields)
    return done(request, reverse("rules"), _("Saved."))


def _fields(request: HttpRequest) -> dict[str, Any]:
    form = request.POST
    given = dict.fromkeys(_TEXTS, "") | filled(form, *_TEXTS)
    rows = zip(form.getlist("group"), form.getlist("quorum"), strict=False)
    stages = [
        {"group": group, "quorum": quorum, "exclude_owner": f"exclude_owner-{index}" in form}
        for index, (group, quorum) in enumerate(rows)
        if group or quorum
    ]
    for stage in stages:
        stage["quorum"] = stage["quorum"] or 1
    if given["effect"] != Effect.APPROVE:
        stages, given["escalation_group"] = [], ""
    return parse(RuleInput, given | {"stages": stages, "enabled": "enabled" in form})
