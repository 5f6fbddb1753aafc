import re
from datetime import timedelta
from pathlib import Path

import pytest
import yaml
from django.db import OperationalError, connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from apps.approvals.models import Approval
from apps.audit import chain
from apps.monitoring import processes, status, verdicts
from apps.monitoring.models import Duty, Process

ALERTS = Path(__file__).parents[2] / "examples" / "alerts.yml"
MANUAL = Path(__file__).parents[2] / "docs" / "monitoring.md"


def scrape(client, caller):
    return client.get("/metrics", headers={"Authorization": f"Bearer {caller.key}"})


def figures(client, caller):
    families = text_string_to_metric_families(scrape(client, caller).text)
    return {
        " ".join([sample.name.removeprefix("wishub_"), *sample.labels.values()]): sample.value
        for family in families
        for sample in family.samples
    }


def ago(seconds):
    return timezone.now() - timedelta(seconds=seconds)


def gone(*arguments):
    raise OperationalError("gone")


def test_a_scrape_tells_of_verdicts_approvals_queues_and_the_log(admin, agent, run, client):
    run.propose("read_file", {"path": "/work/a"})
    run.propose("delete_file", {"path": "/work/a"})
    Approval.objects.update(created_at=ago(500))
    task = {"agent_type": "test", "task_type": "t", "task_data": {}}
    for number in range(2):
        admin.post("/tasks", task_id=f"t{number}", **task)
    before = figures(client, admin)
    assert before["approvals_open normal"] == 1
    assert before["approvals_oldest_seconds normal"] >= 500
    assert before["tasks test queued"] == 2
    assert before["audit_unsealed"] > 0

    chain.seal()
    verdicts.count_new()
    verdicts.count_new()
    run.propose("read_file", {"path": "/work/b"})
    chain.seal()
    verdicts.count_new()
    after = figures(client, admin)
    assert (after["audit_unsealed"], after["gate_verdicts_total run"]) == (0, 2)
    assert after["gate_verdicts_total confirm"] + after["gate_verdicts_total approve"] == 1


@pytest.mark.once
def test_only_people_scrape_and_a_known_one_can_without_the_database(admin, agent, client):
    viewer, newcomer = admin.new_person("viewer"), admin.new_person("viewer")
    keys = f"/people/{viewer.name}/keys"
    scoped = {
        scope: admin.as_key(admin.post(keys, scopes=[scope])["key"])
        for scope in ("metrics:read", "runs:read")
    }
    callers = [viewer, scoped["metrics:read"], scoped["runs:read"], agent, admin.as_key("")]
    assert [scrape(client, each).status_code for each in callers] == [200, 200, 403, 403, 401]
    with connection.execute_wrapper(gone):
        without = figures(client, viewer)
        assert (without["database_up"], "workers" in without) == (0, False)
        assert [scrape(client, each).status_code for each in (newcomer, agent)] == [503, 503]
    admin.patch(f"/people/{viewer.name}", is_active=False)
    assert scrape(client, viewer).status_code == 401
    with connection.execute_wrapper(gone):
        assert scrape(client, viewer).status_code == 503


def test_a_scrape_reads_no_history(db):
    """The plans use only indexes that lead to open work."""
    with CaptureQueriesContext(connection) as queries:
        status.read()
    plans = []
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            # An empty table is cheapest to read whole.
            cursor.execute("SET LOCAL enable_seqscan = off")
        for sql in (query["sql"] for query in queries if "monitoring_" not in query["sql"]):
            cursor.execute(f"{connection.ops.explain_prefix} {sql}")
            plans.append(" ".join(str(row[-1]) for row in cursor.fetchall()))
    assert len(plans) == 6
    bounded = r"SEARCH .*\((status|position)=\?|Index Cond: .*(status|position)"
    partial = r"event_unsealed|approval_open|one_open"
    assert [plan for plan in plans if not re.search(f"{bounded}|{partial}", plan)] == []


@pytest.mark.once
def test_the_alerts_name_real_metrics_and_the_manual_names_all(admin, client):
    declared = set(re.findall(r"^# TYPE (\S+)", scrape(client, admin).text, re.MULTILINE))
    (group,) = yaml.safe_load(ALERTS.read_text())["groups"]
    for rule in group["rules"]:
        bare = re.sub(r"\{.*?\}|\[.*?\]|\w+ by \(.*?\)|\w+\(", " ", rule["expr"])
        named = {name.removesuffix("_bucket") for name in re.findall(r"[a-z]\w+", bare)}
        assert named, rule["alert"]
        assert named <= declared | {"up"}, rule["alert"]
    ours = {name for name in declared if not name.startswith("process_")}
    assert ours - set(re.findall(r"`(\w+)`", MANUAL.read_text())) == set()


def test_workers_and_their_lag_are_known_from_the_database(admin, signed_in):
    assert admin.get("/system")["sweep_lag_seconds"] is None
    assert "No worker has reported" in signed_in.get("/system").text
    presence = processes.Presence(Duty.WORKER)
    presence.report()
    Process.objects.update(swept_at=ago(100), failing_sweeps=["apps.audit.chain.seal"])
    for seconds in 60, 4000:
        Process.objects.create(duty="worker", pid=1, seen_at=ago(seconds), swept_at=ago(300))
    processes.forget_the_silent()
    stuck = admin.get("/system")
    assert sorted(process["state"] for process in stuck["processes"]) == ["running", "silent"]
    assert stuck["workers"] == 1
    assert 50 < stuck["sweep_lag_seconds"] <= 100
    assert not admin.get("/health")["sweeping"]
    page = signed_in.get("/system").text
    assert all(text in page for text in ("sweeps are late", "chain.seal", "Silent"))

    presence.leave()
    gone = admin.get("/system")
    assert (gone["workers"], len(gone["processes"])) == (0, 1)
    assert gone["sweep_lag_seconds"] >= 300
