import uuid
from decimal import Decimal
from functools import partial

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.core import access
from apps.runs.models import Action
from apps.runs.services import gate, results
from tests.support.clock import later
from tests.support.racing import at_once
from tests.support.tools import TOOLS

READ = ("read_file", {"path": "/work/a"})
ASKS = ("delete_file", {"path": "/work/a"})


@pytest.fixture
def budget(admin, agent):
    """Caps the agent at $1, and gives what is spent, reserved and left."""
    path = f"/agents/{agent.name}/budget"
    admin.put(path, daily_usd="1.00")
    return lambda: tuple(map(agent.get(path).get, ("spent_usd", "reserved_usd", "left_usd")))


def test_the_estimate_is_reserved_and_the_real_cost_settled(budget, run):
    first = run.propose(*READ, estimated_cost=0.7)
    assert budget() == ("0.00", "0.70", "0.30")
    denied = run.propose(*READ, estimated_cost=0.300001)
    assert (denied["status"], denied["execute"]) == ("denied", False)
    assert "$0.30 of $1.00" in denied["comment"]
    run.report(first, cost=0.1)
    run.report(first, cost=0.1)
    assert budget() == ("0.10", "0.00", "0.90")
    for _ in range(9):
        run.report(run.propose(*READ, estimated_cost=0.1))
    assert budget() == ("1.00", "0.00", "0.00")
    assert run.propose(*READ, estimated_cost=0.000001)["status"] == "denied"


@pytest.mark.parametrize("ending", ["reject", "withdraw", "stop", "fail"])
def test_a_call_that_costs_nothing_gives_its_estimate_back(admin, agent, budget, run, ending):
    action = run.propose(*ASKS, estimated_cost=1)
    assert (action["status"], budget()) == ("pending", ("0.00", "1.00", "0.00"))
    if ending == "reject":
        admin.decide(action["approval_id"], "reject", comment="No")
    elif ending == "withdraw":
        agent.post(f"/actions/{action['action_id']}/withdraw")
    elif ending == "stop":
        admin.control(run, "stop")
    else:
        admin.decide(action["approval_id"], "modify", arguments={"path": "/work/b"})
        assert run.repeat(action)["execute"]
        run.report(action, ok=False, error="Gone")
    assert budget() == ("0.00", "0.00", "1.00")


def test_a_waiting_call_keeps_its_share_through_an_edit(admin, agent, budget, run):
    action = run.propose(*ASKS, estimated_cost=0.6)
    admin.put(f"/agents/{agent.name}/budget", daily_usd="0.50")
    admin.decide(action["approval_id"], "modify", arguments={"path": "/work/b"})
    assert run.repeat(action)["execute"]
    assert budget() == ("0.00", "0.60", "0.00")


def test_calls_held_by_a_pause_are_judged_in_turn(admin, budget, run):
    admin.control(run, "pause")
    held = [run.propose(*READ, estimated_cost=0.6) for _ in range(2)]
    admin.control(run, "resume")
    assert sorted(run.repeat(action)["status"] for action in held) == ["denied", "executing"]


def test_once_overspent_only_free_calls_run_even_in_observe_mode(admin, agent, budget, run):
    admin.patch(f"/agents/{agent.name}", observe=True)
    run.note("usage", data={"input_tokens": 1, "output_tokens": 1, "cost": 0.5})
    run.report(run.propose(*READ), ok=False, error="Slow", cost=0.75)
    assert budget() == ("1.25", "0.00", "0.00")
    assert "is overspent" in run.propose(*READ)["comment"]
    assert run.propose(*READ, estimated_cost=0)["execute"]
    admin.delete(f"/agents/{agent.name}/budget")
    assert run.propose(*READ, estimated_cost=2)["execute"]
    assert agent.request("GET", f"/agents/{agent.name}/budget").refusal == (404, "no_budget")


