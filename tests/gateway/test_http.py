import asyncio
import json
import socket
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Event

import httpx
import pytest
from django.http import HttpResponse

from apps.core import limits
from apps.gateway.http import HTTPHandler
from tests.support.api import eventually
from tests.support.tools import TOOLS


@pytest.fixture
def agent(hub):
    return hub.admin.new_agent(TOOLS, level="confirm")


@pytest.fixture
def thread():
    with ThreadPoolExecutor(1) as pool:
        yield pool


def test_a_long_poll_ends_with_the_decision(hub, agent, run, thread):
    poll = thread.submit(run.propose, "delete_file", wait=60)
    (approval,) = eventually(lambda: hub.admin.pending(agent))
    assert not poll.done()
    hub.admin.decide(approval["approval_id"])
    assert poll.result(30)["execute"]


def test_a_poll_that_runs_out_changes_nothing(hub, agent, run):
    assert run.propose("delete_file", wait=0.2)["status"] == "pending"
    assert len(hub.admin.pending(agent)) == 1
    assert "60" in run.ask("delete_file", wait=61).error["message"]


def test_a_poll_whose_client_left_claims_nothing(hub, agent, run):
    call = {"key": "k", "claim": "left", "tool": "delete_file", "arguments": {}}
    headers = {"Authorization": f"Bearer {agent.key}"}
    with pytest.raises(httpx.ReadTimeout):
        hub.http.post(
            f"/api/v1/runs/{run.id}/actions?wait=60", json=call, headers=headers, timeout=1
        )
    hub.admin.decide(eventually(lambda: hub.admin.pending(agent))[0]["approval_id"])
    run.note("log", text="Leaves time for a stray claim.")
    assert run.propose("delete_file", key="k", claim="new")["execute"]


def test_a_call_by_hand_reaches_an_agent_that_is_waiting(hub, run, thread):
    hub.admin.control(run, "take_over")
    poll = thread.submit(run.propose, "read_file", wait=60)
    eventually(lambda: run.get()["acknowledged"])
    hub.admin.control(run, "call", tool="read_file", arguments={"path": "/a"})
    assert [message["kind"] for message in poll.result(30)["messages"]] == ["call"]


def test_the_sweep_expires_a_request_under_a_waiting_agent(run):
    assert run.propose("delete_file", timeout_seconds=0.5, wait=60)["status"] == "expired"


def test_bodies_chunked_at_the_limit_and_over_it(hub, agent, run):
    def post(size):
        body = json.dumps({"kind": "log"}).encode().ljust(size)
        return agent.request("POST", f"/runs/{run.id}/events", raw=iter([body[:9], body[9:]]))

    assert post(limits.BODY_BYTES).status == 201
    assert post(limits.BODY_BYTES + 1).refusal == (413, "too_large")


def test_static_files_and_exports_stream(hub, run):
    assert hub.http.get("/static/wishub/base.css").headers["Content-Type"].startswith("text/css")
    assert hub.http.get("/static/admin/js/core.js").status_code == 200
    export = hub.admin.request("GET", f"/audit/export?run_id={run.id}")
    assert json.loads(export.content)["kind"] == "run.started"


def test_a_huge_body_is_refused_before_it_is_sent(hub):
    with socket.create_connection(("127.0.0.1", hub.port), timeout=30) as link:
        link.sendall(
            b"POST /api/v1/runs HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2000000000\r\n\r\n"
        )
        reply = link.makefile("rb").read()
    assert reply.startswith(b"HTTP/1.1 413")
    assert b"4 MiB" in reply


@pytest.mark.once
def test_a_client_cannot_give_the_hub_a_path_prefix(hub):
    headers = {"Daphne-Root-Path": "/api"}
    assert hub.http.get("/api/sign-in", headers=headers).status_code == 404


@pytest.mark.parametrize("path", ["/api/v1/runs", "/api/v1/skills/import"])
def test_a_thread_still_has_the_body_of_a_client_that_left(path):
    handler, started, has_left, read = HTTPHandler(), Event(), Event(), Future()

    def respond(request):
        started.set()
        has_left.wait(30)
        try:
            read.set_result(request.read())
        except ValueError as error:
            read.set_exception(error)
        return HttpResponse()

    async def leave():
        messages = [{"type": "http.request", "body": b"whole"}]

        async def receive():
            if messages:
                return messages.pop()
            await asyncio.to_thread(started.wait, 30)
            return {"type": "http.disconnect"}

        await handler(
            {"type": "http", "method": "POST", "path": path, "headers": []}, receive, None
        )

    handler.get_response = respond
    with ThreadPoolExecutor(1) as elsewhere:
        elsewhere.submit(asyncio.run, leave()).result()
    has_left.set()
    assert read.result(30) == b"whole"
