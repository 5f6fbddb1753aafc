"""Asking for work with a person's key, written once for the sync and the async client."""

import time
import uuid
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypedDict

from ._caller import Caller
from ._errors import HubError, TaskFailed
from ._link import Link
from ._records import Json
from ._run import POLL_SECONDS
from ._values import check_keywords, exact

_ENDED = ("completed", "failed", "cancelled")


class Terms(TypedDict, total=False):
    task_id: str
    title: str
    priority: Literal["critical", "high", "medium", "low"]
    risk: dict[str, int]
    timeout_seconds: int
    max_retries: int
    retry_on_failure: bool
    task_type: str
    ask_model: bool


async def submit(caller: Caller, link: Link, agent_type: str, data: Json, terms: Terms) -> Json:
    check_keywords("submit_task", terms, Terms)
    task = _named({"agent_type": agent_type, "task_data": data, **terms})
    return await caller.result(link.submit("tasks.submit", task))


async def submit_many(caller: Caller, link: Link, tasks: Iterable[Mapping[str, Any]]) -> list[Json]:
    if not (named := [_named(task) for task in tasks]):
        return []
    return list((await caller.result(link.submit("tasks.submit_many", {"tasks": named})))["tasks"])


async def get(caller: Caller, link: Link, task_id: str, wait: float = 0) -> Json:
    return await caller.result(link.submit("tasks.get", _about(task_id, wait=wait)))


async def wait(caller: Caller, link: Link, task_id: str, seconds: float | None) -> Json:
    until = time.monotonic() + (float("inf") if seconds is None else seconds)
    while True:
        left = max(0, min(until - time.monotonic(), POLL_SECONDS))
        task = await get(caller, link, task_id, round(left, 3))
        if task["status"] in _ENDED:
            return task
        if time.monotonic() >= until:
            raise TimeoutError(f"The task {task_id} is still {task['status']}: {task['url']}")


async def cancel(caller: Caller, link: Link, task_id: str, reason: str) -> Json:
    try:
        return await caller.result(link.submit("tasks.cancel", _about(task_id, reason=reason)))
    except HubError as error:
        # Perhaps by this very request, whose first reply was lost.
        if error.code != "SCH_005" or error.details["status"] != "cancelled":
            raise
    return await get(caller, link, task_id)


async def invoke(caller: Caller, link: Link, agent_id: str, data: Json, terms: Terms) -> Any:
    check_keywords("invoke", terms, Terms)
    # The hub's own waiting mode gives up after a minute.
    body = _named({"agent_id": agent_id, "task_data": data, "mode": "async", **terms})
    task = await caller.result(link.submit("agents.invoke", body))
    task = await wait(caller, link, task["task_id"], None)
    if task["status"] != "completed":
        how = "failed" if task["status"] == "failed" else "was cancelled"
        message = f"The task {task['task_id']} {how}. {task['error']}".strip()
        raise TaskFailed(message, code="AG_INV_002", details=task)
    return task["result"]


def _named(task: Mapping[str, Any]) -> Json:
    """The id is made here, so that a request that is repeated is still one task."""
    return {"task_id": f"task-{uuid.uuid4().hex[:16]}", **exact(dict(task), "The task")}


def _about(task_id: str, **fields: Any) -> Json:
    # Over REST the id is a part of an address, where these would name another route.
    if "/" in task_id or task_id in ("", ".", "..", "claim", "batch"):
        raise HubError(f"There is no task {task_id!r}.", code="SCH_001")
    return {"task_id": task_id, **fields}
