from typing import Any
from uuid import UUID

from django.conf import settings
from django.urls import path

from apps.core import limits, payloads, waiting
from apps.core.access import AGENT, Caller, Role
from apps.core.api import View, route
from apps.core.errors import HubError, Invalid
from apps.core.serializers import WaitQuery, page_of, present, present_page
from apps.core.waiting import Answer, Hold
from apps.executions import errors, selectors, services
from apps.executions import serializers as shapes
from apps.executions.models import Execution
from apps.wisunits import selectors as units

_READERS = (Role.VIEWER, AGENT)
_CALLERS = (Role.OPERATOR, AGENT)


class ExecuteView(View):
    @route(
        "executions.start", who=_CALLERS, body=shapes.ExecuteInput, returns=shapes.ExecutionOutput
    )
    def post(self, caller: Caller, ref: str, **call: Any) -> Any:
        """Run a unit's code, or one of a skill's scripts."""
        is_async = call.pop("async")
        started = waiting.once("execution", lambda: services.start(actor=caller, ref=ref, **call))
        execution = selectors.execution(caller, started)
        if execution.status == Execution.Status.FAILED and not is_async:
            raise _failure(caller, execution)
        return _answer(caller, execution, 0 if is_async else _patience())


class ExecutionsView(View):
    @route(
        "executions.list",
        who=_READERS,
        query=shapes.ExecutionsQuery,
        returns=page_of(shapes.ExecutionSummaryOutput),
    )
    def get(
        self, caller: Caller, limit: int, offset: int, wisunit_id: str = "", **equal: Any
    ) -> Any:
        """Executions, newest first. An agent sees its own."""
        if wisunit_id:
            equal["unit"] = units.stored(caller, wisunit_id)
        rows = selectors.listed(caller, **equal)
        return present_page(shapes.ExecutionSummaryOutput, rows, limit=limit, offset=offset)


class ExecutionView(View):
    @route("executions.get", who=_READERS, query=WaitQuery, returns=shapes.ExecutionOutput)
    def get(self, caller: Caller, execution_id: UUID, wait: float) -> Any:
        """An execution and its trace."""
        return _answer(caller, selectors.execution(caller, execution_id), wait)


class ReplayView(View):
    @route(
        "executions.replay",
        who=_CALLERS,
        body=shapes.ExecutionReplayInput,
        returns=shapes.ExecutionOutput,
    )
    def post(self, caller: Caller, execution_id: UUID, **call: bool) -> Any:
        """Run it again against its trace, with no network. `same` says how that came out."""
        started = waiting.once(
            "execution", lambda: services.replay(actor=caller, execution_id=execution_id)
        )
        execution = selectors.execution(caller, started)
        return _answer(caller, execution, 0 if call["async"] else _patience())


def _patience() -> float:
    return float(max(limits.WAIT_SECONDS, settings.WISHUB_SANDBOX_SECONDS + 5))


def _shown(caller: Caller, execution: Execution) -> dict[str, Any]:
    data = present(shapes.ExecutionOutput, execution)
    # Anyone may replay, so a replay would unmask what someone else was given.
    if execution.is_by(caller) and not execution.replay_of_id:
        data["outputs"] = payloads.storable(execution.whole_outputs())
    return data


def _answer(caller: Caller, execution: Execution, seconds: float) -> Answer:
    waits = seconds and not execution.has_ended
    hold = Hold((f"execution/{execution.pk}",), seconds) if waits else None
    return Answer(_shown(caller, execution), hold)


def _failure(caller: Caller, execution: Execution) -> HubError:
    shown = _shown(caller, execution)
    details = {name: shown[name] for name in ("execution_id", "execution_time", "outputs", "logs")}
    codes = (errors.FAILED, errors.TIMED_OUT, errors.NoSandbox.code)
    kind = Invalid if execution.error_code in codes else HubError
    return kind(execution.error, code=execution.error_code, details=details)


urlpatterns = [
    path("wisunits/<str:ref>/execute", ExecuteView.as_view()),
    path("executions", ExecutionsView.as_view()),
    path("executions/<uuid:execution_id>", ExecutionView.as_view()),
    path("executions/<uuid:execution_id>/replay", ReplayView.as_view()),
]
