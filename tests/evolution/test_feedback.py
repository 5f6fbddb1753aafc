import json
from datetime import timedelta

import pytest
from django.db.models import F

from apps.evolution import tracing
from apps.evolution.models import Case, Tally
from apps.evolution.services import cases, course
from tests.safety.samples import github_token
from tests.support.clock import later
from tests.support.evolving import Flawed
from tests.support.units import document, publish


def triggers(*listed):
    return {"agent_feedback": {"evolution_triggers": list(listed)}}


def test_ten_low_ratings_start_one_evolution(unit, agent):
    replies = [unit.call(agent, feedback_score="poor") for _ in range(9)]
    assert not unit.check()["should_trigger"]
    assert unit.trigger("feedback_low").refusal == (400, "EVL_003")
    body = {"wisdom_core_id": unit.id, "agent_id": agent.name, "call_success": True}
    body |= {"execution_time_ms": 1, "feedback_score": "very_poor"}
    tenth = json.loads(agent.request("POST", "/evolution/calls", body).content)
    replies += [tenth["data"], unit.call(agent, feedback_score="poor")]

    assert [reply["evolution_triggered"] for reply in replies] == [False] * 9 + [True, False]
    evolution = unit.evolution()
    assert (evolution["evolution_id"], evolution["trigger_type"]) == (
        tenth["evolution_id"],
        "feedback_low",
    )
    assert unit.trigger().refusal == (400, "EVL_003")


def test_the_success_rate_counts_from_ten_calls(unit, agent):
    outcomes = [False, False, *[True] * 8, False]
    started = [unit.call(agent, ok)["evolution_triggered"] for ok in outcomes]
    assert started == [False] * 10 + [True]
    assert unit.evolution()["reason"] == "73% of 11 calls succeeded, under 80%."


def test_a_units_own_triggers_and_none(admin, agent):
    busy = Flawed(admin, **triggers({"type": "usage_high", "threshold": 2}, {"type": "odd"}))
    assert [busy.call(agent)["evolution_triggered"] for _ in range(2)] == [False, True]
    still = Flawed(admin, **triggers())
    assert not any(still.call(agent, False)["evolution_triggered"] for _ in range(11))


def test_only_recent_unspent_feedback_on_the_current_version_counts(admin, agent):
    unit = Flawed(admin, **triggers({"type": "usage_high", "threshold": 2}))
    unit.call(agent)
    with later(minutes=31):
        counts = [unit.check(time_window=w)["total_calls"] for w in ("30m", "32m", "2h", "7d")]
        assert counts == [0, 1, 1, 1]
    with later(days=8):
        assert unit.check()["total_calls"] == 0
    admin.put(unit.path, updates={"tags": ["new"]})
    assert not unit.call(agent)["evolution_triggered"]
    admin.post(f"/evolutions/{unit.call(agent)['evolution_id']}/cancel")
    assert [unit.call(agent)["evolution_triggered"] for _ in range(2)] == [False, True]
    assert [row["total_calls"] for row in admin.get(f"{unit.path}/feedback")["items"]] == [4, 1]


def test_a_trigger_counts_within_its_own_window(admin, agent):
    brief, long = (
        Flawed(admin, **triggers({"type": "usage_high", "threshold": 2, "window": window}))
        for window in ("10m", "30d")
    )
    brief.call(agent), long.call(agent)
    with later(minutes=11):
        assert not brief.call(agent)["evolution_triggered"]
        assert not brief.check()["should_trigger"]
    Tally.objects.filter(version__unit=long.id).update(hour=F("hour") - timedelta(days=8))
    assert long.call(agent)["evolution_triggered"]


@pytest.mark.parametrize(
    ("window", "said"),
    [("90m", "90 minutes"), ("1h", "1 hour"), ("30d", "30 days"), (None, "7 days")],
)
def test_the_page_says_a_triggers_own_window(admin, signed_in, window, said):
    trigger = {"type": "usage_high", "threshold": 2} | ({"window": window} if window else {})
    unit = Flawed(admin, **triggers(trigger))
    assert f"2 calls, within {said}<" in signed_in.get(f"/units/{unit.id}/feedback").text


def test_a_short_window_sees_the_calls_of_this_hour(admin, agent):
    unit = Flawed(admin, **triggers({"type": "usage_high", "threshold": 2, "window": "1m"}))
    assert [unit.call(agent)["evolution_triggered"] for _ in range(2)] == [False, True]


@pytest.mark.parametrize("window", ["a week", "0d", 7, "7d\n"])
def test_a_window_that_cannot_be_read_is_refused(admin, window):
    unit = document(**triggers({"type": "usage_high", "window": window}))
    assert "window" in admin.request("POST", "/wisunits", unit).error["message"]


def test_the_errors(unit, admin, agent):
    call = {"wisdom_core_id": unit.id, "agent_id": agent.name, "call_success": True}
    call |= {"execution_time_ms": 1}
    for caller, wrong, refusal in [
        (admin, {"wisdom_core_id": "none"}, (404, "EVL_001")),
        (admin, {"agent_id": "nobody"}, (404, "EVL_002")),
        (agent, {"agent_id": admin.new_agent().name}, (404, "EVL_002")),
        (agent, {"expected": 1}, (400, "invalid_request")),
    ]:
        assert caller.request("POST", "/evolution/calls", call | wrong).refusal == refusal
    for window in "7", "0d", "-1h", "week", "1.5h", "９d", "9999999d":
        body = {"wisdom_core_id": unit.id, "time_window": window}
        assert "time_window" in admin.request("POST", "/evolution/check", body).error["message"]
    assert unit.check()["total_calls"] == 0


