"""What a case works with: a running hub, and the sizes that it was started with."""

import json
import resource
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import httpx
import psutil
from websockets.sync.client import ClientConnection, connect

MEMORY_MIB = 768


@dataclass(frozen=True)
class Sizes:
    """The limits that have a setting. No one client reaches the usual rate, so that is lowered."""

    queued_tasks: int = 100_000
    open_approvals: int = 1000
    requests: int = 100
    sign_ins: int = 10
    sandbox_seconds: int = 30
    # How far under that the code ends which has to succeed.
    sandbox_margin: int = 1

    def settings(self) -> dict[str, str]:
        return {
            "WISHUB_QUEUED_TASKS": str(self.queued_tasks),
            "WISHUB_OPEN_APPROVALS": str(self.open_approvals),
            "WISHUB_REQUESTS_PER_SECOND": str(self.requests),
            "WISHUB_SIGN_IN_FAILURES": str(self.sign_ins),
            "WISHUB_SANDBOX_SECONDS": str(self.sandbox_seconds),
        }


@dataclass(frozen=True)
class Reply:
    status: int
    # The message of a refusal, or else the whole body.
    text: str
    data: Any = None

    def accepted(self) -> Any:
        check(self.status < 300, f"Under the limit, it gave {self.status}: {self.text[:300]}")
        return self.data


@dataclass(frozen=True)
class Over:
    """The request that passes a limit, ready to send, and what it has to get."""

    send: Callable[[], Reply]
    status: int
    words: str
    # What it takes to reach the limit at all.
    after_seconds: float = 0

    def seconds_to_refuse(self) -> float:
        started = time.perf_counter()
        reply = self.send()
        seconds = time.perf_counter() - started - self.after_seconds
        is_right = reply.status == self.status and self.words in reply.text
        wanted = f"not {self.status} with {self.words!r}"
        check(is_right, f"Over the limit, it gave {reply.status}, {wanted}: {reply.text[-300:]}")
        return seconds


class Trial:
    def __init__(self, url: str, admin_key: str, server_pid: int, sizes: Sizes) -> None:
        self.url, self.admin_key, self.sizes = url, admin_key, sizes
        self.http = httpx.Client(base_url=url, timeout=150, trust_env=False)
        # Past it an allocation fails, and the request with it.
        cap = MEMORY_MIB << 20, resource.RLIM_INFINITY
        psutil.Process(server_pid).rlimit(resource.RLIMIT_DATA, cap)

    def once(self, method: str, path: str, content: Any = None, key: str = "") -> Reply:
        headers = {"Authorization": f"Bearer {key or self.admin_key}"}
        response = self.http.request(method, f"/api/v1{path}", content=content, headers=headers)
        body = response.json()
        text = response.text if response.is_success else body["error"]["message"]
        return Reply(response.status_code, text, body.get("data"))

    def ask(self, method: str, path: str, body: Any = None, key: str = "") -> Reply:
        """Keeps within the lowered rate, which is not the limit that is being tried."""
        content = body if body is None or isinstance(body, bytes) else json.dumps(body)
        while "requests a second" in (reply := self.once(method, path, content, key)).text:
            time.sleep(0.1)
        return reply

    def post(self, path: str, key: str = "", /, **body: Any) -> Any:
        return self.ask("POST", path, body, key).accepted()

    def new_agent(self) -> tuple[str, str]:
        """Its key, and a run of its own. Its tool `read` is allowed, and any other waits."""
        name = f"agent-{uuid.uuid4().hex[:8]}"
        fields = {"agent_id": name, "agent_name": name, "agent_type": name, "level": "confirm"}
        key = self.post("/agents/register", **fields)["key"]
        hints = {"read": {"readOnlyHint": True, "openWorldHint": False}, "delete": {}}
        tools = [
            {"name": tool, "inputSchema": {"type": "object"}, "annotations": annotations}
            for tool, annotations in hints.items()
        ]
        self.ask("PUT", f"/agents/{name}/tools", {"tools": tools}, key).accepted()
        self.post(f"/agents/{name}/tools/verify")
        return key, self.post("/runs", key, title="At the limit")["run_id"]

    def socket(self, key: str) -> ClientConnection:
        return connect(
            f"ws{self.url.removeprefix('http')}/ws/v1",
            additional_headers={"Authorization": f"Bearer {key}"},
            proxy=None,
            compression=None,
            max_size=None,
            max_queue=None,
            open_timeout=60,
        )


def heard(socket: ClientConnection) -> Reply:
    message = json.loads(socket.recv(150))
    if message["type"] == "error":
        return Reply(message["payload"]["status"], message["payload"]["message"])
    return Reply(200, "", message["payload"])


def check(holds: object, otherwise: str) -> None:
    if not holds:
        raise AssertionError(otherwise)
