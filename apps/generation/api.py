from typing import Any
from uuid import UUID

from django.urls import path

from apps.core import waiting
from apps.core.access import AGENT, Caller, Role
from apps.core.api import View, route
from apps.core.errors import HubError, Invalid
from apps.core.serializers import WaitQuery, page_of, present, present_page
from apps.core.waiting import Answer, Hold
from apps.generation import errors, selectors, services
from apps.generation import serializers as shapes
from apps.generation.models import Generation
from apps.wisunits import drafts

_READERS = (Role.VIEWER, AGENT)


class GenerateView(View):
    @route(
        "generations.start",
        who=(Role.OPERATOR, AGENT),
        query=shapes.GenerateQuery,
        body=shapes.GenerateInput,
        returns=shapes.GenerationOutput,
    )
    def post(self, caller: Caller, wait: float, **wanted: Any) -> Any:
        """Have the model draft a unit. Unless `wait` is 0, a failure is an error."""
        started = waiting.once("generation", lambda: services.start(actor=caller, **wanted).pk)
        generation = selectors.generation(caller, started)
        if wait and generation.error:
            kind = HubError if generation.error_code == errors.NO_DRAFT else Invalid
            details = {"generation_id": str(started)}
            raise kind(generation.error, code=generation.error_code, details=details)
        return _answer(caller, generation, wait)


class GenerationsView(View):
    @route(
        "generations.list",
        who=_READERS,
        query=shapes.GenerationsQuery,
        returns=page_of(shapes.GenerationSummaryOutput),
    )
    def get(self, caller: Caller, limit: int, offset: int, **equal: Any) -> Any:
        """Generations, newest first. An agent sees its own."""
        rows = selectors.generations(caller, **equal)
        return present_page(shapes.GenerationSummaryOutput, rows, limit=limit, offset=offset)


class GenerationView(View):
    @route("generations.get", who=_READERS, query=WaitQuery, returns=shapes.GenerationOutput)
    def get(self, caller: Caller, generation_id: UUID, wait: float) -> Any:
        """One generation. With `wait`, the reply comes when it has ended."""
        return _answer(caller, selectors.generation(caller, generation_id), wait)


def _answer(caller: Caller, generation: Generation, wait: float) -> Answer:
    version = generation.version
    request = drafts.request_for(version) if version else None
    data = present(shapes.GenerationSummaryOutput, generation) | {
        "wisdom_core": version.document if version else None,
        "approval_id": str(request.pk) if request else None,
        "waiting_for": selectors.clearance(generation).waiting,
        "duplicates": selectors.lookalikes(caller, generation),
    }
    hold = Hold((f"generation/{generation.pk}",), wait) if wait and generation.is_open else None
    return Answer(data, hold, {name: data[name] for name in ("generation_id", "wisdom_core_id")})


urlpatterns = [
    path("wisdom-cores/generate", GenerateView.as_view()),
    path("generations", GenerationsView.as_view()),
    path("generations/<uuid:generation_id>", GenerationView.as_view()),
]
