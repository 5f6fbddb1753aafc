"""Offers of a higher level. Going up always needs a person."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import Any, TypedDict
from uuid import UUID

from apps.approvals import selectors as approval_selectors
from apps.approvals import services as approvals
from apps.approvals.handlers import Handler, Terms
from apps.approvals.models import Approval, Audience, Priority, Status
from apps.core import db
from apps.core.access import SYSTEM, Caller
from apps.trust import levels, scoring, selectors
from apps.trust.models import Standing

KIND = "promotion"

_RUNS_BETWEEN_OFFERS = 10
_APPROVALS_TO_AUTHORISE = 10
_RUNS_READ = 2000

# What each of these agents has proved of its record on other hubs. It is read when an offer is
# shown, and has no part in whether one is made.
proved: list[Callable[[Collection[str]], dict[str, list[dict[str, Any]]]]] = []


class Calls(TypedDict):
    """What one run's actions say about a promotion."""

    tools: list[str]
    prompts: int
    # Prompts that levels `supervise` (while watched) and up would not have made.
    routine_prompts: int
    # [tool, fingerprint, class] of each destructive call that a person approved unedited.
    approved: list[list[str]]
    rejected_tools: list[str]


def refresh(standing: Standing, evidence: scoring.Evidence, *, only_if_new: bool = False) -> None:
    """Open, update or withdraw the standing's offer. The caller holds its lock."""
    level = scoring.earned(evidence)
    is_due = (
        scoring.rank(level) > scoring.rank(standing.level_for(standing.agent))
        and standing.finished_runs >= standing.no_offer_before
        and standing.agent.is_active
    )
    if not is_due:
        withdraw(standing, SYSTEM)
        return
    if only_if_new and standing.offer.get("level") == level:
        return
    earlier, offer = standing.offer, _offer(standing, evidence, level)
    db.change(standing, offer=offer)
    terms = Terms(f"Promote {standing.agent_id} to {level}", Audience.APPROVER, standing.task_type)
    waiting = approval_selectors.pending(kind=KIND, subject_id=str(standing.pk))
    if (approval := db.locked(waiting).first()) is None:
        about: dict[str, Any] = {"subject_id": standing.pk, "agent_id": standing.agent_id}
        approvals.open_request(KIND, terms, actor=SYSTEM, priority=Priority.LOW, **about)
    elif any(earlier[term] != offer[term] for term in ("level", "tools", "authorise")):
        approvals.revise(approval, terms, actor=SYSTEM)


def withdraw(standing: Standing, actor: Caller) -> None:
    if standing.offer:
        approvals.close_open(KIND, standing.pk, Status.CANCELLED, actor=actor)
        db.change(standing, offer={})


def hold_off(standing: Standing) -> None:
    db.change(standing, no_offer_before=standing.finished_runs + _RUNS_BETWEEN_OFFERS)


def _offer(standing: Standing, evidence: scoring.Evidence, level: str) -> dict[str, Any]:
    window = selectors.window(standing)
    runs: list[Calls] = list(window.values_list("calls", flat=True)[:_RUNS_READ])
    approved = [tuple(call) for run in runs for call in run["approved"]]
    times = Counter(call[:2] for call in approved)
    rejected = {tool for run in runs for tool in run["rejected_tools"]}
    proven = {
        c for c in approved if times[c[:2]] >= _APPROVALS_TO_AUTHORISE and c[0] not in rejected
    }
    return {
        "level": level,
        "current_level": standing.level_for(standing.agent),
        "task_type": standing.task_type,
        "owner": standing.owner.username,
        "score": scoring.score(evidence),
        "factors": scoring.factors(evidence),
        "sample_size": evidence.runs,
        "prompts": sum(run["prompts"] for run in runs),
        "prompts_saved": sum(run["routine_prompts"] for run in runs),
        "tools": sorted(
            {tool for run in runs for tool in run["tools"]} | {*(standing.tools or [])}
        ),
        "runs_without_calls": sum(not run["tools"] and not run["prompts"] for run in runs),
        "authorise": [list(call) for call in sorted(proven)] if level == "auto" else [],
    }


def _with_proofs(standings: Sequence[Standing]) -> dict[int, dict[str, Any]]:
    found = [read({standing.agent_id for standing in standings}) for read in proved]
    offers = {}
    for standing in standings:
        proofs = [proof for by_agent in found for proof in by_agent.get(standing.agent_id, [])]
        offers[standing.pk] = standing.offer and standing.offer | {"proofs": proofs}
    return offers


class Promotion(Handler[Standing]):
    def lock(self, approval: Approval) -> Standing:
        rows = db.locked(Standing.objects.select_related("agent", "owner"))
        return rows.get(pk=approval.subject_id)

    def settle(self, subject: Standing, approval: Approval, actor: Caller) -> None:
        standing, offer = subject, subject.offer
        db.change(approval, record=_with_proofs([standing])[standing.pk])
        db.change(standing, offer={})
        if approval.status != Status.APPROVED:
            hold_off(standing)
            return
        elsewhere = standing.level
        if standing.tools is not None:
            below = standing.level_elsewhere or standing.agent.level
            elsewhere = min(standing.level, below, key=scoring.rank)
        db.change(
            standing,
            level_elsewhere=elsewhere,
            tools=offer["tools"],
            authorised=offer["authorise"],
            vouched_for=False,
        )
        levels.move(
            standing, offer["level"], "promoted", actor, by=actor.name, score=offer["score"]
        )

    def describe(self, approvals: Sequence[Approval]) -> dict[UUID, dict[str, Any]]:
        standings = Standing.objects.in_bulk([int(a.subject_id) for a in approvals])
        offers = _with_proofs([standings[int(a.subject_id)] for a in approvals if a.is_pending])
        return {a.pk: offers[int(a.subject_id)] if a.is_pending else a.record for a in approvals}
