"""Turns a run that has ended into evidence for its agent's trust."""

from typing import Any
from uuid import UUID

from apps.approvals.models import Status
from apps.core import db
from apps.core.access import Caller
from apps.runs import hooks, selectors
from apps.runs.models import Action, Run, RunStatus
from apps.trust import services as trust
from apps.trust.models import Outcome
from apps.trust.promotions import Calls


def record(run: Run, *, again: bool) -> None:
    """`again` says that the run may have ended before."""
    made = selectors.own_calls(run)
    started = [action.tool for action in made if action.started_at]
    asked = []
    if any(action.approval_id for action in made):
        own = run.actions.filter(agent_id=run.agent_id, called_by="", undoes=None)
        needed = ("run", "tool", "fingerprint", "call_class", "risk", "verdict", "approval")
        asked = list(own.exclude(approval=None).select_related("approval").only(*needed))
    decided = [(a, a.approval) for a in asked if a.approval and a.approval.status in _DECIDED]
    clean = [a for a, answer in decided if answer.status == Status.APPROVED and not answer.edited]
    calls = Calls(
        tools=sorted(set(started)),
        prompts=len(asked),
        routine_prompts=sum(map(_is_routine, asked)),
        approved=[
            [action.tool, action.fingerprint, action.call_class]
            for action in clean
            if action.risk["triggers"] == ["irreversible_action"]
        ],
        rejected_tools=sorted(
            {a.tool for a, answer in decided if answer.status == Status.REJECTED}
        ),
    )
    trust.record_outcome(
        run.agent_id,
        run.owner_id,
        run.task_type,
        again=again,
        run_id=run.pk,
        title=run.title,
        finished_well=run.status == RunStatus.SUCCEEDED,
        actions=len(started),
        decided=len(decided),
        approved_unedited=len(clean),
        coverage=run.memory.get("coverage"),
        calls=calls,
    )


@db.atomic()
def review(*, actor: Caller, run_id: UUID, **given: Any) -> Outcome:
    run = selectors.run(actor, run_id)
    outcome = trust.review(actor=actor, run_id=run_id, secrets=run.secrets(), **given)
    if outcome.rating is not None:
        for hook in hooks.reviewed:
            hook(run, outcome.rating, outcome.comment)
    return outcome


_DECIDED = (Status.APPROVED, Status.REJECTED)


def _is_routine(action: Action) -> bool:
    is_harmless = action.risk["score"] <= 5 and not action.risk["triggers"]
    return is_harmless and action.verdict["code"] == "level_asks"
