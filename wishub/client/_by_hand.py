"""Serving the calls that a person makes by hand after taking over a run."""

from collections.abc import Awaitable, Callable

from ._caller import Caller
from ._errors import HubError
from ._proposal import Proposal
from ._records import Action, Json
from ._run import ERRAND_SECONDS, RunState
from ._transport import log

# Runs an action and gives what to report: its `output` or `error`, and any further facts.
Execute = Callable[[Action], Awaitable[Json]]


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
    if action.execute:
        await carry_out(caller, run, action, execute)


async def carry_out(caller: Caller, run: RunState, action: Action, execute: Execute) -> None:
    """Run a call that the agent's own code did not make. Its failure goes to the hub alone."""
    try:
        result = await execute(action)
    except BaseException as raised:
        await run.report_raised(caller, action, raised)
        if not isinstance(raised, Exception):
            raise
    else:
        await run.report(caller, action, **result)
