"""The MCP server behind the proxy, whatever carries its messages."""

import asyncio
import itertools
import json
import math
import uuid
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable
from typing import Protocol

from .._records import Json
from . import jsonrpc


class UpstreamGone(Exception):
    """The connection ended for good, without an answer."""


class UpstreamFailed(Exception):
    """One request got no answer. The next one may."""

    def __init__(self, reason: str, *, may_have_arrived: bool = False) -> None:
        super().__init__(reason)
        self.may_have_arrived = may_have_arrived


class SessionExpired(UpstreamFailed):
    """The server turned a request away because it no longer knows the session."""


class Upstream(ABC):
    gone_reason: str
    """What a request is told if the connection ends first."""
    list_seconds = math.inf
    """How long a tool list that names no lifetime is believed."""

    def __init__(self) -> None:
        # Random, so that our ids cannot collide with those of the client's relayed requests.
        self._prefix = f"wishub-{uuid.uuid4().hex[:8]}-"
        self._ids = itertools.count(1)
        self._waiting: dict[str, asyncio.Future[Json | Exception]] = {}
        self._gone = False

    @abstractmethod
    def send(self, message: Json) -> None: ...

    @abstractmethod
    async def stop(self) -> int | None:
        """Quick, as MCP clients give the proxy about two seconds. Returns any exit status."""

    @abstractmethod
    def _incoming(self) -> AsyncIterator[Json]: ...

    async def request(self, method: str, params: Json) -> Json:
        """Ask under an id of our own, and return the whole response."""
        if self._gone:
            raise UpstreamGone
        request_id = self._new_id()
        answer: asyncio.Future[Json | Exception] = asyncio.get_running_loop().create_future()
        self._waiting[request_id] = answer
        self.send({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params})
        try:
            response = await answer
        except asyncio.CancelledError:
            self.send(jsonrpc.notification(jsonrpc.CANCELLED, {"requestId": request_id}))
            raise
        finally:
            del self._waiting[request_id]
        if isinstance(response, Exception):
            raise response
        return response

    async def read(self, deliver: Callable[[Json], None]) -> None:
        """Until the server's output ends, pass on all but the answers to our own requests."""
        try:
            async for message in self._incoming():
                if "method" in message or not self._settle(message.get("id"), message):
                    deliver(message)
        finally:
            self._gone = True
            for request_id in self._waiting:
                self._settle(request_id, UpstreamGone())

    def _new_id(self) -> str:
        return f"{self._prefix}{next(self._ids)}"

    def _settle(self, request_id: object, outcome: Json | Exception) -> bool:
        """False if the request is not one of our own."""
        if not str(request_id).startswith(self._prefix):
            return False
        answer = self._waiting.get(str(request_id))
        if answer and not answer.done():
            answer.set_result(outcome)
        return True


class Server(Protocol):
    @property
    def name(self) -> str:
        """For titles and logs, so it holds nothing that may be a secret."""

    async def connect(self) -> Upstream: ...


def messages_in(text: str) -> list[Json]:
    try:
        parsed = json.loads(text)
    except (ValueError, RecursionError):
        parsed = None
    items = parsed if isinstance(parsed, list) else [parsed]
    return [each for each in items if isinstance(each, dict)]
