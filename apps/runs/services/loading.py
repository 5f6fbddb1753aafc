"""Giving units to runs. A run keeps the version that it first loaded."""

from uuid import UUID

from apps.core import db
from apps.core.access import AGENT, Caller
from apps.runs import selectors
from apps.runs.models import Load, Run
from apps.runs.services import lifecycle, stream
from apps.wisunits import selectors as units
from apps.wisunits.models import State, Unit, Version

EVENT = "unit.loaded"


@db.atomic()
def load(*, actor: Caller, run_id: UUID, ref: str, version: str | None = None) -> Load:
    """Record the version, once. Rights are checked each time, so a withdrawn unit is not given."""
    actor.require(AGENT)
    run = selectors.locked_run(actor, run_id)
    lifecycle.require_open(run)
    unit = units.unit(actor, ref)
    given = version_for(actor, run, unit, version)
    stream.note_contact(run, actor)
    loaded, is_new = Load.objects.get_or_create(run=run, unit=unit, version=given)
    loaded.run, loaded.unit, loaded.version = run, unit, given
    if is_new:
        # Everyone reads a run's events, and a name can say too much.
        facts = {
            "wisunit_id": unit.pk,
            "version": given.number,
            "version_id": str(given.pk),
            "is_draft": given.state != State.PUBLISHED,
        }
        stream.record(EVENT, run, actor, facts, about="note")
    return loaded


def load_to_execute(agent: Caller, run_id: UUID, ref: str, version: str | None) -> str:
    return str(load(actor=agent, run_id=run_id, ref=ref, version=version).version_id)


def version_for(reader: Caller, run: Run, unit: Unit, asked: str | None = None) -> Version:
    """The one asked for, else the one that the run holds, else the one that it is served."""
    if which := asked or selectors.held_versions(run).get(unit.pk):
        return units.version(reader, unit, str(which))
    return units.served(unit, str(run.pk))
