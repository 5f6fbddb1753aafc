"""Decides whether a call runs, waits or is refused. A pure function of plain data."""

from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum
from typing import Any

from apps.policy.risk import Risk


class Outcome(StrEnum):
    RUN = "run"
    CONFIRM = "confirm"
    APPROVE = "approve"
    HOLD = "hold"
    DENY = "deny"


@dataclass(frozen=True)
class Situation:
    risk: Risk
    level: str
    run_status: str = "running"
    observe: bool = False
    watched: bool = False
    cost: Decimal = Decimal(0)
    schema_problem: str = ""
    # The code of a reason why the hub cannot be sure of what it is judging.
    doubt: str = ""
    # What was asked for when a person rejected or edited this same call in this run.
    contested: Outcome | None = None
    # A person authorised this tool and class for `auto`, and it has been reporting an undo.
    authorised: bool = False


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    code: str
    facts: dict[str, Any] = field(default_factory=dict)
    # What would have happened, had the agent not been in observe mode.
    observed: Outcome | None = None


def judge(situation: Situation) -> Verdict:
    if verdict := on_run(situation.run_status) or _always_enforced(situation):
        return verdict
    verdict = _by_history(situation) or _by_level(situation)
    if situation.observe and verdict.outcome != Outcome.RUN:
        return Verdict(Outcome.RUN, verdict.code, verdict.facts, observed=verdict.outcome)
    return verdict


def on_run(status: str) -> Verdict | None:
    if status == "running":
        return None
    if status in ("paused", "taken_over"):
        return Verdict(Outcome.HOLD, "run_held")
    return Verdict(Outcome.DENY, "run_stopped" if status == "stopped" else "run_ended")


def _always_enforced(situation: Situation) -> Verdict | None:
    if situation.schema_problem:
        return Verdict(Outcome.DENY, "schema", {"problem": situation.schema_problem})
    if situation.risk.score >= 9:
        return Verdict(Outcome.APPROVE, "critical_risk")
    if situation.doubt:
        return Verdict(_asking(situation), situation.doubt)
    return None


def _by_history(situation: Situation) -> Verdict | None:
    return Verdict(_asking(situation), "repeat") if situation.contested else None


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
    return Verdict(_asking(situation), "level_asks", {"level": level})


def _asking(situation: Situation) -> Outcome:
    full = situation.level == "approve" or situation.contested == Outcome.APPROVE
    return Outcome.APPROVE if full else Outcome.CONFIRM
