"""Narrow rules for what people keep approving."""

import glob
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.utils import timezone

from apps.approvals.models import Approval, Status
from apps.core import payloads
from apps.core.access import Caller, Role
from apps.policy import matching
from apps.policy.conditions import Facts
from apps.policy.models import Rule
from apps.policy.risk import Risk
from apps.runs.models import Action

_APPROVALS_NEEDED = 5
_WINDOW = timedelta(days=30)
_READ = 5000
_ID = re.compile(r"(?:^|_)id$|Id$")
# Repetition does not make these safe.
_NEVER = {"out_of_bounds", "new_tool", "sensitive_data", "low_confidence", "high_cost"}


@dataclass(frozen=True)
class Suggestion:
    rule: dict[str, Any]
    approvals: int


def suggest(reader: Caller) -> list[Suggestion]:
    reader.require(Role.VIEWER)
    answered = Approval.objects.filter(
        kind="action",
        status__in=[Status.APPROVED, Status.REJECTED],
        created_at__gt=timezone.now() - _WINDOW,
    )
    needed = (
        "agent",
        "tool",
        "call_class",
        "risk",
        "verdict",
        "contested",
        "status",
        "run__task_type",
    )
    actions = Action.objects.filter(
        approval__in=answered, called_by="", undoes=None, erased_at=None
    )
    groups: defaultdict[tuple[str, ...], list[Action]] = defaultdict(list)
    for action in actions.select_related("run").only(*needed).order_by("-created_at")[:_READ]:
        groups[action.agent_id, action.run.task_type, action.tool, action.call_class].append(action)
    rules = matching.current()
    found = [_for(*key, actions=group, rules=rules) for key, group in groups.items()]
    # A suggestion that was saved and switched off is not made again.
    taken = set(Rule.objects.values_list("name", flat=True))
    fresh = [
        suggestion for suggestion in found if suggestion and suggestion.rule["name"] not in taken
    ]
    return sorted(fresh, key=lambda suggestion: -suggestion.approvals)


def _for(
    agent_id: str,
    task_type: str,
    tool: str,
    call_class: str,
    *,
    actions: list[Action],
    rules: matching.Matcher,
) -> Suggestion | None:
    judged = [(Risk.stored(action.risk, call_class), action) for action in actions]
    risks = [
        risk
        for risk, action in judged
        if action.verdict["code"] == "level_asks"
        and not action.contested
        and risk.score <= 5
        and _NEVER.isdisjoint(risk.triggers)
    ]
    # A class that was masked or cut would match no call.
    if len(risks) < _APPROVALS_NEEDED or "[masked:" in call_class or call_class.endswith("…"):
        return None
    # The middle one, so that a single bold call that was approved does not set the ceiling.
    usual = sorted(risks, key=lambda risk: (risk.score, risk.triggers))[len(risks) // 2]

    def is_covered(risk: Risk) -> bool:
        return risk.score <= usual.score and set(risk.triggers) <= set(usual.triggers)

    # An edited action keeps only its later risk, so any edit counts against the rule.
    if any(a.contested and (is_covered(risk) or a.status != "rejected") for risk, a in judged):
        return None
    if any(not m.problem for m in rules.matches(agent_id, task_type, Facts(tool, {}, usual, None))):
        return None
    condition = (
        f"call_class == {json.dumps(call_class, ensure_ascii=False)}"
        f" && risk.score <= {usual.score}"
        f" && risk.triggers.all(t, t in {json.dumps(usual.triggers)})"
    )
    approved = [action.pk for risk, action in judged if is_covered(risk)]
    condition += "".join(_ceilings(approved))
    where = f" in {call_class}" if call_class else ""
    rule = {
        "name": payloads.shorten(f"{agent_id} may call {tool} for {task_type}{where}", 180)
        + f", up to risk {usual.score}",
        "effect": "allow",
        "agent_id": agent_id,
        "task_type": task_type,
        "tool": glob.escape(tool),
        "condition": condition,
    }
    return Suggestion(rule, sum(map(is_covered, risks)))


def _ceilings(action_ids: list[UUID]) -> Iterator[str]:
    """Risk is blind to amounts, so a yes to 50 would otherwise stand for a yes to 50,000."""
    calls = list(Action.objects.filter(pk__in=action_ids[:200]).values_list("arguments", flat=True))
    highest: dict[str, float] = {}
    for arguments in calls:
        for name, value in arguments.items():
            if type(value) in (int, float) and abs(value) < 2**53 and not _ID.search(name):
                highest[name] = max(value, highest.get(name, value))
    for name, most in sorted(highest.items())[:5]:
        key = json.dumps(name, ensure_ascii=False)
        bound = f"arguments[{key}] <= {most}"
        yield (
            f" && {bound}"
            if all(name in call for call in calls)
            else f" && (!({key} in arguments) || {bound})"
        )
