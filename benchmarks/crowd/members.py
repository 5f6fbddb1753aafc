"""The crowd, in a process of its own. Each member has a socket, and uses it as its client would.

It prints a line when all are in place. A line on its input makes the viewers fetch pages too.
"""

import asyncio
import gc
import json
import resource
import sys
import time
from typing import Any

import httpx
from websockets.asyncio.client import ClientConnection, connect

_ARRIVING_AT_ONCE = 4
_WAIT_SECONDS = 60


class Crowd:
    def __init__(self, url: str, key: str, cookies: dict[str, str]) -> None:
        self._url, self._key = url, key
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=None)
        self._http = httpx.AsyncClient(
            base_url=url, cookies=cookies, limits=limits, timeout=120, trust_env=False
        )
        self._door = asyncio.Semaphore(_ARRIVING_AT_ONCE)
        self.arrived: asyncio.Queue[None] = asyncio.Queue()
        self.fetches_pages = False

    async def wait_for_a_person(self, name: str) -> None:
        async with self._door:
            names = {"agent_id": name, "agent_name": name, "agent_type": "crowd"}
            registered = await self._http.post(
                "/api/v1/agents/register", json=names, headers=_bearing(self._key)
            )
            link = await self._connect(registered.raise_for_status().json()["data"]["key"])
            run = await _ask(link, "runs.start", title="Wait")
            call = {"key": "k", "claim": "c", "tool": "erase", "arguments": {"path": "/a"}}
            call["run_id"] = run["run_id"]
            reply = await _ask(link, "actions.propose", **call)
        self.arrived.put_nowait(None)
        while reply["status"] == "pending":
            reply = await _ask(link, "actions.propose", wait=_WAIT_SECONDS, **call)
        raise SystemExit(f"{name} no longer waits: its call is {reply['status']}.")

    async def watch_the_inbox(self) -> None:
        link, changed = await self._connect(self._key), asyncio.Event()
        await _ask(link, "subscribe", stream="inbox")
        self.arrived.put_nowait(None)
        async with asyncio.TaskGroup() as group:
            group.create_task(self._refresh(changed))
            async for _notice in link:
                if self.fetches_pages:
                    changed.set()
            raise SystemExit("A viewer's socket has closed.")

    async def _refresh(self, changed: asyncio.Event) -> None:
        """At the pace of the pages' own script."""
        while await changed.wait():
            changed.clear()
            started = time.monotonic()
            (await self._http.get("/inbox", headers={"X-Refresh": "1"})).raise_for_status()
            await asyncio.sleep(min(3 * (time.monotonic() - started), 5) + 0.05)

    async def _connect(self, key: str) -> ClientConnection:
        address = f"ws{self._url.removeprefix('http')}/ws/v1"
        return await connect(
            address, additional_headers=_bearing(key), proxy=None, compression=None, open_timeout=60
        )


async def _ask(link: ClientConnection, topic: str, **payload: Any) -> Any:
    await link.send(
        json.dumps({"message_id": 1, "type": "request", "topic": topic, "payload": payload})
    )
    if (reply := json.loads(await link.recv()))["type"] != "response":
        raise SystemExit(f"{topic} failed: {reply['payload']}")
    return reply["payload"]


def _bearing(key: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"}


async def _gather(crowd: Crowd, agents: int, viewers: int) -> None:
    async with asyncio.TaskGroup() as group:
        for number in range(agents):
            group.create_task(crowd.wait_for_a_person(f"waiting-{number}"))
        for _ in range(agents):
            await crowd.arrived.get()
        for _ in range(viewers):
            group.create_task(crowd.watch_the_inbox())
            await crowd.arrived.get()
        # Its pauses would take a core from the hub, which real agents on other machines do not.
        gc.freeze()
        print("All are in place.", flush=True)
        await asyncio.to_thread(sys.stdin.readline)
        crowd.fetches_pages = True


if __name__ == "__main__":
    _soft, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65_536), most))
    given = json.loads(sys.stdin.readline())
    asyncio.run(_gather(Crowd(**given["hub"]), given["agents"], given["viewers"]))
