"""Serving an approved version to more and more agents, or taking it back."""

from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.approvals import services as approvals
from apps.approvals.handlers import Terms
from apps.approvals.models import Audience
from apps.configuration import in_force
from apps.core import db
from apps.core.access import SYSTEM, Caller, Role
from apps.core.errors import Conflict, HubError
from apps.evolution import selectors, shares
from apps.evolution.models import Call, Evolution, Stage
from apps.evolution.services import states
from apps.evolution.shares import Move
from apps.evolution.sums import Sums
from apps.wisunits import registry
from apps.wisunits import selectors as units
from apps.wisunits.namespaces import Rights

KIND = "rollout"

# How many stages' worth of calls must miss the new version before its share grows untried.
_MISSED = 3
_CALLERS_READ = 200


def begin(writer: registry.Writer, evolution: Evolution) -> None:
    assert evolution.candidate
    states.move(evolution, Stage.ROLLING_OUT, "approved", writer.actor)
    writer.start_trial(evolution.unit, evolution.candidate.version, shares.SHARES[0])


def records(evolution: Evolution) -> tuple[Sums, Sums]:
    """The earlier version's, from a week before the rollout, and the new one's."""
    assert evolution.candidate
    version = evolution.candidate.version
    since = (version.published_at or timezone.now()) - selectors.WINDOW
    return selectors.feedback(evolution.base_id, since), selectors.feedback(version.pk)


def consider(evolution_id: UUID) -> None:
    # First without the lock, since nearly always there is nothing to do.
    if _next_move(states.fresh(evolution_id)) == Move.WAIT:
        return
    try:
        _make_move(evolution_id)
    except HubError as error:
        # Such as a name that another unit has taken since. No later call would fare better.
        with states.changing(SYSTEM, evolution_id) as (writer, evolution):
            if evolution.is_open:
                withdraw(writer, evolution, f"It could not be released. {error.message}")


def _make_move(evolution_id: UUID) -> None:
    with states.changing(SYSTEM, evolution_id) as (writer, evolution):
        move, unit = _next_move(evolution), evolution.unit
        if move == Move.WIDEN:
            percent = shares.wider(unit.trial_percent)
            writer.change(unit, trial_percent=percent)
            states.record(evolution, "widened", SYSTEM, percent=percent)
        elif move == Move.RELEASE:
            release(writer, evolution)
        elif move == Move.WITHDRAW:
            old, new = records(evolution)
            how = "worse" if (new.bad_share or 0) > (old.bad_share or 0) else "no better"
            why = f"It did {how} in its rollout: {new.bad} of {new.observations} calls went badly"
            against = (
                f", against {old.bad} of {old.observations} before." if old.observations else "."
            )
            withdraw(writer, evolution, why + against)


def finish(*, actor: Caller, evolution_id: UUID) -> Evolution:
    """A person ends the rollout early, and every agent gets the new version."""
    actor.require(Role.OPERATOR)
    with states.changing(actor, selectors.evolution(actor, evolution_id).pk) as (writer, evolution):
        Rights(actor).require_write(evolution.unit.namespace)
        if evolution.stage != Stage.ROLLING_OUT:
            raise Conflict(
                _("No version of this evolution is rolling out."), code="not_rolling_out"
            )
        release(writer, evolution)
    return evolution


def release(writer: registry.Writer, evolution: Evolution) -> None:
    assert evolution.candidate
    # In this order, since the first locks standings and the second tallies.
    writer.make_current(evolution.unit, evolution.candidate.version, "unit.published")
    states.end(evolution, writer.actor)


def withdraw(writer: registry.Writer, evolution: Evolution, why: str) -> None:
    states.end(evolution, writer.actor, error=why)
    writer.withdraw_trial(evolution.unit)


def ask(evolution: Evolution) -> None:
    terms = Terms(
        "An undecided rollout", Audience.OPERATOR, selectors.name_in_inbox(evolution.unit)
    )
    request = approvals.open_request(KIND, terms, actor=SYSTEM, subject_id=evolution.pk)
    db.change(evolution, approval=request)


def _next_move(evolution: Evolution) -> Move:
    if evolution.stage != Stage.ROLLING_OUT:
        return Move.WAIT
    old, new = records(evolution)
    if not new.observations:
        return Move.WIDEN if _reaches_nobody(evolution) else Move.WAIT
    percent = evolution.unit.trial_percent
    calls = in_force.value("rollout_calls", evolution.unit.domain)
    return shares.rollout(old, new, percent=percent, calls_per_stage=calls)


def _reaches_nobody(evolution: Evolution) -> bool:
    """An agent that names no run has one draw, so a unit's few callers may all miss the share."""
    unit = evolution.unit
    if unit.trial is None or (since := unit.trial.published_at) is None:
        return False
    per_stage = in_force.value("rollout_calls", unit.domain)
    enough = _MISSED * per_stage * shares.stage_of(unit.trial_percent)
    calls = Call.objects.filter(version=evolution.base_id, created_at__gte=since - selectors.WINDOW)
    rows = calls.order_by("-created_at").values_list("agent_id", "run_id", "created_at")
    latest = rows[: enough + _CALLERS_READ]
    made = [(agent, at) for agent, run_id, at in latest if agent and not run_id]
    return sum(at >= since for _agent, at in made) >= enough and not any(
        units.served(unit, agent) == unit.trial for agent in {agent for agent, _at in made}
    )