def test_feedback_is_gathered_from_runs_executions_and_ratings(admin, agent, run):
    unit, guide = (
        Flawed(admin, **triggers({"type": "feedback_low", "threshold": 2})),
        publish(admin),
    )
    agent.post(f"/runs/{run.id}/units", unit=guide)
    agent.post(f"{unit.path}/execute", inputs={"price": 1}, run_id=run.id)
    assert agent.request("POST", f"{unit.path}/execute", {"run_id": run.id}).status == 400
    run.finish()
    for rating in 5, 2:
        admin.post(f"/runs/{run.id}/review", rating=rating)

    def sums(ref):
        (row,) = admin.get(f"/wisunits/{ref}/feedback")["items"]
        return row["total_calls"], row["success_rate"], row["avg_feedback_score"]

    assert (sums(unit.id), sums(guide)) == ((2, 0.5, 2), (1, 1, 2))
    course.consider_new_feedback()
    assert admin.get("/evolutions")["total"] == 0
    agent.post(f"{unit.path}/ratings", score=1)
    course.consider_new_feedback()
    assert unit.evolution()["trigger_type"] == "feedback_low"


def test_an_edit_is_traced_to_its_unit_and_becomes_a_case(unit, admin, agent, run):
    bystander = publish(admin)
    agent.post(f"/runs/{run.id}/units", unit=bystander)
    for inputs in {"price": 100, "off": 30}, {"price": 7}:
        agent.post(f"{unit.path}/execute", inputs=inputs, run_id=run.id)
    asked = run.propose("refund", {"amount": 100})
    admin.decide(
        asked["approval_id"], "modify", arguments={"amount": 70}, comment="Mind the discount"
    )
    assert unit.check()["low_feedback_count"] == 1
    assert admin.post("/evolution/check", wisdom_core_id=bystander)["low_feedback_count"] == 0

    (correction,) = admin.get(f"{unit.path}/corrections")["items"]
    case = admin.post(f"/corrections/{correction['correction_id']}/case")

    assert (case["input"], case["expected"]) == ({"price": 100, "off": 30}, {"amount": 70})
    assert unit.check()["low_feedback_count"] == 1


def test_a_rejection_needs_a_person_to_say_what_was_expected(unit, admin, agent, run):
    agent.post(f"{unit.path}/execute", inputs={"price": 5}, run_id=run.id)
    admin.decide(run.propose("refund", {"amount": 5})["approval_id"], "reject", comment="Too much")
    path = f"/corrections/{admin.get(f'{unit.path}/corrections')['items'][0]['correction_id']}/case"
    assert admin.request("POST", path).refusal == (400, "expected_needed")
    assert admin.post(path, expected={"amount": 0})["input"] == {"price": 5}


@pytest.mark.parametrize(
    ("output", "asked", "edited", "expected"),
    [
        (120, {"amount": 120}, {"amount": 99}, [99]),
        ({"net": 5, "sum": 5}, {"sum": 5}, {"sum": 6}, [{"net": 5, "sum": 6}]),
        (
            {"a": [{"to": "x"}]},
            {"mail": {"who": "x"}},
            {"mail": {"who": "y"}},
            [{"a": [{"to": "y"}]}],
        ),
        ({"net": 5, "gross": 5}, {"sum": 5}, {"sum": 6}, []),
        ({"ok": True}, {"force": True}, {"force": False}, []),
        ({"n": 1}, {"n": 1, "note": "a"}, {"n": 1, "note": "b"}, []),
    ],
)
def test_tracing(output, asked, edited, expected):
    assert tracing.corrected(output, asked, edited) == expected


def test_an_agents_case_overrules_nobody_and_keeps_its_secrets(unit, admin, agent):
    own, token = unit.case(30), github_token(7)
    assert unit.call(agent, inputs=own["input"], expected=0)["case_id"] is None
    unit.call(agent, inputs={"price": 10}, expected=0)
    reported = unit.call(agent, inputs={"key": token}, expected=1, feedback_comment=token)[
        "case_id"
    ]
    assert token not in str(admin.get(f"{unit.path}/cases"))
    admin.delete(f"{unit.path}/cases/{reported}")
    assert unit.call(agent, inputs={"key": token}, expected=1)["case_id"] is None
    expected = [case["expected"] for case in unit.trigger().data["cases"]]
    assert expected == [{"amount": 10}, {"amount": 70}]


def test_the_call_that_meets_a_trigger_is_told_even_if_the_sweep_comes_first(
    admin, agent, monkeypatch
):
    unit = Flawed(admin, **triggers({"type": "usage_high", "threshold": 1}))
    monkeypatch.setattr(cases, "report", lambda *_case: course.consider_new_feedback())
    assert unit.call(agent, inputs={}, expected=1)["evolution_triggered"]


def test_a_secret_that_only_its_run_knows_stays_masked_and_whole(
    unit, admin, agent, run, signed_in
):
    secret = "plumtree4471orchard"
    run.propose("read_file", {"password": secret})
    agent.post(f"{unit.path}/execute", inputs={"price": 5, "memo": secret}, run_id=run.id)
    admin.decide(run.propose("refund", {"amount": 5})["approval_id"], "reject", comment="Too much")
    (offer,) = signed_in.get(f"/units/{unit.id}/feedback").context["corrections"]
    form = {"input": json.dumps(offer.case["input"]), "expected": "0"}
    signed_in.post(f"/corrections/{offer.correction.pk}/case", form)
    unit.call(agent, inputs={"price": 6, "memo": secret}, expected=0, run_id=run.id)

    assert [case.whole()[0]["memo"] for case in Case.objects.all()] == [secret] * 2
    unit.trigger()
    assert secret not in str([form, unit.submit(by=agent), agent.get(f"{unit.path}/cases")])
