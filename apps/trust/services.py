"""Evidence comes in, and levels follow from it."""

from typing import Any
from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.agents.models import Agent, Level
from apps.audit import services as audit
from apps.core import db, rows
from apps.core.access import SYSTEM, Caller, Role
from apps.core.errors import Conflict, Invalid
from apps.safety import storage
from apps.trust import levels, promotions, scoring, selectors, spot_checks, sums
from apps.trust.models import Check, Outcome, Reading, Standing

RUNS_TO_RELEARN = 10

CHECKS = rows.Lookup(Check, "run_id = %s")

_POOR_QUALITY = 0.6
_MANY_RUNS = 100


def record_outcome(
    agent_id: str, owner_id: int, task_type: str, *, again: bool = False, **run: Any
) -> None:
    """Called in the transaction that ends a run, with the fields of its `Outcome`.

    `again` says that the run may have ended before. What a person said of it then still holds.
    """
    standing = levels.locked(agent_id, owner_id, task_type)
    if again and (before := Outcome.objects.filter(pk=run["run_id"]).first()):
        if before.reviewed_by:
            return
        if before.standing_id == standing.pk:
            standing.finished_runs -= 1
        before.delete()
        # Another standing's lock is not held, and its sums catch up within a minute.
        standing.summed_at = None
    outcome = rows.new(Outcome, standing=standing, verified=_verified(run["run_id"]), **run)
    outcome.work_out()
    rows.add(outcome)
    db.change(standing, finished_runs=standing.finished_runs + 1, active_at=timezone.now())
    earlier = sums.recent(standing)
    evidence = sums.add(standing, earlier, outcome) if earlier else sums.afresh(standing)
    # One more quiet run among very many is no news for the chart, nor for an offer that is open.
    is_routine = bool(
        earlier
        and earlier.runs >= _MANY_RUNS
        and outcome.succeeded
        and not outcome.calls["prompts"]
    )
    _weigh(standing, outcome, evidence, is_routine=is_routine)
    spot_checks.consider(standing, outcome, evidence)


@db.atomic()
def review(*, actor: Caller, run_id: UUID, secrets: dict[str, str], **given: Any) -> Outcome:
    """Rate a finished run, whose `secrets` stay masked. A later review replaces what it gives."""
    actor.require(Role.OPERATOR)
    if not given:
        raise Invalid(_("Give a rating, a quality or a comment."))
    standing = db.locked(Standing.objects.filter(outcomes=run_id)).first()
    if standing is None:
        raise Conflict(_("Only a run that has ended can be rated."), code="run_not_ratable")
    outcome = standing.outcomes.get(pk=run_id)
    for name, value in given.items():
        setattr(outcome, name, storage.hide(value, secrets) if name == "comment" else value)
    outcome.reviewed_by = actor.name
    outcome.work_out()
    outcome.save()
    audit.record(
        "run.reviewed",
        actor=actor,
        subject=("run", run_id),
        agent_id=standing.agent_id,
        run_id=run_id,
        data={name: getattr(outcome, name) for name in given},
    )
    spot_checks.answered(outcome, actor)
    if given.get("rating") == 1:
        _step_down(standing, "rated_1", run_id, by=actor.name)
    _weigh(standing, outcome, sums.afresh(standing))
    return outcome


def record_check(run_id: UUID, subject_id: object, score: float) -> None:
    """The hub verified what this run wrote, with a score from 0 to 1. Called in a transaction."""
    Check.objects.update_or_create(
        run_id=run_id, subject_id=str(subject_id), defaults={"score": score}
    )
    if standing := db.locked(Standing.objects.filter(outcomes=run_id)).first():
        outcome = standing.outcomes.get(pk=run_id)
        outcome.verified = _verified(run_id)
        outcome.work_out()
        outcome.save()
        _weigh(standing, outcome, sums.afresh(standing))


def relearn(agent_id: str, owner_id: int, task_type: str, unit_id: str) -> None:
    """A unit that these runs rely on has a new version. Called in that transaction."""
    standing = levels.locked(agent_id, owner_id, task_type)
    if standing.level_for(standing.agent) == Level.AUTO:
        until = standing.finished_runs + RUNS_TO_RELEARN
        db.change(standing, relearning_until=until, relearning_unit=unit_id)
        facts = {"task_type": task_type, "wisunit_id": unit_id, "runs": RUNS_TO_RELEARN}
        subject = ("standing", standing.pk)
        audit.record(
            "trust.relearning", actor=SYSTEM, subject=subject, agent_id=agent_id, data=facts
        )


def security_check_tripped(
    agent_id: str, owner_id: int, task_type: str, *, cause: str, run_id: UUID
) -> None:
    """Called in the transaction of the result that tripped it."""
    _step_down(levels.locked(agent_id, owner_id, task_type), cause, run_id)


@db.atomic()
def set_level(*, actor: Caller, agent_id: str, level: str, **which: str) -> Standing:
    actor.require(Role.ADMIN)
    named = selectors.named(actor, agent_id, **which)
    standing = levels.locked(agent_id, named.owner_id, named.task_type)
    promotions.withdraw(standing, actor)
    db.change(standing, tools=None, vouched_for=True, relearning_until=0)
    levels.move(standing, level, "set", actor, by=actor.name)
    return standing


def follow_agent(agent: Agent, actor: Caller) -> None:
    """An admin set the agent's own level, which now holds for all its work."""
    for standing in db.locked(agent.standings.order_by("pk")):
        promotions.withdraw(standing, actor)
        if standing.level:
            levels.move(standing, agent.level, "set", actor, by=actor.name)
        db.change(
            standing, level="", tools=None, authorised=[], vouched_for=True, relearning_until=0
        )


def withdraw_offers(agent: Agent, actor: Caller) -> None:
    for standing in db.locked(agent.standings.order_by("pk")):
        promotions.withdraw(standing, actor)


def _verified(run_id: UUID) -> float | None:
    scores = [check.score for check in CHECKS.all(run_id)]
    return sum(scores) / len(scores) if scores else None


def _weigh(
    standing: Standing, newest: Outcome, evidence: scoring.Evidence, *, is_routine: bool = False
) -> None:
    if not is_routine:
        score, factors = scoring.score(evidence), scoring.factors(evidence)
        rows.add(Reading(standing=standing, score=score, factors=factors))
    is_poor = newest.run_quality is not None and newest.run_quality < _POOR_QUALITY
    if standing.vouched_for and (is_poor or not newest.succeeded):
        db.change(standing, vouched_for=False)
    level, supported = standing.level_for(standing.agent), scoring.supported(evidence)
    if scoring.rank(supported) < scoring.rank(level) and not standing.vouched_for:
        facts = {"score": scoring.present_score(evidence), "needs": scoring.THRESHOLDS[level]}
        levels.move(standing, supported, "score", SYSTEM, run_id=newest.pk, **facts)
    promotions.refresh(standing, evidence, only_if_new=is_routine)


def _step_down(standing: Standing, cause: str, run_id: UUID, **facts: Any) -> None:
    # Otherwise a good average would be offered its level back in the same moment.
    promotions.hold_off(standing)
    promotions.withdraw(standing, SYSTEM)
    below = scoring.rank(standing.level_for(standing.agent)) - 1
    if below >= 0 and not standing.changes.filter(run_id=run_id, cause=cause).exists():
        levels.move(standing, scoring.LEVELS[below], cause, SYSTEM, run_id=run_id, **facts)
