"""Gathers what the pure risk and verdict functions need, and keeps their answer on the action."""

from dataclasses import dataclass, replace
from decimal import Decimal
from fnmatch import fnmatchcase
from typing import Any

from apps.agents import schemas
from apps.agents import selectors as agents
from apps.agents.models import Agent, Level, Tool
from apps.approvals.stages import merge
from apps.configuration import in_force
from apps.core import payloads
from apps.policy import grants, matching, risk, steps, verdict
from apps.policy.calls import Call, Reason
from apps.policy.conditions import Facts
from apps.policy.verdict import Outcome, Situation, Verdict
from apps.runs import hooks, selectors
from apps.runs.models import Action, ActionStatus, RunStatus
from apps.safety import storage
from apps.trust import selectors as trust


@dataclass(frozen=True)
class Examination:
    agent: Agent
    tool: Tool | None
    risk: risk.Risk
    fit: schemas.Fit
    rules: list[verdict.Match]
    flagged: bool


def examine(
    action: Action, arguments: dict[str, Any], book: matching.Matcher | None = None
) -> Examination:
    """The part whose time grows with the arguments. It needs no lock. It sets the action's risk."""
    book = book or matching.current()
    run, agent = action.run, agents.by_id(action.agent_id)
    tool = agents.tool(agent.pk, action.tool)
    schema = tool.input_schema if tool else {}
    assessed = risk.assess(_call(action, arguments, agent, tool))
    secrets = action.secrets()
    action.fingerprint = tool.fingerprint if tool else ""
    action.call_class = _shown(assessed.call_class, secrets)
    action.risk = {
        "score": assessed.score,
        "dimensions": assessed.dimensions,
        "triggers": list(assessed.triggers),
        "reasons": [_explained(reason, secrets) for reason in assessed.reasons],
        "commands": [_shown(name, secrets) for name in assessed.commands],
    }
    fit = schemas.check(schema, arguments) if schema else schemas.Fit()
    assessed = assessed.with_masks(secrets)
    rules = _rules(book, action, arguments, assessed)
    if packs := book.packs_of(assessed, rules):
        action.risk["packs"] = packs
    return Examination(agent, tool, assessed, fit, rules, bool(run.flagged))


def judge(
    action: Action, examined: Examination, *, ignore_hold: bool = False, doubt: str = ""
) -> Verdict:
    """Set the action's verdict, without saving it. The caller holds the run's lock."""
    run, agent = action.run, examined.agent
    standing = trust.standing_of(agent.pk, run.owner_id, run.task_type)
    action.level = run.capped(standing.in_force(agent, action.tool))
    past_hold = ignore_hold or bool(action.called_by) if run.is_open else action.is_undo
    repeats = selectors.contested_repeats(action) if run.has_contested else []
    asked = {Outcome(repeat.contested) for repeat in repeats}
    situation = Situation(
        risk=examined.risk,
        level=action.level,
        run_status=RunStatus.RUNNING if past_hold else run.status,
        plan="" if past_hold else run.plan_obstacle,
        observe=agent.observe,
        watched=run.is_watched,
        cost=action.estimated_cost or Decimal(0),
        schema_problem=examined.fit.problem,
        doubt="schema_unchecked" if examined.fit.unchecked else doubt,
        contested=Outcome.APPROVE if Outcome.APPROVE in asked else next(iter(asked), None),
        contested_stages=merge(*(repeat.verdict["stages"] for repeat in repeats)),
        flagged=examined.flagged,
        rules=examined.rules,
    )
    decided = verdict.judge(situation)
    if decided.outcome not in (Outcome.DENY, Outcome.HOLD):
        for shortfall in filter(None, (check(action) for check in hooks.shortfall)):
            decided = verdict.judge(replace(situation, shortfall=shortfall))
    # Only a call that would otherwise ask is worth these queries.
    if decided.code == "level_asks":
        may_be_auto = action.level == Level.AUTO and examined.tool is not None
        authorised = may_be_auto and _authorised(action, examined, standing.authorised)
        grant = _grant(action, examined.risk)
        decided = verdict.judge(replace(situation, grant=grant, authorised=authorised))
    action.verdict = _explained(decided, action.secrets())
    return decided


