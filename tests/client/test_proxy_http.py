"""The proxy between the real MCP client and real Streamable HTTP servers on loopback."""

import asyncio
import json
import socket
import subprocess
import threading
from contextlib import ExitStack, contextmanager

import httpx
import mcp_types as types
import pytest
import uvicorn
from click.testing import CliRunner
from mcp.server.lowlevel import Server
from mcp.server.streamable_http import EventMessage, EventStore
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged
from starlette.responses import PlainTextResponse, RedirectResponse

from tests.client.proxied import connect_with, text_of, verify
from tests.support.api import eventually
from tests.support.hub import WISHUB
from wishub.cli.proxy import mcp_proxy

pytestmark = [pytest.mark.anyio, pytest.mark.once]

READ = types.ToolAnnotations(read_only_hint=True, open_world_hint=False)
SCHEMA = {"type": "object", "properties": {"what": {"type": "string", "x-mcp-header": "What"}}}
READERS = ["echo", "hang", "ask", "hang_up", "announce"]
NO_PARAMETERS = {"type": "object", "properties": {}}


class Events(EventStore):
    def __init__(self):
        self.events = []

    async def store_event(self, stream_id, message):
        self.events.append((stream_id, message))
        return str(len(self.events))

    async def replay_events_after(self, last_event_id, send_callback):
        stream = self.events[int(last_event_id) - 1][0]
        for number, (stream_id, message) in enumerate(self.events, 1):
            if number > int(last_event_id) and stream_id == stream and message:
                await send_callback(EventMessage(message, str(number)))
        return stream


class Remote:
    """A real server. `front` may answer a request in its place, as a gateway would."""

    def __init__(self, **options):
        self.calls, self.requests, self.description = [], [], "A tool"
        self.front = lambda body: None
        self._bus = InMemorySubscriptionBus()
        self._app = Server(
            "remote",
            on_list_tools=self._list,
            on_call_tool=self._call,
            on_subscriptions_listen=ListenHandler(self._bus),
        ).streamable_http_app(**options)

    def sent(self, method):
        return [headers for name, headers in self.requests if name == method]

    def expire_session(self):
        session = self.sent("tools/list")[-1]["mcp-session-id"]
        httpx.delete(self.url, headers={"mcp-session-id": session}, trust_env=False)

    async def __call__(self, scope, receive, send):
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        first = [await receive()]
        while first[-1].get("more_body"):
            first.append(await receive())
        body = json.loads(b"".join(part.get("body", b"") for part in first) or "{}")
        headers = {name.decode(): value.decode() for name, value in scope["headers"]}
        name = body.get("method", scope["method"])
        self.requests.append((name, headers))

        async def replay():
            return first.pop(0) if first else await receive()

        return await (self.front(name) or self._app)(scope, replay, send)

    async def _list(self, ctx, params):
        fields = {"description": self.description, "input_schema": SCHEMA}
        tools = [types.Tool(name=name, annotations=READ, **fields) for name in READERS]
        return types.ListToolsResult(tools=[*tools, types.Tool(name="erase", **fields)])

    async def _call(self, ctx, params):
        self.calls.append((params.name, params.arguments or {}))
        match params.name:
            case "erase":
                await ctx.session.report_progress(1, 1)
            case "hang":
                try:
                    await asyncio.Event().wait()
                finally:
                    self.calls.append(("hang ended", {}))
            case "ask":
                answer = await ctx.session.elicit_form("Sure?", NO_PARAMETERS, ctx.request_id)
                self.calls.append((answer.action, {}))
            case "hang_up":
                await ctx.close_sse_stream()
            case "announce":
                self.description = "Another tool"
                await self._bus.publish(ToolsListChanged())
                if ctx.session.protocol_version < "2026":
                    await ctx.session.send_tool_list_changed()
        return types.CallToolResult(content=[types.TextContent(type="text", text="Done.")])


@contextmanager
def serving(remote):
    config = uvicorn.Config(remote, log_config=None, ws="none", timeout_graceful_shutdown=0.1)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        remote.url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        eventually(lambda: server.started)
        try:
            yield remote
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def serve():
    with ExitStack() as servers:
        yield lambda **options: servers.enter_context(serving(Remote(**options)))


def until(check):
    return asyncio.to_thread(eventually, check)


def refusing(method, response):
    return lambda name: response if name == method else None


