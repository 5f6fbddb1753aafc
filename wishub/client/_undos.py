"""Serving the undo calls of a run that was rolled back."""

from collections.abc import Container

from ._by_hand import Execute, carry_out
from ._caller import Caller
from ._errors import AlreadyStarted, Refused, RunEnded
from ._link import Link
from ._proposal import Proposal
from ._records import Json
from ._run import ENDED, ERRAND_SECONDS, RunState
from ._transport import log

POLL_SECONDS = 1.0
# How long the first undo waits for the run's other tools to return.
TOOL_SECONDS = 30.0
_PAGE_SIZE = 100


async def serve(caller: Caller, run: RunState, execute: Execute, *, relative_paths: bool) -> int:
    """One at a time and in order; returns how many ran. What is cut short stays on the hub."""
    if not run.next_undo() or not run.undoing.acquire(blocking=False):
        return 0
    ran = 0
    try:
        await run.wait_for_tools(caller, TOOL_SECONDS)
        while message := run.next_undo():
            proposal = await _decided(caller, run, message["data"], relative_paths)
            if proposal.executing_elsewhere:
                log.info("Another process is rolling back the run: %s", run.url)
                break
            ran += await _run_if_allowed(caller, proposal, execute)
            await caller.wait(run.finish_undo(message), ERRAND_SECONDS)
    finally:
        run.undoing.release()
    return ran


async def serve_ended(
    caller: Caller, link: Link, execute: Execute, *, relative_paths: bool, but_for: Container[str]
) -> int:
    """Serve the agent's ended runs, newest first."""
    ran = 0
    for run_id in await _ended_with_messages(caller, link):
        if run_id in but_for:
            continue
        run = RunState(link, await caller.result(link.submit("runs.get", {"run_id": run_id})))
        while cancelled := run.take_call_by_hand():
            run.acknowledge([cancelled["message_id"]])
        ran += await serve(caller, run, execute, relative_paths=relative_paths)
    return ran


async def _ended_with_messages(caller: Caller, link: Link) -> list[str]:
    """All the pages first, because serving a run takes it off the list."""
    found: list[str] = []
    offset = 0
    while offset is not None:
        query = {"has_messages": True, "limit": _PAGE_SIZE, "offset": offset}
        page = await caller.result(link.submit("runs.list", query))
        found += [run["run_id"] for run in page["items"] if run["status"] in ENDED]
        offset = page["next_offset"]
    return found


async def _decided(caller: Caller, run: RunState, call: Json, relative_paths: bool) -> Proposal:
    proposal = Proposal(
        run, call["tool"], call["arguments"], {"key": call["key"]}, relative_paths=relative_paths
    )
    await proposal.open(caller)
    if proposal.waiting:
        log.warning("The undo by %s is waiting for a person: %s", proposal.tool, proposal.url)
    while proposal.waiting:
        # No long poll: an undo is not withdrawn when its wait is interrupted, so a poll left
        # behind would claim it with nobody there to run it.
        await caller.sleep(POLL_SECONDS)
        await proposal.poll(caller, 0)
    return proposal


async def _run_if_allowed(caller: Caller, proposal: Proposal, execute: Execute) -> bool:
    try:
        action = proposal.verdict()
    except (AlreadyStarted, Refused, RunEnded):
        status = (proposal.reply or {}).get("status")
        log.warning("The undo by %s did not run (%s): %s", proposal.tool, status, proposal.run.url)
        return False
    if action.execute:
        await carry_out(caller, proposal.run, action, execute)
    return action.execute
