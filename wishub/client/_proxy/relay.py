"""Routing messages between the client and the server. Only ``tools/call`` is held."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from .._agent import Conversation, Definitions
from .._records import Json
from .._transport import log
from . import jsonrpc
from .catalogue import VERSION, Catalogue, envelope_of
from .gate import Gate, NotRun
from .jsonrpc import RequestId, is_id, member
from .progress import Progress
from .upstream import Upstream, UpstreamGone

Send = Callable[[Json | list[Json]], None]


@dataclass
class _Call:
    task: asyncio.Task[None]
    forwarded: bool = False


class Relay:
    def __init__(
        self,
        upstream: Upstream,
        send: Send,
        definitions: Definitions,
        conversation: Conversation,
        hold: float,
    ) -> None:
        self._upstream, self._send, self._conversation = upstream, send, conversation
        self._catalogue = Catalogue(upstream, definitions)
        self._gate = Gate(upstream, self._catalogue, definitions, conversation, hold)
        self._calls: dict[RequestId, _Call] = {}
        self._relayed: dict[RequestId, Json] = {}
        self._progress: dict[RequestId, Progress] = {}
        self._publishers: set[asyncio.Task[None]] = set()
        self._handshake = False

    def from_client(self, line: bytes) -> None:
        if not line.strip():
            return
        try:
            message = jsonrpc.parse(line)
        except jsonrpc.Invalid as invalid:
            log.warning("Dropped a message from the client. %s", invalid)
            if invalid.reply:
                self._send(invalid.reply)
            return
        method = message.get("method")
        if method == jsonrpc.CALL:
            self._start_call(message)
            return
        if method == jsonrpc.CANCELLED:
            request_id = member(message, "params", "requestId")
            if is_id(request_id) and request_id in self._calls:
                self._calls[request_id].task.cancel()
                return
            if is_id(request_id):
                self._relayed.pop(request_id, None)
        if jsonrpc.is_request(message):
            self._relayed[message["id"]] = message
        self._upstream.send(message)
        if method == jsonrpc.INITIALIZED:
            self._publish()

    def from_server(self, message: Json) -> None:
        method = message.get("method")
        if method == "notifications/progress":
            token = member(message, "params", "progressToken")
            if is_id(token) and token in self._progress:
                self._progress[token].shift(message["params"])
        elif method == jsonrpc.TOOLS_CHANGED:
            self._catalogue.invalidate()
            self._publish()
        elif method is None and is_id(message.get("id")):
            request = self._relayed.pop(message["id"], None)
            if request and "result" in message:
                self._learn(request, message["result"])
        self._send(message)

    async def drop_held_calls(self) -> None:
        """Withdraw every call that the server has not seen, so that it never will."""
        held = {key: call.task for key, call in self._calls.items() if not call.forwarded}
        tasks = [*held.values(), *self._publishers]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._gate.close()
        for request_id in held:
            reason = "The proxy is shutting down. This call has not run."
            self._send(jsonrpc.error(request_id, jsonrpc.INTERNAL_ERROR, reason))

    async def answer_the_rest(self) -> None:
        """Once the server has gone, leave no request of the client hanging."""
        await asyncio.gather(*(call.task for call in self._calls.values()), return_exceptions=True)
        for request_id in self._relayed:
            self._send(
                jsonrpc.error(request_id, jsonrpc.INTERNAL_ERROR, self._upstream.gone_reason)
            )

    def _learn(self, request: Json, result: object) -> None:
        """Follow the client's lead: a server keeps to the generation it first hears."""
        method, envelope = request["method"], envelope_of(request.get("params"))
        if method in ("initialize", "server/discover"):
            info = member(result, "serverInfo") or member(
                result, "_meta", "io.modelcontextprotocol/serverInfo"
            )
            if name := member(info, "name"):
                self._conversation.title = f"MCP: {name}"
        if method == "initialize":
            self._handshake, self._catalogue.envelope = True, {}
        elif method == "server/discover" and envelope:
            versions = member(result, "supportedVersions")
            if isinstance(versions, list) and envelope[VERSION] in versions:
                self._adopt(envelope)
        else:
            self._adopt(envelope)
        if method == "tools/list":
            # What counts is the definition that the model saw.
            self._catalogue.note(result)
            self._publish()

    def _adopt(self, envelope: Json) -> None:
        if envelope and not self._handshake and envelope != self._catalogue.envelope:
            self._catalogue.envelope = envelope
            self._catalogue.invalidate()
            self._publish()

    def _publish(self) -> None:
        # One at a time is enough, but it must start after the latest change.
        for earlier in self._publishers:
            earlier.cancel()
        task = asyncio.create_task(self._catalogue.publish())
        self._publishers.add(task)
        task.add_done_callback(self._publishers.discard)

    def _start_call(self, message: Json) -> None:
        request_id = message["id"]
        if request_id in self._calls:
            reason = "A call with this id is still open."
            self._send(jsonrpc.error(request_id, jsonrpc.INVALID_REQUEST, reason))
            return
        self._adopt(envelope_of(message["params"]))
        task = asyncio.create_task(self._call(request_id, message["params"]))
        self._calls[request_id] = _Call(task)
        task.add_done_callback(lambda _: self._calls.pop(request_id))

    async def _call(self, request_id: RequestId, params: Json) -> None:
        token = member(params, "_meta", "progressToken")
        progress = Progress(token, self._send)
        if is_id(token):
            self._progress[token] = progress
        try:
            run, action = await self._gate.admit(params, progress.start)
            progress.stop()
            self._calls[request_id].forwarded = True
            response = await self._gate.forward(params, run, action)
        except NotRun as refused:
            response = refused.response
        except UpstreamGone:
            response = jsonrpc.error(request_id, jsonrpc.INTERNAL_ERROR, self._upstream.gone_reason)
        except Exception:
            log.exception("The call to %s failed inside the proxy.", params["name"])
            response = jsonrpc.error(request_id, jsonrpc.INTERNAL_ERROR, "The proxy failed.")
        finally:
            progress.stop()
            if is_id(token):
                self._progress.pop(token, None)
        self._send({**response, "id": request_id})
