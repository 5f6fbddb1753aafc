"""Requests to rate a finished run, for agents that people no longer see much of."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from apps.approvals import selectors as approval_selectors
from apps.approvals import services as approvals
from apps.approvals.handlers import Handler, Terms
from apps.approvals.models import Approval, Audience, Priority, Status
from apps.core import db
from apps.core.access import SYSTEM, Caller
from apps.trust import scoring, selectors
from apps.trust.models import Outcome, Standing

KIND = "spot_check"

_RUNS_BETWEEN_CHECKS = 5
_RECENT_RUNS = 20


def consider(standing: Standing, outcome: Outcome, evidence: scoring.Evidence) -> None:
    """Ask about the run that has just ended if ratings are thin. The caller holds the lock."""
    if (
        standing.level_for(standing.agent) == "approve"
        or evidence.runs < scoring.LEAST_RUNS
        or standing.finished_runs < standing.no_spot_check_before
        or not (outcome.actions and outcome.finished_well)
    ):
        return
    recent = selectors.window(standing).values_list("rating", flat=True)[:_RECENT_RUNS]
    if evidence.ratings >= scoring.LEAST_OBSERVATIONS and any(recent):
        return
    db.change(standing, no_spot_check_before=standing.finished_runs + _RUNS_BETWEEN_CHECKS)
    if not approval_selectors.pending(kind=KIND, agent_id=standing.agent_id).exists():
        # It has no run_id: the run is over, and nothing waits for this.
        approvals.open_request(
            KIND,
            Terms(outcome.title, Audience.OPERATOR),
            actor=SYSTEM,
            subject_id=outcome.pk,
            agent_id=standing.agent_id,
            priority=Priority.LOW,
        )


def answered(outcome: Outcome, actor: Caller) -> None:
    approvals.close_open(KIND, outcome.pk, Status.APPROVED, actor=actor)


class SpotCheck(Handler[None]):
    """Reviewing the run answers it. A decision only dismisses it."""

    def lock(self, approval: Approval) -> None:
        return None

    def settle(self, subject: None, approval: Approval, actor: Caller) -> None:
        return None

    def describe(self, approvals: Sequence[Approval]) -> dict[UUID, dict[str, Any]]:
        return {approval.pk: {"run_id": approval.subject_id} for approval in approvals}
