import pytest

from apps.scheduling.services import offers
from tests.safety.samples import github_token
from tests.support.tasks import claim

TOKEN = github_token(7)


def drain(agent):
    while attempt := claim(agent):
        yield attempt["task_id"]
        attempt.send("complete")


def test_a_task_from_submission_to_result(pool, admin):
    agent = pool.agent()
    task = pool.submit(task_id="t-1", task_data={"prompt": "Sum it", "n": 2})
    assert (task["status"], task["position"], task["title"]) == ("queued", 1, "Sum it")

    attempt = claim(agent)
    assert attempt["task_data"] == {"prompt": "Sum it", "n": 2}
    assert attempt.send("heartbeat").data["status"] == "running"
    for _repeat in range(2):
        assert attempt.send("complete", result={"sum": 3}).data["status"] == "completed"

    done = pool.get(task)
    assert (done["attempts"], done["run_id"], done["result"]) == (1, attempt.id, {"sum": 3})
    assert attempt.get()["status"] == "succeeded"
    assert attempt.send("fail").refusal == (409, "lease_lapsed")
    assert admin.get(f"/trust/{agent.name}")["sample_size"] == 1


def test_the_error_codes(pool, admin, settings):
    task = pool.submit(task_id="t")
    assert pool.submit(task_id="t") == task
    settings.WISHUB_QUEUED_TASKS = 1
    for body, refusal in [
        (pool.body(task_id="t", priority="low"), (409, "SCH_004")),
        (pool.body(agent_type="nobody"), (400, "SCH_002")),
        (pool.body(), (503, "SCH_003")),
        (pool.body(task_id="claim"), (400, "invalid_request")),
        (pool.body(task_id="a/b"), (400, "invalid_request")),
    ]:
        assert admin.request("POST", "/tasks", body).refusal == refusal
    assert admin.request("GET", "/tasks/none").refusal == (404, "SCH_001")
    assert admin.request("GET", "/agent-pools?agent_type=nobody").refusal == (400, "SCH_002")
    assert admin.post("/tasks/t/cancel", reason="No")["status"] == "cancelled"
    assert admin.request("POST", "/tasks/t/cancel").refusal == (409, "SCH_005")
    assert claim(pool.agent()) is None


def test_by_priority_then_first_in_first_out(pool):
    order = {"a": "low", "b": "medium", "c": "critical", "d": "medium", "e": "high"}
    tasks = [pool.submit(task_id=name, priority=priority) for name, priority in order.items()]
    assert [pool.get(task)["position"] for task in tasks] == [5, 3, 1, 4, 2]
    assert "".join(drain(pool.agent())) == "cebda"


@pytest.mark.parametrize(
    ("minutes", "order"), [(4, "chml"), (6, "chlm"), (11, "clhm"), (16, "lchm")]
)
def test_a_task_rises_one_priority_every_five_minutes(pool, wait, minutes, order):
    low = pool.submit(task_id="l", priority="low")
    wait(minutes * 60)
    for priority in "medium", "high", "critical":
        pool.submit(task_id=priority[0], priority=priority)
    assert pool.get(low)["position"] == order.index("l") + 1
    assert "".join(drain(pool.agent())) == order


def test_the_least_loaded_online_agent_gets_it(pool, admin):
    busy, idle, _offline = (pool.agent(max_concurrent_tasks=2) for _ in range(3))
    pool.submit()
    claim(busy)
    assert claim(idle, wait=60) is None

    given = [pool.submit() for _ in range(4)]

    assert given[0]["agent_id"] == idle.name
    assert {task["agent_id"] for task in given[1:3]} == {busy.name, idle.name}
    assert (given[3]["status"], given[3]["position"]) == ("queued", 1)
    assert len(idle.post("/tasks/claim", limit=5)["tasks"]) == 2
    assert claim(idle) is None
    (status,) = admin.get(f"/agent-pools?agent_type={pool.type}")["items"]
    assert [status[name] for name in ("online", "capacity", "running", "queued")] == [2, 4, 4, 1]


def test_an_offer_that_nobody_collects_costs_no_attempt(pool, wait):
    gone, other = pool.agent(), pool.agent()
    claim(gone, wait=60)
    task = pool.submit()
    claim(other, wait=60)
    wait(6)
    assert pool.get(task)["agent_id"] == other.name
    assert claim(other)["attempt"] == 1
    assert pool.submit()["status"] == "queued"


def test_a_sweep_serves_an_agent_that_never_heard_of_a_task(pool):
    first, second = pool.agent(), pool.agent()
    task = pool.submit()
    attempt = claim(first)
    claim(second, wait=60)
    attempt.send("release")
    offers.serve_the_waiting()
    assert pool.get(task)["agent_id"] == second.name


def test_a_batch_is_all_or_none_and_a_claim_can_be_repeated(pool, admin):
    bodies = [pool.body(task_id=name) for name in "abc"]
    refused = admin.request("POST", "/tasks/batch", {"tasks": [*bodies, pool.body(agent_type="x")]})
    assert refused.refusal == (400, "SCH_002")
    assert admin.get("/tasks")["total"] == 0
    assert len(admin.post("/tasks/batch", tasks=bodies)["tasks"]) == 3

    agent = pool.agent(max_concurrent_tasks=9)
    claimed = agent.post("/tasks/claim", limit=2, key="k")
    assert [task["task_id"] for task in claimed["tasks"]] == ["a", "b"]
    assert agent.post("/tasks/claim", limit=2, key="k") == claimed


def test_who_may_not_take_a_task(pool, admin):
    limited, stopped, named = pool.agent(task_types=["x"]), pool.agent(), pool.agent()
    admin.post("/halts", agent_id=stopped.name)
    for agent in limited, stopped:
        claim(agent, wait=60)
    assert pool.submit()["status"] == "queued"
    admin.post(f"/agents/{named.name}/invoke", task_data={}, mode="async", task_type="x")
    assert claim(limited) is claim(stopped) is None
    assert len(list(drain(named))) == 2
    pool.submit(task_type="x")
    assert claim(limited).get()["task_type"] == "x"


def test_an_agents_capabilities_must_fit_its_type(admin):
    admin.post("/agent-types", type_id="query", capabilities=["read"])
    agent = {"agent_id": "a", "agent_name": "A", "agent_type": "query"}
    unfit = admin.request("POST", "/agents/register", agent | {"capabilities": ["write"]})
    assert unfit.refusal == (400, "AGT_002")
    admin.post("/agents/register", **agent, capabilities=["read"])
    for path in "/agents/a", "/agent-types/query":
        assert admin.request("PATCH", path, {"capabilities": ["x"]}).refusal == (400, "AGT_002")
    assert admin.request("POST", "/agent-types", {"type_id": "query"}).refusal == (
        409,
        "AG_TYPE_001",
    )


def test_a_secret_reaches_the_agent_and_nobody_else(pool, admin, signed_in):
    task = pool.submit(task_data={"prompt": f"Use {TOKEN}"})
    assert task["risk"]["dimensions"]["security"] == 2
    attempt = claim(pool.agent())
    assert TOKEN in attempt["task_data"]["prompt"]
    attempt.note("checkpoint", data={"said": TOKEN})
    attempt.send("complete", result=TOKEN)
    seen = [pool.get(task), admin.get("/audit?limit=100"), attempt.events()]
    seen += [signed_in.get(page).text for page in ("/tasks", f"/tasks/{task['task_id']}")]
    assert TOKEN not in str(seen)
