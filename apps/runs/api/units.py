from functools import partial
from typing import Any
from uuid import UUID

from apps.core.access import AGENT, Caller
from apps.core.api import View, route
from apps.core.serializers import PageQuery, page_of, paginate
from apps.runs import replies, selectors
from apps.runs import serializers as shapes
from apps.runs.api import inputs
from apps.runs.api.runs import READERS
from apps.runs.services import loading
from apps.wisunits import cached


class UnitsView(View):
    @route("runs.units", who=READERS, query=PageQuery, returns=page_of(shapes.LoadOutput))
    def get(self, caller: Caller, run_id: UUID, **page: int) -> Any:
        """The versions of units that a run has loaded, oldest first."""
        loads = selectors.loads_in(selectors.run(caller, run_id))
        return paginate(loads, partial(replies.loads_for, caller), **page)

    @route("runs.load_unit", who=AGENT, body=inputs.LoadInput, returns=shapes.LoadReply)
    def post(self, caller: Caller, run_id: UUID, unit: str, version: str | None = None) -> Any:
        """Get a unit, and record its version in the run."""
        load = loading.load(actor=caller, run_id=run_id, ref=unit, version=version)
        return cached.whole(load.unit, load.version) | replies.news(load.run)
