import threading
from types import SimpleNamespace

from tests.support.api import eventually
from tests.support.chat import ChatServer, Says, calls

AGENT = SimpleNamespace(name="hosted-agent")


def test_slow_models_hold_nothing_up_and_a_killed_hub_repeats_nothing(make_hub, stdio_store):
    with ChatServer() as model:
        hub = make_hub(**model.env, WISHUB_LLM_TOOL_CALLS="native", WISHUB_LEASE_SECONDS="3")
        hub.add_admin()
        hub.start()
        admin = hub.admin

        # More than either deployment's pool has threads.
        go_on = threading.Event()
        model.will(*[Says("Done.", until=go_on)] * 5)
        admin.post("/tasks/batch", tasks=[{"agent_type": "hosted", "task_data": {}}] * 5)
        eventually(lambda: len(model.requests) == 5)
        admin.put("/mcp-servers/store", **stdio_store.target)
        eventually(lambda: admin.get("/mcp-servers")["items"][0]["status"] == "ready")
        go_on.set()
        eventually(lambda: admin.get("/tasks?status=completed")["total"] == 5)

        admin.post("/agents/hosted-agent/tools/verify")
        admin.patch("/agents/hosted-agent", level="confirm")
        model.will(calls("store__order", item="tea"), calls("store__order", item="slow"))
        path = "/tasks/" + admin.post("/tasks", agent_type="hosted", task_data={})["task_id"]
        eventually(lambda: stdio_store.lines() == ["tea", "slow"])
        if hub.production:
            hub.worker.kill()
            hub.worker = hub.spawn("worker")
        else:
            hub.kill()
            hub.start()

        [request] = eventually(lambda: admin.pending(AGENT, "outcome"), 60)
        actions = admin.get(f"/runs/{admin.get(path)['run_id']}/actions")["items"]
        assert sorted(action["status"] for action in actions) == ["succeeded", "unknown"]
        model.will(Says("Both are ordered."))
        admin.decide(request["approval_id"])
        result = eventually(lambda: admin.get(path)["result"])

    assert (result, stdio_store.lines()) == ({"answer": "Both are ordered."}, ["tea", "slow"])
    assert len(model.requests) == 5 + 3
    assert "Ordered tea." in model.heard()
    assert "Traceback" not in hub.log.read_text()