def test_an_unknown_outcome_holds_its_estimate_for_its_day(admin, agent, budget, run):
    lost, found = (run.propose(*READ, estimated_cost=cost) for cost in (0.5, 0.25))
    run.finish()
    admin.post(f"/actions/{found['action_id']}/resolve", happened=True)
    assert budget() == ("0.25", "0.50", "0.25")
    with later(days=1):
        assert budget() == ("0.00", "0.00", "1.00")
        admin.post(f"/actions/{lost['action_id']}/resolve", happened=True)
        again = agent.start_run()
        again.report(again.propose(*READ, estimated_cost=1), cost=0.9)
        days = admin.get("/budgets")["items"][0]["days"]
    assert [day["spent_usd"] for day in days] == ["0.25", "0.90"]


def test_an_owners_budget_covers_all_their_agents_and_what_they_spent_earlier(admin, run):
    run.report(run.propose(*READ, estimated_cost=0.1), cost=0.2)
    run.note("usage", data={"input_tokens": 1, "output_tokens": 1, "cost": 0.1})
    run.propose(*READ, estimated_cost=0.3)
    made = admin.put("/people/admin/budget", daily_usd="1")
    assert (made["owner"], made["spent_usd"], made["left_usd"]) == ("admin", "0.30", "0.40")
    mine = admin.new_agent(TOOLS, level="confirm", workspaces=["/work"]).start_run()
    assert "budget of admin" in mine.propose(*READ, estimated_cost=0.5)["comment"]
    theirs = admin.new_person("operator").new_agent().start_run()
    assert theirs.propose(*READ, estimated_cost=0.5)["status"] != "denied"


@pytest.mark.parametrize("amount", ["-1", "NaN", "Infinity", "1e30", "0.0000001", "$5", "", True])
@pytest.mark.once
def test_a_bad_amount_is_refused(admin, amount):
    reply = admin.request("PUT", "/people/admin/budget", {"daily_usd": amount})
    assert reply.error["message"].startswith("daily_usd: ")


def test_the_gate_asks_nothing_about_budgets_while_there_are_none(run):
    run.propose(*READ, estimated_cost=0.1)
    with CaptureQueriesContext(connection) as queries:
        run.propose(*READ, estimated_cost=0.1)
    assert queries
    assert not [query for query in queries if "budget" in query["sql"]]


def test_the_page_sets_shows_and_removes_one(signed_in, agent, run):
    holder = {"holder": f"agent_id:{agent.name}"}
    signed_in.post("/budgets", holder | {"daily_usd": "20"})
    run.report(run.propose(*READ), cost=2.5)
    for path in ("/budgets", f"/agents/{agent.name}"):
        assert "$17.50" in signed_in.get(path).text
    signed_in.post("/budgets/remove", holder)
    assert "No budgets" in signed_in.get("/budgets").text


@pytest.mark.django_db(transaction=True)
def test_twenty_spenders_overspend_no_budget(admin):
    agents = [admin.new_agent(TOOLS, level="confirm", workspaces=["/work"]) for _ in range(2)]
    admin.put(f"/agents/{agents[0].name}/budget", daily_usd="0.20")
    admin.put("/people/admin/budget", daily_usd="0.70")

    def spend(actor, run_id):
        call = {"tool": READ[0], "arguments": READ[1], "estimated_cost": Decimal("0.1")}
        action, execute = gate.propose(actor=actor, run_id=run_id, key="k", claim="c", **call)
        if execute:
            results.report(actor=actor, action_id=action.pk, claim="c", ok=True)

    runs = [(access.authenticate(a.key), uuid.UUID(a.start_run().id)) for a in agents * 10]
    assert at_once([partial(spend, *run) for run in runs]) == {"done": 20}
    ran = Action.objects.filter(status="succeeded")
    assert ran.count() == 7
    assert ran.filter(agent=agents[0].name).count() <= 2
    assert admin.get("/people/admin/budget")["spent_usd"] == "0.70"
