"""How an evolution starts and ends, and what new feedback does to it."""

from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.core import db, sweeps
from apps.core.access import SYSTEM, Caller, Role
from apps.core.errors import Conflict, Invalid
from apps.evolution import selectors
from apps.evolution.models import Evolution, Stage, Status, Tally, Trigger
from apps.evolution.services import rollouts, states
from apps.runs.models import Load
from apps.safety import storage
from apps.scheduling import built_in
from apps.trust import selectors as standings
from apps.trust import services as trust
from apps.wisunits import registry
from apps.wisunits.models import Status as UnitStatus
from apps.wisunits.models import Unit
from apps.wisunits.namespaces import Rights

IDLE = timedelta(days=7)


def start(*, actor: Caller, ref: str, trigger: str = Trigger.MANUAL, reason: str = "") -> Evolution:
    """A trigger other than `manual` must hold."""
    actor.require(Role.OPERATOR)
    with db.atomic():
        registry.lock()
        unit = selectors.unit(actor, ref)
        Rights(actor).require_write(unit.namespace)
        if running := selectors.under_way(unit.pk):
            message, details = (
                _("This unit is already evolving."),
                {"evolution_id": str(running.pk)},
            )
            raise Invalid(message, code="EVL_003", details=details)
        if trigger != Trigger.MANUAL:
            if trigger not in (holding := _triggers(unit)):
                message = _("The trigger %(name)s does not hold. Use manual to start anyway.")
                raise Invalid(message % {"name": trigger}, code="EVL_003")
            reason = f"{holding[trigger]} {reason}".strip()
        return _begin(unit, trigger, storage.hide(reason), actor)


def cancel(*, actor: Caller, evolution_id: UUID, reason: str = "") -> Evolution:
    """End it as failed, and withdraw a version that is rolling out."""
    actor.require(Role.OPERATOR)
    with states.changing(actor, selectors.evolution(actor, evolution_id).pk) as (writer, evolution):
        Rights(actor).require_write(evolution.unit.namespace)
        if not evolution.is_open:
            raise Conflict(_("This evolution has ended."), code="evolution_ended")
        rollouts.withdraw(
            writer, evolution, f"{actor.name} ended it. {storage.hide(reason)}".strip()
        )
    return evolution


def consider(unit_id: str) -> Evolution | None:
    """Act on the unit's feedback. Gives the evolution that this started, if any."""
    if running := selectors.under_way(unit_id):
        if running.stage == Stage.ROLLING_OUT:
            rollouts.consider(running.pk)
        return None
    units = Unit.objects.select_related("current").filter(status=UnitStatus.PUBLISHED)
    units = units.filter(pk=unit_id).exclude(namespace=built_in.NAMESPACE)
    # First without the lock, since nearly always there is nothing to do.
    if (unit := units.first()) is None or not _triggers(unit):
        return None
    with db.atomic():
        registry.lock()
        if selectors.under_way(unit_id) or (unit := units.first()) is None:
            return None
        for trigger, reason in _triggers(unit).items():
            return _begin(unit, trigger, reason, SYSTEM)
    return None


def consider_new_feedback() -> None:
    def look_at(tally_id: int) -> None:
        tally = Tally.objects.filter(pk=tally_id)
        with db.atomic():
            tally.update(is_new=False)
        consider(tally.values_list("version__unit", flat=True).get())

    sweeps.each(Tally.objects.filter(is_new=True), look_at)


def end_the_idle() -> None:
    def end(evolution_id: UUID) -> None:
        with states.changing(SYSTEM, evolution_id) as (_writer, evolution):
            if not evolution.is_open or evolution.moved_at > timezone.now() - IDLE:
                return
            if evolution.stage == Stage.ROLLING_OUT:
                rollouts.ask(evolution)
            else:
                states.end(evolution, SYSTEM, error="Nothing happened for 7 days.")

    idle = Evolution.objects.filter(status=Status.IN_PROGRESS, moved_at__lte=timezone.now() - IDLE)
    sweeps.each(idle.exclude(stage=Stage.ROLLING_OUT, approval__status="pending"), end)


def follow_units(units: Sequence[Unit]) -> None:
    """An evolution is of one version. If a person puts another in its place, it is over."""
    changed = {unit.pk: unit for unit in units}
    for pk in Evolution.objects.filter(unit__in=changed, status=Status.IN_PROGRESS).values_list(
        "pk", flat=True
    ):
        evolution = states.fresh(pk)
        unit, candidate = changed[evolution.unit_id], evolution.candidate
        if unit.status != UnitStatus.PUBLISHED:
            states.end(evolution, SYSTEM, error=f"The unit was {unit.status}.")
        elif candidate and unit.current_id == candidate.version_id:
            states.end(evolution, SYSTEM)
        elif unit.current_id != evolution.base_id:
            states.end(evolution, SYSTEM, error=f"Version {unit.version} became current meanwhile.")


def have_agents_relearn(unit: Unit) -> None:
    loads = Load.objects.filter(unit=unit, created_at__gt=timezone.now() - standings.WINDOW)
    relying = loads.values_list("run__agent", "run__owner", "run__task_type").distinct()
    for agent_id, owner_id, task_type in sorted(relying):
        trust.relearn(agent_id, owner_id, task_type, unit.pk)


def _triggers(unit: Unit) -> dict[str, str]:
    return selectors.holding(unit.head, selectors.fresh_feedback(unit.head))


def _begin(unit: Unit, trigger: str, reason: str, actor: Caller) -> Evolution:
    evolution = Evolution.objects.create(
        unit=unit, base=unit.head, trigger=trigger, reason=reason, started_by=actor.name
    )
    states.record(evolution, "started", actor, trigger=trigger, version=unit.version)
    return evolution
