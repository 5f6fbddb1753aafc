import pytest

from tests.support.clock import later
from tests.support.tools import DELETE, TOOLS

TMP = {"path": "/work/tmp/a"}


@pytest.fixture
def give(admin, run):
    def give(grant, arguments=TMP, **said):
        admin.decide(run.propose("delete_file", arguments, **said)["approval_id"], grant=grant)
        return admin.get("/grants")["items"][0]["grant_id"]

    return give


def test_fifty_similar_calls_and_a_delete_are_two_prompts(admin):
    run = admin.new_agent(TOOLS).start_run()
    admin.decide(run.propose("add_note", {"text": "0"})["approval_id"], grant={"scope": "run"})
    notes = [run.propose("add_note", {"text": str(n)}) for n in range(1, 50)]
    assert all(note["execute"] and note["verdict"]["facts"]["person"] == "admin" for note in notes)
    assert not run.propose("delete_file", TMP)["execute"]
    assert admin.get("/approvals?kind=action")["total"] == 2


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"path": "/work/src/a"}, {}),
        ({"path": "/work/tmp/*"}, {}),
        (TMP, {"confidence": 0.5}),
        (TMP, {"estimated_cost": 6}),
    ],
)
def test_a_grant_is_narrow(give, run, arguments, said):
    give({"hours": 1})
    assert run.propose("delete_file", {"path": "/work/tmp/b"})["execute"]
    assert not run.propose("delete_file", arguments, **said)["execute"]


def test_a_yes_to_a_high_cost_is_no_yes_to_a_higher_one(give, run):
    give({"hours": 1}, estimated_cost=6)
    assert run.propose("delete_file", TMP, estimated_cost=6)["execute"]
    assert not run.propose("delete_file", TMP, estimated_cost=7)["execute"]


def test_a_grant_never_covers_what_is_out_of_bounds(give, run):
    give({"hours": 1}, {"path": "/etc/a"})
    assert not run.propose("delete_file", {"path": "/etc/b"})["execute"]


def test_a_runs_grant_ends_with_it(give, admin, agent, run):
    give({"scope": "run"})
    assert not agent.start_run().propose("delete_file", TMP)["execute"]
    run.finish()
    assert admin.get("/grants?active=true")["total"] == 0


def test_a_grant_for_hours_expires_and_can_be_revoked(give, admin, agent):
    grant_id, other = give({"hours": 2}), agent.start_run()
    assert other.propose("delete_file", TMP)["execute"]
    with later(hours=3):
        assert not other.propose("delete_file", TMP)["execute"]
    assert admin.delete(f"/grants/{grant_id}")["revoked_by"] == "admin"
    assert not other.propose("delete_file", TMP)["execute"]


def test_a_grant_yields_to_a_rule_and_to_a_changed_tool(give, admin, agent, run):
    give({"hours": 1})
    rule_id = admin.post("/rules", name="r", effect="confirm")["rule_id"]
    assert not run.propose("delete_file", TMP)["execute"]
    admin.delete(f"/rules/{rule_id}")
    agent.put(f"/agents/{agent.name}/tools", tools=[DELETE | {"description": "Other."}])
    admin.post(f"/agents/{agent.name}/tools/verify")
    assert not run.propose("delete_file", TMP)["execute"]


@pytest.mark.parametrize(
    ("decision", "grant"),
    [("approve", {}), ("approve", {"scope": "run", "hours": 1}), ("reject", {"hours": 1})],
)
def test_a_bad_grant_decides_nothing(admin, agent, run, decision, grant):
    approval_id = run.propose("delete_file", TMP)["approval_id"]
    assert admin.answer(approval_id, decision, grant=grant, comment="c").status == 400
    assert len(admin.pending(agent)) == 1
