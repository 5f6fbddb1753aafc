from dataclasses import replace

import pytest

from apps.trust import scoring
from tests.safety.samples import github_token
from tests.support.clock import later
from tests.support.tools import TOOLS

PERFECT = scoring.Evidence(100, 100, 100, 100, 100, 100, 500, 100, 100)
UNDO = {"tool": "write_file", "arguments": {"path": "/tmp/a"}}


@pytest.fixture
def agent(admin):
    return admin.new_agent(TOOLS)


@pytest.fixture
def work(admin, agent):
    def work(count=1, *, tool="add_note", ok=True, task_type="general", answer="approve", **review):
        for _ in range(count):
            run = agent.start_run(task_type=task_type)
            if tool:
                action = run.propose(tool, {"path": "/tmp/a"})
                if action["approval_id"]:
                    admin.decide(action["approval_id"], answer, comment="c")
                if run.repeat(action)["execute"]:
                    run.report(action, undo=UNDO)
            run.finish(ok=ok, output={"quality": 1, "rating": 5})
            if review:
                admin.post(f"/runs/{run.id}/review", **review)
        return run

    return work


def trust(admin, agent, query=""):
    return admin.get(f"/trust/{agent.name}?{query}")


def accept(admin, agent):
    (offer,) = admin.pending(agent, "promotion")
    return admin.decide(offer["approval_id"], revision=offer["revision"])["details"]


def test_the_worked_example(admin, agent, work):
    work(2, tool=None, ok=False, rating=5, quality=0.5)
    work(2, answer="reject", rating=5, quality=0.5)
    work(6, rating=5, quality=1.0)
    work(2, rating=4, quality=1.0)
    work(8, tool=None, rating=4, quality=1.0)

    found = trust(admin, agent)

    assert (found["score"], found["sample_size"], found["earned_level"]) == (0.902, 20, "confirm")
    assert list(found["factors"].values()) == [0.9, 0.9, 0.96, 0.9, 0.8]
    assert found["level"] == "approve"
    assert admin.pending(agent, "promotion")[0]["details"]["level"] == "confirm"


@pytest.mark.parametrize(
    ("change", "level"),
    [
        ({}, "auto"),
        ({"succeeded": 99}, "auto"),
        ({"succeeded": 98}, "confirm"),
        ({"coverage": 89.9}, "confirm"),
        ({"ratings": 2, "rating_sum": 10}, "confirm"),
        ({"quality_sum": 70, "quality_squares": 49}, "supervise"),
        ({"quality_sum": 50, "quality_squares": 25}, "approve"),
        ({"runs": 9, "succeeded": 9}, "new"),
    ],
)
def test_what_is_earned(change, level):
    assert scoring.earned(replace(PERFECT, **change)) == level


def test_thin_evidence_is_not_bad_evidence():
    only_successes = scoring.Evidence(runs=10, succeeded=10)
    assert (scoring.score(only_successes), scoring.supported(only_successes)) == (0.3, "auto")


def test_a_promotion_needs_a_person_and_covers_only_what_earned_it(admin, agent, work):
    work(9, task_type="notes", rating=4)
    assert trust(admin, agent, "task_type=notes")["lacks"] == [
        {"what": "runs", "has": 9, "needs": 10}
    ]
    work(task_type="notes", rating=4)
    run = agent.start_run(task_type="notes")
    assert not run.propose("add_note")["execute"]

    offer = accept(admin, agent)

    assert (offer["level"], offer["prompts_saved"], offer["prompts"]) == ("confirm", 10, 10)
    assert (run.get()["level"], run.propose("add_note")["execute"]) == ("confirm", True)
    admin.patch(f"/agents/{agent.name}", workspaces=["/work"], may_name_owner=True)
    assert run.propose("write_file", {"path": "/work/a"})["verdict"]["outcome"] == "approve"
    assert not agent.start_run(task_type="payments").propose("add_note")["execute"]
    for_other = agent.start_run(task_type="notes", owner=admin.new_person("viewer").name)
    assert not for_other.propose("add_note")["execute"]


def test_the_next_level_is_the_one_that_is_offered(admin, agent, work, signed_in):
    work(10, rating=5)
    (offer,) = admin.pending(agent, "promotion")
    assert offer["details"]["level"] == trust(admin, agent)["next_level"] == "auto"
    page = signed_in.get(f"/agents/{agent.name}").text
    assert "It has earned Auto" in page
    assert "What it lacks" not in page

    admin.decide(offer["approval_id"], "reject", comment="c", revision=offer["revision"])
    assert "What it lacks for Auto" in signed_in.get(f"/agents/{agent.name}").text


def test_what_an_agent_says_of_itself_earns_nothing(admin, agent, work):
    work(30, tool=None)
    assert trust(admin, agent)["earned_level"] == "approve"
    assert admin.pending(agent, "promotion") == []


