"""The routes of the agents that do the work."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.utils import timezone

from apps.core import waiting
from apps.core.access import AGENT, Caller
from apps.core.api import View, route
from apps.core.serializers import WaitQuery
from apps.core.waiting import Answer, Hold
from apps.scheduling import replies
from apps.scheduling import serializers as shapes
from apps.scheduling.services import attempts, claims


class ClaimView(View):
    @route(
        "tasks.claim",
        who=AGENT,
        query=WaitQuery,
        body=shapes.ClaimInput,
        returns=shapes.ClaimOutput,
    )
    def post(self, caller: Caller, wait: float, **asked: Any) -> Any:
        """Take tasks, or wait for one. An agent is online while it waits."""
        until = waiting.once("until", lambda: timezone.now() + timedelta(seconds=wait))
        tasks, was_full = claims.claim(actor=caller, until=until if wait else None, **asked)
        given = [replies.assignment(task) for task in tasks]
        data = {"task": given[0] if given else None, "tasks": given}
        if given or not wait:
            return data
        lines = [f"line/{line}" for line in claims.lines_of(caller.name)]
        own = "task" if was_full else "task.offered"
        topics = (f"{own}@{caller.name}", f"agent/{caller.name}", "halt", *lines)
        return Answer(data, Hold(topics, wait, lambda: claims.stop_waiting(caller.name, until)))


class HeartbeatView(View):
    @route(
        "tasks.heartbeat",
        who=AGENT,
        query=shapes.HeartbeatQuery,
        body=shapes.LeaseInput,
        returns=shapes.LeaseOutput,
    )
    def post(self, caller: Caller, wait: float, **lease: str) -> Any:
        """Renew the lease. With `wait`, the 409 of a cancellation comes the moment it happens."""
        task = attempts.heartbeat(actor=caller, **lease)
        seconds = min(wait, settings.WISHUB_LEASE_SECONDS / 3)
        hold = Hold((replies.topic(task),), seconds) if wait else None
        return Answer(replies.lease(caller, task), hold)


def _complete_together(caller: Caller, given: list[dict[str, Any]]) -> list[Any]:
    done = attempts.complete_together(actor=caller, given=given)
    return [task and replies.lease(caller, task) for task in done]


class CompleteView(View):
    @route(
        "tasks.complete",
        who=AGENT,
        body=shapes.CompleteInput,
        returns=shapes.LeaseOutput,
        together=_complete_together,
    )
    def post(self, caller: Caller, **result: Any) -> Any:
        """Hand in the result. One that lacks evidence is `pending` until a person has seen it."""
        return replies.lease(caller, attempts.complete(actor=caller, **result))


class FailView(View):
    @route("tasks.fail", who=AGENT, body=shapes.FailInput, returns=shapes.LeaseOutput)
    def post(self, caller: Caller, **failure: Any) -> Any:
        """End the attempt as failed."""
        return replies.lease(caller, attempts.fail(actor=caller, **failure))


class ReleaseView(View):
    @route("tasks.release", who=AGENT, body=shapes.LeaseInput, returns=shapes.LeaseOutput)
    def post(self, caller: Caller, **lease: str) -> Any:
        """Give the task back for another agent, at no cost to its retries."""
        return replies.lease(caller, attempts.release(actor=caller, **lease))
