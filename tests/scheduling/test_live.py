"""What needs a real server: waiting, streaming and racing."""

import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from httpx_sse import connect_sse

from tests.support.api import eventually
from tests.support.tasks import Pool, claim


@pytest.fixture
def pool(hub):
    return Pool(hub.admin)


@pytest.fixture
def threads():
    with ThreadPoolExecutor(12) as threads:
        yield threads


def online(pool):
    return pool.admin.get(f"/agent-pools?agent_type={pool.type}")["items"][0]["online"]


def test_a_waiting_claim_gets_the_task_and_a_waiting_heartbeat_its_cancellation(pool, threads):
    agent = pool.agent(())
    waiting = threads.submit(claim, agent, 60)
    eventually(lambda: online(pool))
    task = pool.submit()
    assert task["agent_id"] == agent.name
    beat = threads.submit(waiting.result().send, "heartbeat?wait=60")
    ended = threads.submit(pool.admin.get, f"/tasks/{task['task_id']}?wait=60")
    pool.admin.post(f"/tasks/{task['task_id']}/cancel")
    assert beat.result().refusal == (409, "task_cancelled")
    assert ended.result()["status"] == "cancelled"


def test_an_agent_that_hangs_up_is_offline(hub, pool, threads):
    headers = {"Authorization": f"Bearer {pool.agent(()).key}"}
    hanging = threads.submit(
        hub.http.post, "/api/v1/tasks/claim?wait=60", headers=headers, timeout=2
    )
    eventually(lambda: online(pool))
    assert isinstance(hanging.exception(), httpx.TimeoutException)
    eventually(lambda: not online(pool))


def test_calling_an_agent_and_waiting(pool, threads):
    agent = pool.agent(())

    def invoke(name=agent.name, **fields):
        return pool.admin.request("POST", f"/agents/{name}/invoke", {"task_data": {}} | fields)

    called = threads.submit(invoke)
    claim(agent, 30).send("complete", result=7)
    assert called.result().data["result"] == 7
    called = threads.submit(invoke, max_retries=0)
    claim(agent, 30).send("fail", error="Boom")
    assert called.result().refusal == (500, "AG_INV_002")
    assert invoke(timeout_seconds=1).refusal == (504, "AG_INV_003")
    assert invoke("nobody").refusal == (404, "AG_INV_001")
    assert pool.admin.get(f"/tasks?agent_type={pool.type}")["total"] == 3


def test_calling_an_agent_as_a_stream(hub, pool):
    agent, seen = pool.agent(()), []
    request = {"headers": {"Authorization": f"Bearer {hub.admin.key}"}}
    request["json"] = {"task_data": {}, "mode": "stream"}
    with connect_sse(hub.http, "POST", f"/api/v1/agents/{agent.name}/invoke", **request) as source:
        for event in source.iter_sse():
            if not event.data:
                continue
            data = json.loads(event.data)
            seen.append(data["kind" if event.event == "run" else "status"])
            if seen[-1] == "queued":
                attempt = claim(agent)
            elif seen[-1] == "running":
                attempt.note("reasoning", text="Hm")
            elif seen[-1] == "reasoning":
                attempt.send("complete", result=7)
    assert seen == ["queued", "run.started", "running", "reasoning", "run.succeeded", "completed"]
    assert data["result"] == 7


def test_racing_claims_share_no_task_and_exceed_no_capacity(pool, threads):
    agents = [pool.agent((), max_concurrent_tasks=3) for _ in range(2)]
    list(threads.map(lambda n: pool.submit(task_id=f"{pool.type}-{n % 8}"), range(16)))
    claimed = [attempt for attempt in threads.map(claim, agents * 6) if attempt]
    assert len({attempt["task_id"] for attempt in claimed}) == len(claimed) == 6

    def end(attempt, how):
        if how == "cancel":
            return pool.admin.request("POST", f"/tasks/{attempt['task_id']}/cancel").status
        return attempt.send(how, **{"retry": False} if how == "fail" else {}).status

    for attempt in claimed:
        statuses = threads.map(end, [attempt] * 3, ["cancel", "complete", "fail"])
        assert sorted(statuses) == [200, 409, 409]


def test_a_full_agents_waiting_claim_gets_the_next_task_when_one_ends(pool, threads):
    agent = pool.agent(())
    first, second = pool.submit(), pool.submit()
    attempt = claim(agent)
    waiting = threads.submit(claim, agent, 60)
    eventually(lambda: online(pool))
    assert attempt["task_id"] == first["task_id"]
    assert not waiting.done()
    attempt.send("complete")
    assert waiting.result(30)["task_id"] == second["task_id"]