def without_lease(action: Action) -> Verdict:
    run = action.run
    ended = None if run.is_open else verdict.on_run(run.status)
    denied = ended or Verdict(Outcome.DENY, "lease_lapsed")
    action.verdict = _explained(denied, {})
    return denied


def denial(action: Action) -> Verdict | None:
    """A deny rule may have come since the action was allowed."""
    if not (book := matching.current()).may_deny:
        return None
    if denied := verdict.denial(_rules(book, action, action.whole_arguments(), risk_of(action))):
        action.verdict = _explained(denied, {})
    return denied


def risk_of(action: Action) -> risk.Risk:
    """The risk as it was judged, with the whole class where the stored one is masked or cut."""
    call_class = action.call_class
    if "[masked:" in call_class or call_class.endswith("…"):
        agent, tool = agents.by_id(action.agent_id), agents.tool(action.agent_id, action.tool)
        call_class = steps.read(_call(action, action.whole_arguments(), agent, tool)).call_class
    return risk.Risk.stored(action.risk, call_class)


def _call(action: Action, arguments: dict[str, Any], agent: Agent, tool: Tool | None) -> Call:
    return Call(
        tool=action.tool,
        arguments=arguments,
        hints=tool.hints if tool and tool.verified else None,
        workspaces=agent.workspaces,
        high_cost=Decimal(in_force.value("high_cost_usd", agent.type)),
        parameters=tool.input_schema.get("properties", ()) if tool else (),
        kinds=tool.kinds if tool else {},
        cwd=action.cwd,
        flagged=bool(action.run.flagged),
        estimated_cost=action.estimated_cost,
        confidence=action.confidence,
        rationale=action.rationale,
        declared=action.declared_risk,
        resolved_paths=action.resolved_paths(),
    )


def _rules(
    book: matching.Matcher, action: Action, arguments: dict[str, Any], assessed: risk.Risk
) -> list[verdict.Match]:
    facts = Facts(action.tool, arguments, assessed, action.estimated_cost)
    return book.matches(action.agent_id, action.run.task_type, facts)


def _grant(action: Action, assessed: risk.Risk) -> dict[str, str] | None:
    grant = grants.covering(
        run_id=action.run_id,
        risk=assessed,
        cost=action.estimated_cost,
        agent_id=action.agent_id,
        tool=action.tool,
        fingerprint=action.fingerprint,
    )
    return {"grant_id": str(grant.pk), "person": grant.granted_by} if grant else None


def _authorised(action: Action, examined: Examination, earned: list[list[str]]) -> bool:
    call_class, patterns = examined.risk.call_class, getattr(examined.tool, "auto_classes", [])
    if [action.tool, action.fingerprint, call_class] not in earned and not any(
        fnmatchcase(call_class, pattern) for pattern in patterns
    ):
        return False
    done = Action.objects.filter(
        agent_id=action.agent_id,
        tool=action.tool,
        fingerprint=action.fingerprint,
        status=ActionStatus.SUCCEEDED,
        undoes=None,
    )
    return done.order_by("-created_at").values_list("undo", flat=True).first() is not None


def _explained(finding: Reason | Verdict, secrets: dict[str, str]) -> dict[str, Any]:
    facts = {
        name: _shown(fact, secrets) if isinstance(fact, str) else fact
        for name, fact in finding.facts.items()
    }
    return vars(finding) | {"facts": facts}


def _shown(quote: str, secrets: dict[str, str]) -> str:
    """Masked before it is cut, or half of a secret would stay."""
    return payloads.shorten(storage.hide(quote, secrets), 300)
