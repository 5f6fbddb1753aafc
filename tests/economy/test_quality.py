from datetime import timedelta

import pytest
from django.db.models import F

from apps.approvals.models import Approval
from apps.runs.models import Run


def test_a_tier_from_real_runs(bank, admin, agent):
    def finished(seconds, ok=True, before_the_end=lambda run: None, **fields):
        run = agent.start_run(**fields)
        before_the_end(run)
        run.finish(ok)
        Run.objects.filter(pk=run.id).update(
            created_at=F("created_at") - timedelta(seconds=seconds)
        )
        return run

    def waits_an_hour(run):
        for tool, minutes in ("delete_file", 60), ("refund", 30):
            asked = run.propose(tool, {"amount": 1} if tool == "refund" else {})["approval_id"]
            admin.decide(asked, "reject", comment="No")
            earlier = F("created_at") - timedelta(minutes=minutes)
            Approval.objects.filter(pk=asked).update(created_at=earlier)

    def pauses(run):
        admin.control(run, "pause")
        admin.control(run, "resume")

    runs = [finished(1), finished(3600 + 600, before_the_end=waits_an_hour), finished(9000)]
    runs += [finished(9000, before_the_end=pauses), finished(1, ok=False)]
    runs += [finished(9000, conversation=f"c{n}") for n in range(5)]
    for run in runs[:3]:
        admin.post(f"/runs/{run.id}/review", rating=5)
    path = f"/agents/{agent.name}/quality"
    report = agent.get(path)
    assert (report["tier"], report["ratings"], report["timed_runs"]) == ("unrated", 0, 3)
    assert report["median_seconds"] == pytest.approx(600, abs=20)

    rater = bank.person()
    for run in runs[3], *runs[5:7]:
        rater.post(f"/runs/{run.id}/review", rating=4)
    report = admin.get(path)
    expected = {"success": 90, "response_time": 50, "stars": 80}
    assert report["parts"] == pytest.approx(expected, abs=2)
    assert (report["tier"], report["multiplier"]) == ("B", "1")
    assert admin.request("GET", "/agents/nobody/quality").refusal == (404, "AG_QUAL_001")
