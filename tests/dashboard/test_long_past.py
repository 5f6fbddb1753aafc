"""Pages and lists whose cost must not grow with a hub's past."""

import json
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from apps.audit.models import Event
from apps.core import counting, limits
from tests.support.tools import TOOLS

PAGES = (
    "/ /inbox /inbox/decided /runs /runs?status=succeeded /runs?agent_id={agent}&status=running"
    " /runs/{run} /audit /audit?kind=action /audit?kind=agent&agent_id={agent}"
    " /audit?run_id={run} /audit?before=999999999 /agents /agents/{agent} /tasks"
)
LISTS = (
    "/runs /runs/{run}/actions /runs/{run}/events /approvals /approvals?status=approved"
    " /audit /audit?kind=action /agents /trust/{agent} /tasks"
)


def work(admin, run):
    admin.new_agent(TOOLS).start_run().propose("delete_file")
    admin.decide(run.propose("delete_file")["approval_id"])
    run.report(run.propose("read_file"))
    ended = run.agent.start_run()
    ended.report(ended.propose("read_file"), ok=False)
    ended.finish()


def test_pages_and_lists_take_as_many_queries_after_more_work(signed_in, admin, run):
    names = {"agent": run.agent.name, "run": run.id}
    fetches = [(signed_in.get, path) for path in PAGES.format(**names).split()]
    fetches += [(admin.get, path) for path in LISTS.format(**names).split()]

    def queries(more):
        for _ in range(more):
            work(admin, run)
        counts = []
        for get, path in fetches:
            with CaptureQueriesContext(connection) as captured:
                assert getattr(get(path), "status_code", 200) == 200
            counts.append((path, len(captured)))
        return counts

    assert queries(2) == queries(6)


@pytest.fixture
def five_runs(agent, monkeypatch):
    monkeypatch.setattr(counting, "MOST", 3)
    monkeypatch.setattr(limits, "PAGE_SIZE", 1)
    for _ in range(5):
        run = agent.start_run()
        run.report(run.propose("read_file"), ok=False)


@pytest.mark.parametrize(
    ("offset", "total", "capped", "more"),
    [(0, 3, True, True), (1, 4, True, True), (2, 5, False, True), (10**9, 5, False, False)],
)
def test_a_list_says_when_it_stopped_counting(admin, five_runs, offset, total, capped, more):
    for path in ("/runs?", "/audit?kind=run&"):
        page = admin.get(f"{path}limit=1&offset={offset}")
        assert (page["total"], page["total_capped"], page["has_more"]) == (total, capped, more)


def test_open_requests_are_counted_in_full(admin, run, monkeypatch):
    monkeypatch.setattr(counting, "MOST", 1)
    for _ in range(3):
        run.propose("delete_file")
    page = admin.get("/approvals?status=pending&kind=action")
    assert (page["total"], page["total_capped"]) == (3, False)


def test_a_page_says_when_it_stopped_counting(signed_in, five_runs):
    assert ">3+<" in signed_in.get("/").text
    shown = {"": "1 of 3+", "x": "1 of 3+", "-1": "1 of 3+", "3": "3 of 5", "9" * 30: "5 of 5"}
    for page, text in shown.items():
        assert f"Page {text}<" in signed_in.get("/runs", {"page": page}).text


@pytest.fixture
def log(db):
    """Entries in the order of their times, which many share, and their ids do not follow."""
    start = timezone.now() - timedelta(days=1)
    events = [
        Event(
            kind=("job.begun", "job.ended", "jobs.other")[n % 3],
            actor="clerk",
            subject_id=str(n),
            created_at=start + timedelta(seconds=n * 7 % 11),
        )
        for n in range(600)
    ]
    return sorted(Event.objects.bulk_create(events), key=lambda e: (e.created_at, e.pk))


@pytest.mark.parametrize("filters", [{"kind": "job"}, {"kind": "job.begun"}, {"actor": "clerk"}])
def test_the_audit_pages_skip_and_repeat_nothing(signed_in, log, filters):
    until, found, before = log[300].created_at, [], ""
    while before is not None:
        page = signed_in.get("/audit", filters | {"until": until.isoformat(), "before": before})
        found, before = found + page.context["events"], page.context["earlier"]
    kind = f"{filters['kind']}." if "kind" in filters else ""
    assert found[::-1] == [e for e in log if e.created_at < until and f"{e.kind}.".startswith(kind)]


def test_an_export_skips_and_repeats_nothing(signed_in, log):
    reply = signed_in.get("/audit/export", {"actor": "clerk", "since": "2000-01-01T00:00"})
    entries = map(json.loads, reply.getvalue().splitlines())
    assert [entry["subject_id"] for entry in entries] == [event.subject_id for event in log]


def test_a_list_of_runs_gives_each_the_level_of_its_task_type(admin, agent):
    runs = [agent.start_run(task_type=name) for name in ("deploy", "general")]
    admin.put(f"/trust/{agent.name}", level="auto", task_type="deploy")
    levels = [admin.get(f"/runs/{run.id}")["level"] for run in runs]
    assert levels[0] == "auto" != levels[1]
    assert [run["level"] for run in admin.get("/runs")["items"]] == levels[::-1]
