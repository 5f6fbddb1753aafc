import math
import statistics
from datetime import UTC, datetime, timedelta
from unittest import mock

import pytest
from django.utils import timezone

from apps.approvals.models import Approval
from apps.core.access import SYSTEM
from apps.insights import selectors
from apps.runs.models import Action
from tests.support.tools import TOOLS

NOW = datetime(2026, 3, 10, 12, tzinfo=UTC)


@pytest.fixture(autouse=True)
def clock():
    with mock.patch.object(timezone, "now", return_value=NOW):
        yield


def date_back(action, **ago):
    Action.objects.filter(pk=action["action_id"]).update(created_at=NOW - timedelta(**ago))


def read(run, **ago):
    date_back(run.propose("read_file", {"path": "/work/a"}), **ago)


def prompt(admin, run, decision="", *, took=0, days=0, tool="delete_file", **answer):
    action = run.propose(tool, {"path": "/work/a", "amount": 1})
    date_back(action, days=days)
    request = Approval.objects.filter(pk=action["approval_id"])
    if decision:
        admin.decide(action["approval_id"], decision, **answer)
        request.update(created_at=NOW - timedelta(seconds=took))
    return request


def test_prompts_are_counted_by_day_and_by_tool(admin, agent, run):
    for _ in range(4):
        read(run, days=0)
    prompt(admin, run, "approve", days=1)
    prompt(admin, run, "modify", days=1, arguments={"path": "/work/b"})
    prompt(admin, run, "reject", days=1, comment="No")
    prompt(admin, run, tool="refund")

    figures = admin.get("/insights?days=7")

    assert (figures["actions"], figures["prompts"], figures["prompts_per_100"]) == (8, 4, 50)
    assert [day["prompts_per_100"] for day in figures["daily"]] == [None] * 5 + [100, 20]
    assert [(t["tool"], t["prompts"], t["approved_unedited"]) for t in figures["tools"]] == [
        ("delete_file", 3, 1),
        ("refund", 1, 0),
    ]


def test_a_period_starts_at_midnight_utc(admin, run):
    read(run, days=6, hours=12)
    read(run, days=6, hours=12, microseconds=1)
    read(run, days=13, hours=12)
    read(run, days=13, hours=12, seconds=1)

    figures = admin.get("/insights?days=7")

    assert (figures["daily"][0]["date"], figures["daily"][0]["actions"]) == ("2026-03-04", 1)
    assert (figures["actions"], figures["previous"]["actions"]) == (1, 2)
    assert admin.get("/insights")["actions"] == 4


def test_percentiles_agree_with_their_definitions(admin, run):
    waits = {0: [7], 1: [30, 10], 2: [5, 5, 900], 3: [n * n for n in range(10, -1, -1)]}
    for days, seconds in waits.items():
        for took in seconds:
            prompt(admin, run, "approve", took=took, days=days)

    figures = admin.get("/insights?days=7")

    pairs = [(figures["daily"][-1 - days], seconds) for days, seconds in waits.items()]
    for found, seconds in [*pairs, (figures, [each for day in waits.values() for each in day])]:
        assert found["decisions"] == len(seconds)
        assert found["median_seconds"] == statistics.median(seconds)
        assert found["p90_seconds"] == sorted(seconds)[math.ceil(0.9 * len(seconds)) - 1]


def test_only_peoples_answers_to_an_agents_calls_are_timed(admin, run):
    prompt(admin, run, "reject", took=40, comment="No")
    prompt(admin, run).update(status="expired", decided_by="system", decided_at=NOW)
    prompt(admin, run).update(status="approved", decided_by="system", decided_at=NOW)
    prompt(admin, run)
    admin.control(run, "take_over")
    admin.control(run, "call", tool="refund", arguments={"amount": 5})
    admin.control(run, "stop")
    Action.objects.update(created_at=NOW)

    figures = admin.get("/insights")

    assert Action.objects.get(tool="refund").approval.status == "approved"
    assert (figures["actions"], figures["prompts"]) == (5, 4)
    assert (figures["decisions"], figures["median_seconds"]) == (1, 40)


def test_one_agent_can_be_picked(admin, agent, run):
    read(run, days=0)
    prompt(admin, admin.new_agent(TOOLS).start_run(), "approve")

    figures = admin.get(f"/insights?agent_id={agent.name}")

    assert (figures["actions"], figures["prompts_per_100"]) == (1, 0)
    assert (figures["median_seconds"], figures["tools"]) == (None, [])


def test_bad_requests_are_refused(admin, agent, signed_in):
    for query, status in (("days=8", 400), ("days=many", 400), ("agent_id=nobody", 404)):
        assert admin.request("GET", f"/insights?{query}").status == status
        assert signed_in.get(f"/insights?{query}").status_code == status
    assert agent.request("GET", "/insights").status == 403


def test_a_report_takes_four_queries(admin, run, django_assert_num_queries):
    for days in range(5):
        prompt(admin, run, "approve", days=days)

    with django_assert_num_queries(4):
        assert selectors.report(SYSTEM, days=90).waits.decisions == 5


def test_the_page_shows_figures_only_when_there_are_some(admin, run, signed_in):
    empty = signed_in.get("/insights?days=7").text
    assert "No actions in the last 7 days" in empty
    assert "<figure" not in empty

    read(run, days=0)
    assert signed_in.get("/insights").text.count("Nothing to chart yet.") == 2

    prompt(admin, run, "approve", took=450)
    full = signed_in.get("/insights").text
    assert '<th scope="row">Mar 10</th><td>50</td>' in full
    assert all(text in full for text in ("7.5 min", "in minutes", "delete_file"))
