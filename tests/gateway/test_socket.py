import json
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from apps.core import limits
from tests.core.test_access import WHO
from tests.support.hub import PASSWORD
from tests.support.routes import World
from tests.support.sockets import open_socket
from tests.support.tools import TOOLS

FILES = (
    "skills.import",
    "units.export",
    "units.file",
    "graph.export",
    "tasks.stream",
    "credits.export",
)
# Agents may call these too, though not on what the world holds.
ALSO_TOPICS = ("bounties.claim", "bounties.reject")
FOR_PEOPLE = (
    *("tasks.submit", "tasks.submit_many", "tasks.cancel"),
    *("approvals.list", "approvals.get", "approvals.decide"),
)


@pytest.fixture
def agent(hub):
    return hub.admin.new_agent(TOOLS, level="confirm")


def close_code(socket):
    with pytest.raises(ConnectionClosed) as closed:
        socket.take(lambda message: False)
    return closed.value.rcvd.code


def test_a_wait_is_answered_while_other_requests_go_on(hub, agent, run):
    call = {"key": "k", "claim": "c", "tool": "refund", "arguments": {"amount": 9}}
    with open_socket(hub.socket_url, agent) as socket:
        pending = socket.ask("actions.propose", run_id=run.id, **call)["payload"]
        waiting = socket.send("actions.propose", run_id=run.id, wait=60, **call)
        assert socket.ask("me")["payload"]["name"] == agent.name
        hub.admin.decide(pending["approval_id"], "modify", arguments={"amount": 1})
        reply = socket.reply_to(waiting)
    assert reply.keys() == {"message_id", "type", "topic", "payload", "timestamp"}
    assert (reply["payload"]["execute"], reply["payload"]["arguments"]) == (True, {"amount": 1})


def test_every_topic_with_every_caller(hub, agent):
    callers = {role: hub.admin.new_person(role) for role in ("viewer", "operator", "approver")}
    callers |= {"admin": hub.admin, "other": hub.admin.new_agent(), "own": agent}
    for kind, caller in callers.items():
        world = World(hub.admin, agent, hook_url=f"{hub.url}/api/v1/nowhere")
        # Finishing comes first of the two that end the others, and after them.
        last = ["actions.withdraw", "actions.result", "runs.finish"]
        names = [name for name in WHO if name not in [*last, "runs.hand_over"]] + last
        with open_socket(hub.socket_url, caller) as socket:
            for name in [*names, "runs.hand_over"]:
                body = world.bodies.get(name, {})
                body = {} if isinstance(body, bytes) else body
                # A grant would leave the next caller's world without a request to answer.
                body = {field: value for field, value in body.items() if field != "grant"}
                reply = socket.ask(
                    name, **world.path_ids(name) | world.queries.get(name, {}) | body
                )
                refused = reply["type"] == "error" and reply["payload"]["status"] in (403, 404)
                is_topic = (
                    "own" in WHO[name] or name in ALSO_TOPICS + FOR_PEOPLE
                ) and name not in FILES
                assert refused != (kind in WHO[name] and is_topic), (kind, name, reply)
            for stream in "inbox", "activity", f"runs/{world.ids['run_id']}":
                may = kind != "other" and (kind != "own" or stream.startswith("runs/"))
                reply = socket.ask("subscribe", stream=stream)
                assert reply["type"] == ("response" if may else "error"), (kind, stream)
        hub.admin.delete(f"/notifications/channels/{world.ids['channel_id']}")


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wha_wrong"}])
def test_no_key_no_socket(hub, headers):
    with pytest.raises(InvalidStatus, match="403"), open_socket(hub.socket_url, **headers):
        pass


def test_a_cookie_counts_only_from_our_pages_and_until_sign_out(hub):
    with httpx.Client(base_url=hub.url, trust_env=False) as browser:

        def post(path, **form):
            browser.post(path, data=form | {"csrfmiddlewaretoken": browser.cookies["csrftoken"]})

        browser.get("/sign-in")
        post("/sign-in", username="admin", password=PASSWORD)
        cookie = f"sessionid={browser.cookies['sessionid']}"
        for origin in {}, {"Origin": "https://elsewhere.example"}, {"Origin": "http://127.0.0.1:1"}:
            with pytest.raises(InvalidStatus), open_socket(hub.socket_url, Cookie=cookie, **origin):
                pass
        with open_socket(hub.socket_url, Cookie=cookie, Origin=hub.url) as socket:
            assert socket.ask("subscribe", stream="inbox")["type"] == "response"
            post("/sign-out")
            assert close_code(socket) == 4401


@pytest.mark.parametrize("ending", ["revoked", "deactivated", "expired"])
def test_a_key_that_ends_closes_its_sockets(hub, agent, ending):
    life = timedelta(seconds=3 if ending == "expired" else 3600)
    path = f"/agents/{agent.name}"
    key = hub.admin.post(f"{path}/keys", expires_at=(datetime.now(UTC) + life).isoformat())
    with open_socket(hub.socket_url, agent.as_key(key["key"])) as socket:
        if ending == "revoked":
            hub.admin.delete(f"{path}/keys/{key['key_id']}")
        elif ending == "deactivated":
            hub.admin.patch(path, is_active=False)
        assert close_code(socket) == 4401


def test_events_come_once_and_in_order_across_a_drop(hub, run):
    stream = f"runs/{run.id}"
    with open_socket(hub.socket_url, hub.admin) as socket:
        socket.ask("subscribe", stream=stream)
        for _ in range(9):
            run.note("log")
        seen = [socket.notification()["seq"] for _ in range(10)]
    for _ in range(30):
        run.note("log")
    with open_socket(hub.socket_url, hub.admin) as socket:
        socket.ask("subscribe", stream=stream, after=seen[-1])
        run.note("log")
        seen += [socket.notification()["seq"] for _ in range(31)]
    assert seen == list(range(1, 42))


def test_the_inbox_tells_of_each_change(hub, run):
    with open_socket(hub.socket_url, hub.admin) as socket:
        socket.ask("subscribe", stream="inbox")
        approval_id = run.propose("delete_file")["approval_id"]
        hub.admin.decide(approval_id)
        statuses = [socket.notification(approval_id=approval_id)["status"] for _ in range(2)]
    assert statuses == ["pending", "approved"]


def test_a_bad_message_gets_an_error_and_the_socket_lives_on(hub, agent):
    def request(topic, payload):
        return json.dumps({"message_id": 0, "type": "request", "topic": topic, "payload": payload})

    messages = {
        "{": "invalid_json",
        b"\xff": "invalid_json",
        "[" * 5000: "too_deep",
        "[]": "invalid_request",
        " " * (limits.BODY_BYTES + 1): "too_large",
        request("nothing", {}): "unknown_topic",
        request("me", []): "invalid_request",
        request("me", {"\ud800": 1}): "invalid_request",
        request("runs.get", {"run_id": 7}): "invalid_request",
        request("agents.get", {"agent_id": "\x00"}): "invalid_request",
        request("subscribe", {"stream": "runs/x"}): "not_found",
    }
    with open_socket(hub.socket_url, agent) as socket:
        for message, code in messages.items():
            socket.connection.send(message)
            assert socket.take(lambda reply: reply["type"] == "error")["payload"]["code"] == code
        assert socket.ask("ping")["type"] == "response"
