from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest

from tests.support.api import eventually
from tests.support.hub import free_port, in_postgres
from tests.support.sockets import open_socket
from tests.support.tools import TOOLS


def test_kill_9_loses_nothing_and_repeats_nothing(own_hub):
    admin = own_hub.admin
    run = admin.new_agent(TOOLS, level="confirm").start_run()
    pending, approved = (run.propose("delete_file", {"path": p}) for p in ("/a", "/b"))
    admin.decide(approved["approval_id"])
    executing = run.propose("add_note", {"text": "once"})
    before = admin.get(f"/approvals/{pending['approval_id']}")

    own_hub.kill()
    own_hub.start()

    assert admin.get(f"/approvals/{pending['approval_id']}") == before
    assert not run.repeat(executing, claim="after the crash")["execute"]
    assert run.report(executing)["status"] == "succeeded"
    assert run.repeat(approved)["execute"]
    admin.decide(pending["approval_id"])
    assert run.repeat(pending)["execute"]


def connections(hub):
    if hub.production:
        sql = "SELECT count(*) FROM pg_stat_activity WHERE datname = %s"
        return in_postgres(sql, hub.database)[0][0]
    return sum(f.path.endswith(".sqlite3") for f in psutil.Process(hub.server.pid).open_files())


def test_200_waiting_agents_and_50_viewers_hold_no_connection_or_thread(own_hub):
    hub, agent = own_hub, own_hub.admin.new_agent(TOOLS, level="confirm")
    runs = [agent.start_run() for _ in range(200)]
    call = {"key": "k", "claim": "c", "tool": "delete_file", "arguments": {}}
    with ExitStack() as stack:
        threads = stack.enter_context(ThreadPoolExecutor(100))
        # If the test fails, this ends the polls that the pool would wait for.
        stack.callback(hub.kill)
        viewers = [stack.enter_context(open_socket(hub.socket_url, hub.admin)) for _ in range(50)]
        for viewer in viewers:
            viewer.ask("subscribe", stream="inbox")
        polls = [threads.submit(run.propose, **call, wait=60) for run in runs[:100]]
        sockets = [stack.enter_context(open_socket(hub.socket_url, agent)) for _ in range(100)]
        for socket, run in zip(sockets, runs[100:], strict=True):
            socket.send("actions.propose", run_id=run.id, wait=60, **call)
        eventually(lambda: hub.admin.get("/approvals?status=pending")["total"] == 200)

        # Far more are waiting than there are threads, and other requests are served meanwhile.
        assert runs[0].propose("read_file")["execute"]
        assert not any(poll.done() for poll in polls)
        assert psutil.Process(hub.server.pid).num_threads() < 30
        counts = [connections(hub)]
        while waiting := hub.admin.pending(agent):
            seen = [{"approval_id": a["approval_id"], "revision": 1} for a in waiting]
            hub.admin.post("/approvals/decisions", decision="approve", approvals=seen)
            counts.append(connections(hub))

        assert all(poll.result()["execute"] for poll in polls)
        assert all(socket.reply_to(1)["payload"]["execute"] for socket in sockets)
        assert all(viewer.notification(status="approved") for viewer in viewers)
        assert 0 < max(counts) <= 20


@pytest.mark.once
@pytest.mark.needs("postgres", "redis")
@pytest.mark.parametrize("carrier", ["redis", "audit log"])
def test_a_decision_on_one_server_wakes_an_agent_on_another(make_hub, carrier):
    # Each case leaves the hint one way to travel: no worker seals the log, or Redis is absent.
    absent = {"WISHUB_REDIS_URL": f"redis://127.0.0.1:{free_port()}/0"}
    hub = make_hub(production=True, **({} if carrier == "redis" else absent))
    hub.add_admin()
    other = free_port()
    for port in hub.port, other:
        hub.serve(port)
    if carrier != "redis":
        hub.spawn("worker")
    agent = hub.admin.new_agent(TOOLS, level="confirm")
    elsewhere = hub.api(hub.admin.key, url=f"http://127.0.0.1:{other}")
    call = {"key": "k", "claim": "c", "tool": "delete_file", "arguments": {}}
    with open_socket(hub.socket_url, agent) as socket:
        waiting = socket.send("actions.propose", run_id=agent.start_run().id, wait=60, **call)
        elsewhere.decide(eventually(lambda: elsewhere.pending(agent))[0]["approval_id"])
        assert socket.reply_to(waiting)["payload"]["execute"]


@pytest.mark.once
@pytest.mark.needs("postgres", "redis")
def test_the_hub_outlives_its_database_connections(make_hub):
    hub = make_hub(production=True)
    hub.add_admin()
    hub.start()
    run = hub.admin.new_agent(TOOLS, level="confirm").start_run()
    sql = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s"
    in_postgres(sql, hub.database)
    assert run.propose("delete_file", timeout_seconds=0.5, wait=60)["status"] == "expired"