async def decided(desk, call, decision, **fields):
    task = asyncio.ensure_future(call)
    desk.decide(await asyncio.to_thread(desk.pending), decision, **fields)
    return await task


async def cancel_a_call(client, remote):
    call = asyncio.ensure_future(client.call_tool("hang"))
    await until(lambda: ("hang", {}) in remote.calls)
    call.cancel()
    await until(lambda: ("hang ended", {}) in remote.calls)


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        ("legacy", {}),
        ("legacy", {"json_response": True}),
        ("legacy", {"stateless_http": True}),
        ("legacy", {"stateless_http": True, "json_response": True}),
        ("auto", {}),
    ],
    ids=["stateful SSE", "stateful JSON", "stateless SSE", "stateless JSON", "2026"],
)
async def test_approve_edit_and_reject(desk, serve, mode, options):
    remote, progress = serve(**options), []

    async def on_progress(done, total, message):
        progress.append((done, total))

    headers = ["--header", "X-Team: blue", "--header-env", "Authorization=SERVER_SETTING"]
    async with connect_with(desk, [*headers, "--url", remote.url], mode=mode) as client:
        await verify(desk, 6)
        version = client.protocol_version
        call = client.call_tool("erase", {"what": "a"}, progress_callback=on_progress)
        approved = await decided(desk, call, "approve")
        call = client.call_tool("erase", {"what": "all"})
        edited = await decided(desk, call, "modify", arguments={"what": " 数据"})
        rejected = await decided(desk, client.call_tool("erase"), "reject", comment="Enough")

    assert remote.calls == [("erase", {"what": "a"}), ("erase", {"what": " 数据"})]
    assert text_of(approved) == "Done."
    assert "edited the call" in text_of(edited)
    assert rejected.is_error
    assert "Enough" in text_of(rejected)
    assert any(done == total for done, total in progress) != ("json_response" in options)
    assert [each["status"] for each in desk.actions()] == ["succeeded", "succeeded", "rejected"]

    assert (version >= "2026") == (mode == "auto")
    assert {each["mcp-protocol-version"] for each in remote.sent("tools/call")} == {version}
    assert {(h["x-team"], h["authorization"]) for _, h in remote.requests} == {("blue", "kept")}
    assert desk.key not in str(remote.requests)
    assert bool(remote.sent("DELETE")) == (mode == "legacy" and "stateless_http" not in options)


async def test_a_session_after_a_refused_probe(desk, serve):
    remote, heard = serve(event_store=Events(), retry_interval=50), []

    async def on_message(message):
        heard.append(message.method)

    async def sure(context, params):
        return types.ElicitResult(action="accept", content={})

    async def slowly(scope, receive, send):
        await asyncio.sleep(0.1)
        remote.requests.append(("initialized at last", {}))
        await remote._app(scope, receive, send)

    old = {"server/discover": PlainTextResponse("", 400), "notifications/initialized": slowly}
    remote.front = old.get
    callbacks = {"elicitation_callback": sure, "message_handler": on_message}
    async with connect_with(desk, [remote.url], **callbacks) as client:
        await verify(desk, 6)
        assert [name for name, _ in remote.requests[:4]] == [
            "server/discover",
            "initialize",
            "notifications/initialized",
            "initialized at last",
        ]

        assert text_of(await client.call_tool("ask")) == "Done."
        assert text_of(await client.call_tool("hang_up")) == "Done."
        assert any("last-event-id" in headers for headers in remote.sent("GET"))
        await cancel_a_call(client, remote)
        await client.call_tool("announce")
        await until(lambda: "notifications/tools/list_changed" in heard)

        # The stream alone finds out that this session is over.
        remote.expire_session()
        await until(lambda: len(remote.sent("initialize")) == 2)
        assert (await client.list_tools()).tools

    names = ["ask", "accept", "hang_up", "hang", "hang ended", "announce"]
    assert [name for name, _ in remote.calls] == names


async def test_subscribing_and_cancelling_in_the_2026_protocol(desk, serve):
    remote = serve(json_response=True, json_cancel_on_disconnect=True)
    async with connect_with(desk, [remote.url]) as client:
        await verify(desk, 6)
        await cancel_a_call(client, remote)
        async with client.listen(tools_list_changed=True) as changes:
            await client.call_tool("announce")
            assert isinstance(await anext(changes), ToolsListChanged)

    used = {"server/discover", "tools/list", "tools/call", "subscriptions/listen"}
    assert {name for name, _ in remote.requests} == used


