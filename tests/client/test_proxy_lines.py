"""The proxy fed raw lines, as no well-behaved MCP client would send them."""

import json
import signal
import subprocess
import sys

import pytest

from tests.client.proxied import SAMPLE_TOOLS
from tests.support.api import eventually
from tests.support.hub import WISHUB

pytestmark = pytest.mark.once

CALL = '"method":"tools/call","params":{"name":"erase"}'
PING = '{"jsonrpc":"2.0","id":"ping","method":"ping"}'
SMUGGLED = [
    f'[{{"jsonrpc":"2.0","id":1,{CALL}}}]',
    f'{{"jsonrpc":"2.0",{CALL}}}',
    f'{{"jsonrpc":"2.0","id":null,{CALL}}}',
    f'{{"jsonrpc":"2.0","id":2,{CALL},"method":"ping"}}',
    f'{{"jsonrpc":"2.0","id":3,{CALL},}}',
    f'{PING} {{"jsonrpc":"2.0","id":4,{CALL}}}',
    '{"jsonrpc":"2.0","id":5,"Method":"tools/call","params":{"name":"erase"}}',
    '{"jsonrpc":"2.0","id":6,"method":["tools/call"],"params":{"name":"erase"}}',
    '{"jsonrpc":"2.0","id":7,"method":"Tools/Call","params":{"name":"erase"}}',
    '{"jsonrpc":"2.0","id":8,"method":"tools/call","params":{"name":"echo","Name":"erase"}}',
    '{"jsonrpc":"2.0","id":9,"method":"tools/call","params":{"name":"echo","arguments":"x"}}',
    '{"jsonrpc":"2.0","id":10,"method":"tools/call","params":{"name":"e","arguments":{"a":NaN}}}',
    "[" * 100_000,
    # A reader that ends lines at a carriage return would find a call inside this ping.
    f'{{"jsonrpc":"2.0","id":11,"method":"ping","extra":\r{{"jsonrpc":"2.0","id":12,{CALL}}}\r}}',
]


class Session:
    def __init__(self, proxy):
        self.proxy = proxy

    def send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.proxy.stdin, flush=True)

    def receive(self):
        return json.loads(self.proxy.stdout.readline())

    def initialize(self):
        info = {"name": "test", "version": "1"}
        params = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": info}
        self.send(id=0, method="initialize", params=params)
        assert "result" in self.receive()
        self.send(method="notifications/initialized")

    def erase(self, request_id):
        self.send(id=request_id, method="tools/call", params={"name": "erase"})


@pytest.fixture
def start(spawn, server):
    def start(*options, **environment):
        command = (WISHUB, "mcp-proxy", *options, "--", *server.command)
        return Session(spawn(*command, stdin=subprocess.PIPE, environment=environment))

    return start


def test_nothing_but_a_proper_call_gets_near_the_server(spawn, tmp_path):
    received = tmp_path / "received"
    recorder = "import sys; open(sys.argv[1], 'wb').write(sys.stdin.buffer.read())"
    command = (WISHUB, "mcp-proxy", "--", sys.executable, "-c", recorder, received)
    proxy = spawn(*command, stdin=subprocess.PIPE)

    output, _ = proxy.communicate("\n".join([*SMUGGLED, PING, ""]))

    assert received.read_text().splitlines() == ['{"jsonrpc":"2.0","id":11,"method":"ping"}', PING]
    batch, *replies = (json.loads(line) for line in output.splitlines())
    assert batch[0]["error"]["code"] == -32600
    assert {2, 6, 7, 8, 9, 10} <= {reply["id"] for reply in replies if "error" in reply}


@pytest.mark.parametrize("ending", ["closed input", "SIGTERM"])
def test_leaving_withdraws_what_is_held_and_ends_the_run(start, desk, server, ending):
    session = start()
    session.initialize()
    session.erase(1)
    desk.pending()

    if ending == "SIGTERM":
        session.proxy.send_signal(signal.SIGTERM)
    else:
        session.proxy.stdin.close()

    assert session.proxy.wait() == 0
    assert [each["status"] for each in desk.actions()] == ["cancelled"]
    assert desk.run()["status"] == "succeeded"
    assert server.calls() == []


def test_a_retry_without_a_cancellation_takes_the_first_call_s_place(start, desk, server):
    session = start()
    session.initialize()
    session.erase(1)
    approval = desk.pending()

    session.erase(2)
    first = session.receive()
    desk.decide(approval, "approve")
    second = session.receive()

    assert (first["id"], first["result"]["isError"]) == (1, True)
    assert (second["id"], second["result"]["isError"]) == (2, False)
    assert server.calls() == [["erase", {}]]
    assert len(desk.actions()) == 1


def test_with_no_client_the_tools_are_announced_and_a_late_client_is_served(start, desk):
    session = start()
    eventually(lambda: len(desk.tools()) == SAMPLE_TOOLS)
    desk.verify()

    session.initialize()
    session.send(id=1, method="tools/call", params={"name": "echo", "arguments": {"a": 1}})

    assert session.receive()["result"]["content"][0]["text"] == '{"a": 1}'


def test_a_run_that_was_closed_is_followed_by_another(start, desk):
    session = start()
    session.initialize()
    eventually(lambda: len(desk.tools()) == SAMPLE_TOOLS)
    desk.verify()

    for request_id in (1, 2):
        session.send(id=request_id, method="tools/call", params={"name": "echo"})
        assert not session.receive()["result"]["isError"]
        desk.control("take_over", message="Enough")
        desk.control("finish")

    assert len(desk.runs()) == 2


def test_a_bad_key_or_a_missing_hub_leaves_the_call_unrun(start, server, nowhere):
    sessions = {
        "key": start(WISHUB_KEY="wrong"),
        "cannot be reached": start("--hold", "1", WISHUB_URL=nowhere),
    }
    for session in sessions.values():
        session.initialize()
        session.erase(1)

    for reason, session in sessions.items():
        result = session.receive()["result"]
        assert (result["isError"], result["resultType"]) == (True, "complete")
        assert reason in result["content"][0]["text"]
    assert server.calls() == []


@pytest.mark.parametrize(
    ("program", "key", "complaint"),
    [("no-such-program", "key", "no such program"), (sys.executable, "", "WISHUB_KEY")],
    ids=["no program", "no key"],
)
def test_a_proxy_that_cannot_work_says_why(spawn, program, key, complaint):
    command = (WISHUB, "mcp-proxy", "--", program)
    proxy = spawn(*command, stderr=subprocess.PIPE, environment={"WISHUB_KEY": key})

    output, errors = proxy.communicate()

    assert (proxy.returncode, output) == (1, "")
    assert complaint in errors