def test_auto_authorises_what_was_approved_ten_times(admin, agent, work):
    work(10, tool="delete_file", rating=5)
    offer = accept(admin, agent)
    assert [(tool, folder) for tool, _, folder in offer["authorise"]] == [("delete_file", "/tmp")]
    run = agent.start_run()
    assert run.propose("delete_file", {"path": "/tmp/b"})["execute"]
    assert not run.propose("delete_file", {"path": "/srv/b"})["execute"]


def test_a_declined_offer_is_not_repeated_for_ten_runs(admin, agent, work):
    work(10)
    admin.decide(admin.pending(agent, "promotion")[0]["approval_id"], "reject", comment="Not yet.")
    work(9)
    assert admin.pending(agent, "promotion") == []
    work()
    assert len(admin.pending(agent, "promotion")) == 1


def test_an_offer_is_withdrawn_when_its_evidence_goes_bad(admin, agent, work):
    work(10)
    work(10, answer="reject", ok=False)
    assert admin.pending(agent, "promotion") == []


def test_a_rating_of_1_is_one_level_down_at_once_and_once(signed_in, admin, agent, work):
    work(30)
    accept(admin, agent)
    bad = work(rating=1)
    admin.post(f"/runs/{bad.id}/review", rating=1, comment="Again.")
    assert trust(admin, agent)["level"] == "supervise"
    assert admin.pending(agent, "promotion") == []
    assert "admin rated a run 1 out of 5." in signed_in.get(f"/agents/{agent.name}").text


def test_a_falling_score_demotes_and_an_admin_can_overrule_it(admin, agent, work):
    admin.patch(f"/agents/{agent.name}", level="auto")
    work(9, tool=None, ok=False)
    assert trust(admin, agent)["level"] == "auto"
    work(tool=None)
    found = trust(admin, agent)
    assert (found["level"], found["changes"][0]["cause"]) == ("approve", "score")

    admin.put(f"/trust/{agent.name}", level="confirm")
    work(tool=None)
    assert trust(admin, agent)["level"] == "confirm"
    work(tool=None, ok=False)
    assert trust(admin, agent)["level"] == "approve"


def test_lowering_an_agents_own_level_takes_earned_ones_with_it(admin, agent, work):
    work(10)
    accept(admin, agent)
    admin.patch(f"/agents/{agent.name}", level="supervise")
    assert trust(admin, agent)["level"] == "supervise"


def test_a_security_check_is_one_level_down(admin):
    agent = admin.new_agent(TOOLS, level="confirm")
    run = agent.start_run()
    run.report(run.propose("read_file"), output=github_token(1))
    assert trust(admin, agent)["level"] == "supervise"


def test_stops_and_low_ratings_are_not_successes_and_old_runs_drop_out(admin, agent, work):
    work(tool=None, rating=3)
    work(tool=None, rating=2)
    work(tool=None)
    admin.control(agent.start_run(), "stop")
    assert trust(admin, agent)["factors"]["success_rate"] == 0.5
    with later(days=31):
        assert trust(admin, agent)["sample_size"] == 0


def test_only_an_ended_run_is_rated(admin, run):
    assert admin.request("POST", f"/runs/{run.id}/review", {"rating": 5}).status == 409


def test_thin_evidence_brings_a_spot_check_that_holds_nothing_up(admin, agent, work):
    admin.patch(f"/agents/{agent.name}", level="confirm")
    work(9)
    assert admin.pending(agent, "spot_check") == []
    work(8)
    (check,) = admin.pending(agent, "spot_check")
    assert agent.start_run().propose("add_note")["execute"]
    admin.post(f"/runs/{check['details']['run_id']}/review", rating=5)
    assert admin.pending(agent, "spot_check") == []


@pytest.mark.parametrize(("own", "by_hand"), [("confirm", "approve"), ("approve", "confirm")])
def test_a_promotion_leaves_other_tools_where_they_were(admin, agent, work, own, by_hand):
    admin.patch(f"/agents/{agent.name}", level=own)
    admin.put(f"/trust/{agent.name}", level=by_hand)
    work(10, tool="delete_file", rating=5)
    accept(admin, agent)
    assert agent.start_run().propose("add_note")["level"] == by_hand


def test_an_offer_says_how_many_runs_did_nothing(admin, agent, work):
    work(3, rating=5)
    work(7, tool=None)
    assert admin.pending(agent, "promotion")[0]["details"]["runs_without_calls"] == 7


def test_a_demotion_ends_the_agents_grants(admin, agent, work):
    admin.patch(f"/agents/{agent.name}", level="confirm")
    run = agent.start_run()
    admin.decide(run.propose("refund", {"amount": 5})["approval_id"], grant={"hours": 9})
    work(tool=None, rating=1)
    assert not run.propose("refund", {"amount": 5})["execute"]


def test_an_agent_can_be_kept_to_its_task_types(admin, agent):
    admin.patch(f"/agents/{agent.name}", task_types=["general"])
    assert agent.start_run().get()["task_type"] == "general"
    assert agent.request("POST", "/runs", {"title": "T", "task_type": "General"}).status == 403
