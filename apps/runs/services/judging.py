"""Gathers what the pure risk and verdict functions need, and keeps their answer on the action."""

from decimal import Decimal
from fnmatch import fnmatchcase
from typing import Any

from django.conf import settings

from apps.agents import schemas
from apps.agents import selectors as agents
from apps.agents.models import Level, Tool
from apps.core import payloads
from apps.policy import risk, verdict
from apps.policy.verdict import Outcome, Verdict
from apps.runs import selectors
from apps.runs.models import Action, ActionStatus, RunStatus
from apps.safety import storage


def judge(
    action: Action, arguments: dict[str, Any], *, ignore_hold: bool = False, doubt: str = ""
) -> Verdict:
    """Set the action's risk and verdict, without saving it."""
    run, agent = action.run, agents.by_id(action.agent_id)
    tool = agents.tool(agent.pk, action.tool)
    assessed = risk.assess(
        risk.Call(
            tool=action.tool,
            arguments=arguments,
            hints=tool.hints if tool and tool.verified else None,
            workspaces=agent.workspaces,
            high_cost=Decimal(settings.WISHUB_HIGH_COST_USD),
            estimated_cost=action.estimated_cost,
            confidence=action.confidence,
            rationale=action.rationale,
            declared=action.declared_risk,
            resolved_paths=action.resolved_paths(),
        )
    )
    fit = schemas.check(tool.input_schema, arguments) if tool else schemas.Fit()
    past_hold = run.is_open and (ignore_hold or bool(action.called_by))
    decided = verdict.judge(
        verdict.Situation(
            risk=assessed,
            level=agent.level,
            run_status=RunStatus.RUNNING if past_hold else run.status,
            observe=agent.observe,
            watched=run.is_watched,
            cost=action.estimated_cost or Decimal(0),
            schema_problem=fit.problem,
            doubt="schema_unchecked" if fit.unchecked else doubt,
            contested=_contested(action),
            authorised=agent.level == Level.AUTO and _authorised(tool, assessed),
        )
    )
    secrets = action.secrets()
    action.fingerprint = tool.fingerprint if tool else ""
    action.call_class = _shown(assessed.call_class, secrets)
    action.risk = {
        "score": assessed.score,
        "dimensions": assessed.dimensions,
        "triggers": list(assessed.triggers),
        "reasons": [_explained(reason, secrets) for reason in assessed.reasons],
    }
    action.verdict = _explained(decided, secrets)
    return decided


def _contested(action: Action) -> Outcome | None:
    asked = {repeat.contested for repeat in selectors.contested_repeats(action)}
    if not asked:
        return None
    return Outcome.APPROVE if Outcome.APPROVE in asked else Outcome.CONFIRM


def _authorised(tool: Tool | None, assessed: risk.Risk) -> bool:
    if tool is None or not any(fnmatchcase(assessed.call_class, c) for c in tool.auto_classes):
        return False
    done = Action.objects.filter(
        agent_id=tool.agent_id,
        tool=tool.name,
        fingerprint=tool.fingerprint,
        status=ActionStatus.SUCCEEDED,
    )
    return done.order_by("-created_at").values_list("undo", flat=True).first() is not None


def _explained(finding: risk.Reason | Verdict, secrets: dict[str, str]) -> dict[str, Any]:
    facts = {
        name: _shown(fact, secrets) if isinstance(fact, str) else fact
        for name, fact in finding.facts.items()
    }
    return vars(finding) | {"facts": facts}


def _shown(quote: str, secrets: dict[str, str]) -> str:
    """Masked before it is cut, or half of a secret would stay."""
    return payloads.shorten(storage.hide(quote, secrets), 300)
