"""Decides whether a call runs, waits or is refused. A pure function of plain data."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum
from typing import Any

from apps.approvals.stages import Stage, merge
from apps.policy.risk import Risk


class Outcome(StrEnum):
    RUN = "run"
    CONFIRM = "confirm"
    APPROVE = "approve"
    HOLD = "hold"
    DENY = "deny"


@dataclass(frozen=True)
class Match:
    """A rule that applies to the call, or whose condition failed on it."""

    rule: str
    effect: str
    problem: str = ""
    stages: Sequence[Stage] = ()
    escalation_group: str = ""


@dataclass(frozen=True)
class Situation:
    risk: Risk
    level: str
    run_status: str = "running"
    # `missing` or `pending`, while a person has yet to confirm the run's plan.
    plan: str = ""
    observe: bool = False
    watched: bool = False
    cost: Decimal = Decimal(0)
    schema_problem: str = ""
    # The facts of a budget that the call does not fit in: `holder`, `daily`, `left`, `estimate`.
    shortfall: dict[str, str] | None = None
    # The code of a reason why the hub cannot be sure of what it is judging.
    doubt: str = ""
    # What was asked for when a person rejected or edited this same call in this run.
    contested: Outcome | None = None
    contested_stages: Sequence[Stage] = ()
    flagged: bool = False
    rules: Sequence[Match] = ()
    # The facts of a grant that covers the call: `grant_id` and `person`.
    grant: dict[str, str] | None = None
    # A person authorised this tool and class for `auto`, and it has been reporting an undo.
    authorised: bool = False


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    code: str
    facts: dict[str, Any] = field(default_factory=dict)
    # What would have happened, had the agent not been in observe mode.
    observed: Outcome | None = None
    stages: list[Stage] = field(default_factory=list)
    escalation_group: str = ""


def judge(situation: Situation) -> Verdict:
    if verdict := on_run(situation.run_status) or _on_plan(situation):
        return verdict
    if verdict := _always_enforced(situation):
        return verdict
    verdict = _asks_anyway(situation) or _permitted(situation) or _by_level(situation)
    if situation.observe and verdict.outcome != Outcome.RUN:
        return Verdict(Outcome.RUN, verdict.code, verdict.facts, observed=verdict.outcome)
    return verdict


def on_run(status: str) -> Verdict | None:
    if status == "running":
        return None
    if status in ("paused", "taken_over"):
        return Verdict(Outcome.HOLD, "run_held")
    return Verdict(Outcome.DENY, "run_stopped" if status == "stopped" else "run_ended")


def _on_plan(situation: Situation) -> Verdict | None:
    if not situation.plan or situation.risk.read_only:
        return None
    outcome = Outcome.HOLD if situation.plan == "pending" else Outcome.DENY
    return Verdict(outcome, f"plan_{situation.plan}")


def _always_enforced(situation: Situation) -> Verdict | None:
    if situation.schema_problem:
        return Verdict(Outcome.DENY, "schema", {"problem": situation.schema_problem})
    if denied := denial(situation.rules):
        return denied
    if short := situation.shortfall:
        return Verdict(Outcome.DENY, "over_budget" if short["estimate"] else "budget_spent", short)
    # A deny rule that failed may have been meant for this call, so it gets the strictest question.
    if strict := [match for match in situation.rules if match.effect in ("approve", "deny")]:
        stages = merge(*(match.stages for match in strict), situation.contested_stages)
        group = next((m.escalation_group for m in strict if m.escalation_group), "")
        return Verdict(Outcome.APPROVE, *_citing(strict[0]), stages=stages, escalation_group=group)
    if situation.risk.score >= 9:
        return Verdict(Outcome.APPROVE, "critical_risk", stages=list(situation.contested_stages))
    return _ask(situation, situation.doubt) if situation.doubt else None


def denial(rules: Sequence[Match]) -> Verdict | None:
    for match in rules:
        if match.effect == "deny" and not match.problem:
            return Verdict(Outcome.DENY, "rule_denies", {"rule": match.rule})
    return None


def _asks_anyway(situation: Situation) -> Verdict | None:
    if situation.contested:
        return _ask(situation, "repeat")
    for match in situation.rules:
        if match.effect == "confirm" or match.problem:
            return _ask(situation, *_citing(match))
    if situation.flagged and not situation.risk.read_only:
        return _ask(situation, "flagged_write")
    return None


def _permitted(situation: Situation) -> Verdict | None:
    for match in situation.rules:
        if match.effect == "allow":
            return Verdict(Outcome.RUN, "rule_allows", {"rule": match.rule})
    return Verdict(Outcome.RUN, "granted", situation.grant) if situation.grant else None


def _citing(match: Match) -> tuple[str, dict[str, Any]]:
    if match.problem:
        return "rule_failed", {"rule": match.rule, "problem": match.problem}
    return "rule_asks", {"rule": match.rule}


def _by_level(situation: Situation) -> Verdict:
    risk, level = situation.risk, situation.level
    routine = risk.score <= 5 and not risk.triggers
    if routine and (level in ("confirm", "auto") or (risk.read_only and risk.score <= 2)):
        return Verdict(Outcome.RUN, "level_allows", {"level": level})
    if routine and level == "supervise" and situation.watched:
        return Verdict(Outcome.RUN, "watched")
    if (
        level == "auto"
        and situation.authorised
        and risk.triggers == ("irreversible_action",)
        and risk.score <= 5
        and situation.cost <= 1
    ):
        return Verdict(Outcome.RUN, "authorised")
    return _ask(situation, "level_asks", {"level": level})


def _ask(situation: Situation, code: str, facts: dict[str, Any] | None = None) -> Verdict:
    full = situation.level == "approve" or situation.contested == Outcome.APPROVE
    outcome = Outcome.APPROVE if full else Outcome.CONFIRM
    return Verdict(outcome, code, facts or {}, stages=list(situation.contested_stages))
