from typing import Any
from uuid import UUID

from apps.core.access import AGENT, Caller, Role
from apps.core.api import View, route
from apps.core.serializers import WaitQuery, page_of, present_page
from apps.core.waiting import Answer, Hold
from apps.evolution import replies, selectors
from apps.evolution import serializers as shapes
from apps.evolution.models import Stage
from apps.evolution.services import candidates, course, rollouts, work
from apps.wisunits import selectors as units

_READERS = (Role.VIEWER, AGENT)


class TriggerView(View):
    @route(
        "evolutions.trigger",
        who=(Role.OPERATOR,),
        body=shapes.TriggerInput,
        returns=shapes.EvolutionOutput,
    )
    def post(self, caller: Caller, **wanted: Any) -> Any:
        """Start an evolution of a unit."""
        started = course.start(actor=caller, **wanted)
        work.try_now(started.pk)
        return Answer(_told(caller, started.pk), beside={"evolution_id": str(started.pk)})


class EvolutionsView(View):
    @route(
        "evolutions.list",
        who=_READERS,
        query=shapes.EvolutionQuery,
        returns=page_of(shapes.EvolutionBrief),
    )
    def get(
        self, caller: Caller, limit: int, offset: int, wisunit_id: str = "", **equal: Any
    ) -> Any:
        """Evolutions, newest first."""
        if wisunit_id:
            equal["unit"] = units.stored(caller, wisunit_id)
        rows = selectors.evolutions(caller, **equal)
        return present_page(shapes.EvolutionBrief, rows, limit=limit, offset=offset)


class EvolutionView(View):
    @route("evolutions.get", who=_READERS, query=WaitQuery, returns=shapes.EvolutionOutput)
    def get(self, caller: Caller, evolution_id: UUID, wait: float) -> Any:
        """One evolution. With `wait`, the reply comes once the hub has done its part."""
        found = selectors.evolution(caller, evolution_id)
        waits = wait and (found.stage == Stage.VERIFYING or work.has_work(found))
        hold = Hold((f"evolution/{evolution_id}",), wait) if waits else None
        return Answer(replies.evolution(caller, found), hold)


class CandidateView(View):
    @route(
        "evolutions.submit",
        who=(Role.OPERATOR, AGENT),
        body=shapes.CandidateInput,
        returns=shapes.EvolutionOutput,
    )
    def post(self, caller: Caller, evolution_id: UUID, **candidate: Any) -> Any:
        """Submit a candidate. If the reply says `verifying`, ask again with `wait`."""
        candidates.submit(actor=caller, evolution_id=evolution_id, **candidate)
        submitted = _told(caller, evolution_id)
        work.try_now(evolution_id)
        now = _told(caller, evolution_id)
        # This reply never says `awaiting_candidate`, which would read as "it was not taken".
        is_refused = now["stage"] == Stage.AWAITING_CANDIDATE
        return submitted | {"stage": Stage.VERIFYING.value} if is_refused else now


class ReleaseView(View):
    @route("evolutions.release", who=(Role.OPERATOR,), returns=shapes.EvolutionOutput)
    def post(self, caller: Caller, evolution_id: UUID) -> Any:
        """End the rollout now, and give every agent the new version."""
        rollouts.finish(actor=caller, evolution_id=evolution_id)
        return _told(caller, evolution_id)


class CancelView(View):
    @route(
        "evolutions.cancel",
        who=(Role.OPERATOR,),
        body=shapes.EvolutionEndInput,
        returns=shapes.EvolutionOutput,
    )
    def post(self, caller: Caller, evolution_id: UUID, reason: str = "") -> Any:
        """End it as failed, and withdraw a version that is rolling out."""
        course.cancel(actor=caller, evolution_id=evolution_id, reason=reason)
        return _told(caller, evolution_id)


def _told(caller: Caller, evolution_id: UUID) -> dict[str, Any]:
    return replies.evolution(caller, selectors.evolution(caller, evolution_id))