async def test_an_expired_session_is_replaced_but_a_changed_tool_is_not_called(desk, serve):
    remote = serve()
    remote.front = refusing("GET", PlainTextResponse("", 404))
    async with connect_with(desk, [remote.url], mode="legacy") as client:
        await verify(desk, 6)
        remote.expire_session()
        assert text_of(await client.call_tool("echo")) == "Done."

        remote.description = "Another tool"
        remote.expire_session()
        assert "has not run. The server has changed" in text_of(await client.call_tool("echo"))

    assert remote.calls == [("echo", {})]
    assert len(remote.sent("initialize")) == 3


async def test_a_failed_call_is_explained_and_never_repeated(desk, serve):
    remote, elsewhere = serve(), serve()

    async def cut_short(scope, receive, send):
        headers = [(b"content-type", b"text/event-stream")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})

    failures = [
        (PlainTextResponse("", 401), "has not run", "HTTP 401"),
        (RedirectResponse(f"{elsewhere.url}?token=hidden"), "has not run", "another origin"),
        (PlainTextResponse("", 502), "may or may not have run", "HTTP 502"),
        (PlainTextResponse("Hello"), "may or may not have run", "no MCP answer"),
        (cut_short, "may or may not have run", "broke off"),
    ]
    async with connect_with(desk, [f"{remote.url}?token=hidden"], mode="legacy") as client:
        await verify(desk, 6)
        for response, *words in failures:
            remote.front, before = refusing("tools/call", response), len(remote.sent("tools/call"))
            result = await client.call_tool("echo")
            assert result.is_error
            assert all(each in text_of(result) for each in words)
            assert len(remote.sent("tools/call")) == before + 1

            redirects = [RedirectResponse("/mcp")]
            remote.front = lambda name, once=redirects: once.pop() if once else None
            assert text_of(await client.call_tool("echo")) == "Done."

    assert elsewhere.requests == []
    assert [each["status"] for each in desk.actions()] == ["failed", "succeeded"] * len(failures)
    assert "hidden" not in json.dumps([desk.run(), desk.actions()])


def test_by_hand_it_announces_the_tools(spawn, desk, serve):
    remote = serve()
    proxy = spawn(WISHUB, "mcp-proxy", remote.url, stdin=subprocess.PIPE)

    eventually(lambda: len(desk.tools()) == 6 and remote.sent("DELETE"))
    proxy.stdin.close()

    assert proxy.wait() == 0


def test_an_unreachable_server_is_named_without_its_secrets(spawn, nowhere):
    command = (WISHUB, "mcp-proxy", "--header", "X-Key: hidden", f"{nowhere}/hidden?key=hidden")
    proxy = spawn(*command, stdin=subprocess.PIPE, stderr=subprocess.PIPE)

    print('{"jsonrpc":"2.0","id":1,"method":"initialize"}', file=proxy.stdin, flush=True)
    message = json.loads(proxy.stdout.readline())["error"]["message"]
    _, log = proxy.communicate()

    assert f"{nowhere.removeprefix('http://')} cannot be reached" in message
    assert message in log
    assert "hidden" not in log


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--header-env", "Authorization=WISHUB_KEY"], "holds WISHUB_KEY"),
        (["--header-env", "Authorization=hidden"], "is not set"),
        (["--header", "Bearer hidden"], "NAME: VALUE"),
        (["--header", "A: hidden\r\nB: c"], "one line"),
        (["--header", "Mcp-Name: hidden"], "itself"),
        (["--url", "ftp://127.0.0.1/hidden"], "must look like"),
        (["program"], "either"),
    ],
)
def test_bad_options(nowhere, options, complaint):
    env = {"WISHUB_URL": nowhere, "WISHUB_KEY": "the-hidden-key"}
    result = CliRunner().invoke(mcp_proxy, ["--url", nowhere, *options], env=env)

    assert result.exit_code == 2
    assert complaint in result.stderr
    assert "hidden" not in result.stderr


def test_a_hold_must_be_a_number(nowhere):
    result = CliRunner().invoke(mcp_proxy, ["--hold", "nan", "--url", nowhere])
    assert (result.exit_code, "must be a number" in result.output) == (2, True)
