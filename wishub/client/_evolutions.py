"""Answering an evolution with a candidate, written once for the sync and the async client."""

from ._caller import Caller
from ._link import Link
from ._records import Json
from ._run import POLL_SECONDS, RunState, without_none


async def listed(caller: Caller, link: Link, unit: str | None, stage: str | None) -> list[Json]:
    asked = without_none(wisunit_id=unit, stage=stage, status="in_progress", limit=100)
    return list((await caller.result(link.submit("evolutions.list", asked)))["items"])


async def get(caller: Caller, link: Link, evolution_id: str, wait: float = 0) -> Json:
    asked = {"evolution_id": evolution_id, "wait": wait}
    return await caller.result(link.submit("evolutions.get", asked))


async def submit(
    caller: Caller, link: Link, run: RunState | None, evolution_id: str, updates: Json, note: str
) -> Json:
    given = without_none(updates=updates, note=note, run_id=run.run_id if run else None)
    reply = await caller.result(
        link.submit("evolutions.submit", given | {"evolution_id": evolution_id})
    )
    # Only once, since its namespace may have it wait days for reviewers.
    if reply["stage"] == "verifying":
        reply = await get(caller, link, evolution_id, POLL_SECONDS)
    return reply
