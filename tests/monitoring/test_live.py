"""Real processes: behind nginx, and told to stop."""

import json
import re
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from tests.support import chat
from tests.support.api import eventually
from tests.support.hub import PASSWORD, free_port
from tests.support.nginx import nginx
from tests.support.sockets import open_socket
from tests.support.tools import TOOLS


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def begin_upload(port, key, body):
    """A request that the server has begun to read, and whose last byte is held back."""
    link = socket.create_connection(("127.0.0.1", port), timeout=60)
    head = f"POST /api/v1/runs HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\n"
    link.sendall(f"{head}Content-Length: {len(body)}\r\nExpect: 100-continue\r\n\r\n".encode())
    assert link.recv(100).startswith(b"HTTP/1.1 100")
    link.sendall(body[:-1])
    return closing(link)


@pytest.mark.once
def test_a_server_drains(make_hub):
    hub = make_hub(WISHUB_LOG_FORMAT="json", WISHUB_LOG_LEVEL="info", WISHUB_DRAIN_SECONDS="50")
    hub.add_admin()
    hub.start()
    agent = hub.admin.new_agent(TOOLS, level="confirm")
    run, body = agent.start_run(), b'{"title": "In flight"}'
    ours = hub.http.get("/health/ready", headers={"X-Request-ID": "ours-1", "Host": "pod"})
    assert (ours.status_code, ours.headers["X-Request-ID"]) == (200, "ours-1")
    odd = hub.http.get(f"/sign-in/{'s' * 43}?code=hush", headers={"X-Request-ID": 'a "b"'})
    assert re.fullmatch("[0-9a-f]{32}", odd.headers["X-Request-ID"])
    hub.http.request("BREW", "/no/such/page")
    task = {"agent_type": "test", "task_type": "t", "task_data": {}}
    hub.admin.post("/tasks", task_id="t", **task)
    keyed = {"Authorization": f"Bearer {hub.admin.key}"}

    with (
        ThreadPoolExecutor() as threads,
        httpx.Client(base_url=hub.url, trust_env=False) as prober,
        open_socket(hub.socket_url, agent) as link,
        begin_upload(hub.port, agent.key, body) as upload,
        hub.http.stream("GET", "/api/v1/tasks/t/stream", headers=keyed) as feed,
    ):
        assert feed.status_code == 200
        poll = threads.submit(run.propose, "delete_file", {"path": "/a"}, wait=60)
        call = {"run_id": run.id, "key": "k", "claim": "c", "tool": "delete_file", "arguments": {}}
        asked = link.send("actions.propose", wait=60, **call)
        link.ask("subscribe", stream=f"runs/{run.id}")
        link.ask("no.such.topic")
        eventually(lambda: len(hub.admin.pending(agent)) == 2)
        metrics = prober.get("/metrics", headers=keyed).text
        for line in (
            'http_requests_total{method="GET",route="/sign-in/<token>",status="404"} 1.0',
            'http_requests_total{method="other",route="unmatched",status="404"} 1.0',
            'http_request_duration_seconds_count{method="POST",route="/api/v1/runs"} 1.0',
            'wishub_socket_requests_total{status="404",topic="unknown"} 1.0',
            "wishub_sockets_open 1.0",
            "wishub_workers 1.0",
        ):
            assert line in metrics

        hub.server.terminate()
        eventually(lambda: not is_listening(hub.port))
        unready = prober.get("/health/ready")
        assert (unready.status_code, unready.headers["Connection"]) == (503, "close")
        assert poll.result()["status"] == link.reply_to(asked)["payload"]["status"] == "pending"
        with pytest.raises(ConnectionClosed) as closed:
            link.reply_to("never")
        assert closed.value.rcvd.code == 4503
        feed.read()
        upload.sendall(body[-1:])
        assert upload.recv(100).startswith(b"HTTP/1.1 201")
        assert hub.server.wait(60) == 0

    assert hub.sql("SELECT count(*) FROM audit_event WHERE position IS NULL") == [(0,)]
    assert hub.sql("SELECT count(*) FROM monitoring_process") == [(0,)]
    text = hub.log.read_text()
    assert [secret for secret in ("s" * 43, "hush", agent.key) if secret in text] == []
    lines = [
        json.loads(line)
        for line in text.splitlines()
        if not line.startswith(("WisHub", "Its data"))
    ]
    assert [line for line in lines if line["level"] != "info"] == []
    (logged,) = [line for line in lines if line.get("request_id") == odd.headers["X-Request-ID"]]
    assert (logged["route"], logged["status"]) == ("/sign-in/<token>", 404)
    assert f"agent:{agent.name}" in {line.get("caller") for line in lines}


