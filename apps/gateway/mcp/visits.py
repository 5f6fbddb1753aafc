"""Who asks, and for which run."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar
from uuid import UUID

from apps.core.access import AGENT, Caller
from apps.core.errors import Invalid
from apps.runs import selectors as runs
from apps.runs.services import loading
from apps.wisunits import selectors
from apps.wisunits.models import Unit, Version

T = TypeVar("T")

# A model seldom knows its run, but the program that connects it does.
RUN_HEADER = "X-WisHub-Run"


@dataclass(frozen=True)
class Visit:
    """With no run named, none is guessed: an agent may have many, and a wrong record misleads."""

    caller: Caller
    run: str = ""

    @property
    def run_id(self) -> UUID | None:
        if not self.run:
            return None
        self.caller.require(AGENT)
        try:
            return UUID(self.run)
        except ValueError:
            raise Invalid(f"run_id or {RUN_HEADER}: A run's id is a UUID.") from None

    def version_of(self, unit: Unit, asked: str | None = None) -> Version:
        """What this caller would be given. Nothing is recorded."""
        if run_id := self.run_id:
            return loading.version_for(self.caller, runs.bare_run(self.caller, run_id), unit, asked)
        return selectors.version(self.caller, unit, asked)

    def load(self, unit: Unit, read: Callable[[Version], T], asked: str | None = None) -> T:
        """It is read first, so that a request for a file that is not there records nothing."""
        version = self.version_of(unit, asked)
        result = read(version)
        if run_id := self.run_id:
            which = asked and str(version.pk)
            load = loading.load(actor=self.caller, run_id=run_id, ref=unit.pk, version=which)
            # A parallel request may have settled the run on another version meanwhile.
            return result if load.version == version else read(load.version)
        return result

    def held_versions(self) -> dict[str, UUID]:
        run_id = self.run_id
        return runs.held_versions(runs.bare_run(self.caller, run_id)) if run_id else {}
