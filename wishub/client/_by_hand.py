"""Serving the calls that a person makes by hand after taking over a run."""

from collections.abc import Awaitable, Callable
from typing import Any

from ._caller import Caller
from ._errors import HubError
from ._proposal import Proposal
from ._records import Action, Json
from ._run import ERRAND_SECONDS, RunState
from ._transport import log
from ._values import describe

# Runs an action and gives its output and, if it failed, why.
Execute = Callable[[Action], Awaitable[tuple[Any, str | None]]]


async def serve_calls_by_hand(
    caller: Caller, run: RunState, execute: Execute, *, relative_paths: bool
) -> None:
    while message := run.take_call_by_hand():
        try:
            await _serve(caller, run, message["data"], execute, relative_paths)
        except HubError as error:
            # The agent did not ask for this call, so its refusal is not the agent's error.
            log.warning("A call made by hand did not run: %s", error)
        finally:
            acknowledged = run.acknowledge([message["message_id"]])
        await caller.wait(acknowledged, ERRAND_SECONDS)


async def _serve(
    caller: Caller, run: RunState, call: Json, execute: Execute, relative_paths: bool
) -> None:
    proposal = Proposal(
        run, call["tool"], call["arguments"], {"key": call["key"]}, relative_paths=relative_paths
    )
    action = await proposal.settle(caller)
    if not action.execute:
        return
    try:
        output, error = await execute(action)
    except BaseException as raised:
        await run.report(caller, action, error=describe(raised))
        if not isinstance(raised, Exception):
            raise
    else:
        await run.report(caller, action, output, error=error)
