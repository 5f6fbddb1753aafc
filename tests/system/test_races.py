import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import eventually
from tests.support.tools import TOOLS


@pytest.fixture
def agent(hub):
    return hub.admin.new_agent(TOOLS, level="confirm")


def at_once(act, count=20):
    barrier = threading.Barrier(count)

    def together(number):
        barrier.wait()
        return act(number)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(together, range(count)))


def test_of_twenty_decisions_one_wins_and_the_rest_are_told_who(hub, run):
    people = [hub.admin.new_person("operator") for _ in range(20)]
    action = run.propose("delete_file")

    replies = at_once(
        lambda n: people[n].answer(action["approval_id"], ("approve", "reject")[n % 2], comment="c")
    )

    (won,) = [reply.data for reply in replies if reply.status == 200]
    late = [(r.status, r.error["details"]["decided_by"]) for r in replies if r.status != 200]
    assert late == [(409, won["decided_by"])] * 19
    assert run.repeat(action)["execute"] == (won["status"] == "approved")


@pytest.mark.parametrize("tool", ["delete_file", "read_file"])
def test_of_twenty_claims_one_executes(hub, run, tool):
    if tool == "delete_file":
        hub.admin.decide(run.propose(tool, key="k")["approval_id"])
    replies = at_once(lambda n: run.propose(tool, key="k", claim=f"claim-{n}"))
    assert sum(reply["execute"] for reply in replies) == 1
    assert len({reply["action_id"] for reply in replies}) == 1


def test_nothing_is_handed_out_after_a_stop_and_nothing_deadlocks(hub, agent, run):
    actions = [run.propose("delete_file", {"path": f"/{n}"}) for n in range(9)]

    def act(n):
        if n == 18:
            return hub.admin.request("POST", f"/runs/{run.id}/control", {"command": "stop"})
        if n == 19:
            return agent.request("PUT", f"/agents/{agent.name}/tools", {"tools": [{"name": "x"}]})
        return hub.admin.answer(actions[n]["approval_id"]) if n < 9 else run.ask("read_file")

    assert {reply.status for reply in at_once(act)} <= {200, 409}
    events = run.events()
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    after = events[[event["kind"] for event in events].index("run.stopped") + 1 :]
    assert {event["data"]["status"] for event in after} <= {"denied", "stopped"}
    assert hub.admin.pending(agent) == []
    eventually(lambda: all(e["hash"] for e in hub.admin.get(f"/audit?run_id={run.id}")["items"]))
    assert hub.admin.get("/audit/verify")["ok"]


def test_one_conversation_gets_one_run(agent):
    assert len(set(at_once(lambda n: agent.start_run(conversation="c").id))) == 1


def test_twenty_votes_at_once_fill_a_quorum_exactly(hub, agent, run):
    group = f"for-{agent.name}"
    stages = [{"group": group, "quorum": 2}, {"group": group, "quorum": 1}]
    hub.admin.post("/rules", name=group, effect="approve", agent_id=agent.name, stages=stages)
    people = [hub.admin.new_person("approver", groups=[group]) for _ in range(10)]
    approval_id = run.propose("read_file")["approval_id"]
    replies = at_once(lambda n: people[n // 2].answer(approval_id))
    assert sorted(reply.status for reply in replies) == [200] * 3 + [409] * 17
    assert len({vote["voter"] for vote in hub.admin.get(f"/approvals/{approval_id}")["votes"]}) == 3


def test_runs_that_end_and_are_rated_together_are_each_counted_once(hub, agent):
    runs = [agent.start_run() for _ in range(20)]
    at_once(lambda n: (runs[n].finish(), hub.admin.post(f"/runs/{runs[n].id}/review", rating=5)))
    assert hub.admin.get(f"/trust/{agent.name}")["sample_size"] == 20
    assert len(hub.admin.pending(agent, "promotion")) == 1
