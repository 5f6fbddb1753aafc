"""What callers are told while the database is away or the disk is full. Nothing is repeated."""

import base64
import os
from typing import Any

import httpx
import redis
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from benchmarks.faults.rest import Rest
from benchmarks.faults.waiting import Failure, require


def refusal(response: httpx.Response, *statuses: int) -> str:
    """The message of an answer that has to be one of the hub's errors, with such a status."""
    asked = f"{response.request.method} {response.request.url}"
    seen = f"{asked} gave {response.status_code}: {response.text[:300]}"
    require(response.status_code in statuses and response.json()["status"] == "error", seen)
    return str(response.json()["error"]["message"])


def expect_no_database(server: Rest) -> None:
    task = {"agent_type": "nobody", "task_data": {}}
    for response in server.http.get("/health"), server.http.post("/tasks", json=task):
        message = refusal(response, 503)
        require("database" in message, f"This does not name the database: {message}")
        require("Retry-After" in response.headers, "A 503 has no Retry-After.")
    page = server.http.get(f"{server.url}/", headers={"Cookie": f"sessionid={'a' * 32}"})
    require(page.status_code == 503, f"The home page gave {page.status_code}.")
    require("database" in page.text, "The home page does not name the database.")
    address, headers = f"ws{server.url.removeprefix('http')}/ws/v1", dict(server.http.headers)
    key = {"Authorization": headers["authorization"]}
    try:
        with connect(address, additional_headers=key, proxy=None, open_timeout=60) as socket:
            socket.recv(60)
    except ConnectionClosed as closed:
        require(closed.rcvd and closed.rcvd.code == 4503, f"A new socket was {closed}.")
    except Exception as error:
        raise Failure(f"A new socket was not closed with 4503: {error!r}") from error


def count_listeners(redis_port: int) -> int:
    """The servers that get hints through Redis, and need not wait for the audit log."""
    with redis.Redis("127.0.0.1", redis_port, socket_timeout=60) as client:
        channels: Any = client.pubsub_channels("*.hints")
        counts: Any = client.pubsub_numsub(*channels)
    return sum(count for _channel, count in counts)


def spool_once(server: Rest) -> None:
    """Python picks its temporary folder on first use, and would pass over one that is full."""
    refusal(server.http.post("/tasks", content=b" " * 200_000), 400)


def expect_no_room(server: Rest) -> None:
    """A body that fits in memory, one that a server spools to disk, and an upload."""
    skill = "---\nname: no-room\ndescription: There is no room for it.\n---\nText.\n"
    for size in 20_000, 2_000_000:
        files = {"data.bin": {"base64": base64.b64encode(os.urandom(size)).decode()}}
        refusal(server.http.post("/wisunits", json={"skill_md": skill, "files": files}), 503, 507)
    for size in 20_000, 6_000_000:
        upload = (skill + "More text.\n" * (size // 11)).encode()
        refusal(server.http.post("/skills/import?filename=SKILL.md", content=upload), 503, 507)