@pytest.mark.once
@pytest.mark.needs("postgres", "redis", "nginx")
def test_two_servers_behind_nginx_and_a_worker_that_hands_back(make_hub, tmp_path):
    port, second_port = free_port(), free_port()
    public = f"https://127.0.0.1:{port}"
    model = chat.ChatServer(chat.Says("{", until=threading.Event()))
    hub = make_hub(
        production=True,
        WISHUB_PUBLIC_URL=public,
        WISHUB_TRUSTED_PROXIES="127.0.0.1",
        WISHUB_SIGN_IN_FAILURES="1",
        WISHUB_LLM_URL=model.url,
        WISHUB_LLM_MODEL=chat.MODEL,
        WISHUB_DRAIN_SECONDS="1",
    )
    hub.add_admin()
    hub.start()
    hub.env["WISHUB_DRAIN_SECONDS"] = "100"
    second = hub.serve(second_port)

    with model, nginx(tmp_path, port, [hub.port, second_port]) as tls:

        def visitor(address):
            transport = httpx.HTTPTransport(verify=tls, local_address=address)
            return httpx.Client(base_url=public, transport=transport, timeout=60, trust_env=False)

        def sign_in(client, name, password, **headers):
            client.get("/sign-in")
            form = {"username": name, "password": password}
            form["csrfmiddlewaretoken"] = client.cookies["csrftoken"]
            return client.post("/sign-in", data=form, headers={"Origin": public} | headers)

        forgetful, person = visitor("127.0.0.2"), visitor("127.0.0.3")
        sign_in(forgetful, "nobody", "wrong", **{"X-Forwarded-For": "127.0.0.9"})
        assert hub.sql("SELECT address FROM accounts_signinattempt") == [("127.0.0.2",)]
        assert sign_in(person, "admin", PASSWORD, Origin="http://127.0.0.1").status_code == 403
        entered = sign_in(person, "admin", PASSWORD)
        assert entered.status_code == 302
        assert all("Secure" in cookie for cookie in entered.headers.get_list("Set-Cookie"))
        assert entered.headers["Strict-Transport-Security"].startswith("max-age=31536000")
        assert hub.http.get("/inbox").headers["Location"] == f"{public}/inbox"
        assert person.get("/metrics").status_code == 404
        person.get(f"/sign-in/{'s' * 43}")

        def live(origin):
            cookie = {"Cookie": f"sessionid={person.cookies['sessionid']}"}
            url = f"wss://127.0.0.1:{port}/ws/v1"
            return connect(url, ssl=tls, origin=origin, additional_headers=cookie, proxy=None)

        with live(public) as link:
            link.send('{"message_id": 1, "type": "request", "topic": "ping"}')
            assert json.loads(link.recv(30))["type"] == "response"
        with pytest.raises(InvalidStatus):
            live(f"http://127.0.0.1:{port}")

        system = eventually(lambda: (s := hub.admin.get("/system"))["workers"] and s)
        assert (system["servers"], system["redis"]) == (2, "up")
        hub.admin.post("/wisdom-cores/generate?wait=0", prompt="Double a number.")
        eventually(lambda: model.requests)
        hub.worker.send_signal(signal.SIGINT)
        assert hub.worker.wait(30) == 0
        assert hub.sql("SELECT status FROM generation_generation") == [("pending",)]
        assert hub.admin.get("/system")["workers"] == 0

        hub.server.terminate()
        eventually(lambda: not is_listening(hub.port))
        assert person.get("/system").status_code == 200
        assert hub.server.wait(30) == 0
        assert [person.get("/system").status_code for _ in range(2)] == [200, 200]

        with begin_upload(second_port, hub.admin.key, b"{}"):
            second.terminate()
            eventually(lambda: not is_listening(second_port))
            second.terminate()
            assert second.wait(30) == -signal.SIGTERM
        assert person.get("/api/v1/me").json()["error"]["code"] == "unavailable"

    assert "/sign-in/-" in (tmp_path / "wishub.log").read_text()
    assert "s" * 43 not in (tmp_path / "wishub.log").read_text()
    assert "Traceback" not in hub.log.read_text()
