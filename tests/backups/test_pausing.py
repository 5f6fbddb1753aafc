from datetime import timedelta

from django.utils import timezone

from apps.accounts.models import User
from apps.approvals import decisions
from apps.approvals.models import Approval
from apps.audit import chain
from apps.audit.models import Event
from apps.backups import resuming
from apps.scheduling.models import Task
from apps.scheduling.services import clock
from apps.workflows.models import Step, Workflow
from apps.workflows.services import advancing
from tests.backups.archives import rewrite
from tests.support.tasks import Pool, claim


def left(admin):
    paused = admin.get("/backups/paused")
    return [paused[kind] for kind in ("runs", "tasks", "workflows")]


def test_runs_pause_and_nothing_unclaimed_can_run(back_up, restore, admin, agent, run, client):
    executing = run.propose("read_file", {"path": "/a"})
    approved, waiting = (run.propose("delete_file", {"path": path}) for path in ("/a", "/b"))
    admin.decide(approved["approval_id"])
    agent.post(f"/runs/{run.id}/questions?wait=0", key="q", question="Which?")
    by_a_person, ended = agent.start_run(), agent.start_run()
    admin.control(by_a_person, "pause")
    ended.finish()
    # As if the backup were a month old.
    month = timedelta(days=30)
    Approval.objects.update(deadline=timezone.now() + timedelta(hours=1) - month)
    rewrite(path := back_up(), created_at=timezone.now() - month)

    counts = restore(path)

    assert counts == {"runs": 1, "tasks": 0, "workflows": 0, "voided": 2, "unknown": 1}
    assert Event.objects.get(kind="backup.restored").data.items() >= counts.items()
    assert (run.get()["status"], ended.get()["status"]) == ("paused", "succeeded")
    assert admin.answer(waiting["approval_id"]).status == 409
    decisions.enforce_deadlines()
    assert len(admin.pending(agent, "question")) == 1
    client.force_login(User.objects.get(username="admin"))
    assert b"Resume all" in client.get("/").content

    assert admin.post("/backups/resume")["runs"] == 0
    assert (run.get()["status"], by_a_person.get()["status"]) == ("running", "paused")
    again = [run.repeat(action) for action in (executing, approved, waiting)]
    assert [a["status"] for a in again] == ["unknown", "cancelled", "cancelled"]
    assert not any(action["execute"] for action in again)
    assert b"Resume all" not in client.get("/").content
    assert chain.verify().ok


def test_tasks_wait_until_each_is_resumed(back_up, restore, admin, client):
    pool = Pool(admin)
    agent = pool.agent(max_concurrent_tasks=9)
    at_work = pool.submit()
    attempt = claim(agent)
    done = attempt.do("write_file", {"path": "/work/a", "content": "a"})
    offered, queued, scoring, unwanted = (pool.submit() for _ in range(4))
    Task.objects.filter(task_id=scoring["task_id"]).update(
        status="pending", stage="scoring", line=None, holder=None, due_at=timezone.now()
    )
    restore(back_up())

    clock.end_what_is_due()
    assert (claim(agent), left(admin)) == (None, [1, 5, 0])
    assert attempt.send("heartbeat").refusal == (409, "lease_lapsed")
    assert pool.get(queued)["stage"] == "paused"

    admin.control(attempt, "resume")
    again = claim(agent)
    assert (again["task_id"], Task.objects.filter(failures=0).count()) == (at_work["task_id"], 5)
    replayed = again.propose("write_file", {"path": "/work/a", "content": "a"})
    assert (replayed["action_id"], replayed["execute"]) == (done["action_id"], False)

    admin.post(f"/tasks/{offered['task_id']}/resume")
    client.force_login(User.objects.get(username="admin"))
    client.post(f"/tasks/{queued['task_id']}/manage", {"command": "resume"})
    assert [claim(agent)["task_id"] for _ in range(2)] == [offered["task_id"], queued["task_id"]]
    assert admin.post(f"/tasks/{scoring['task_id']}/resume")["stage"] == "scoring"
    admin.post(f"/tasks/{unwanted['task_id']}/cancel")
    assert left(admin) == [0, 0, 0]


def test_workflows_keep_their_steps_and_their_time(back_up, restore, admin, monkeypatch):
    pool = Pool(admin)
    agent = pool.agent(max_concurrent_tasks=9)
    graph = {"name": "W", "steps": [{"step_id": "a", "agent_type": pool.type}]}
    singly, together, unwanted = (
        admin.post("/workflows", workflow=graph)["workflow_id"] for _ in range(3)
    )
    claim(agent)
    for model in Workflow, Step:
        model.objects.update(started_at=timezone.now() - timedelta(days=30))
    restore(back_up())

    for workflow in Workflow.objects.all():
        advancing.advance(workflow.pk)
    assert (claim(agent), left(admin)) == (None, [1, 3, 3])
    assert admin.post(f"/workflows/{unwanted}/cancel")["status"] == "cancelled"
    assert admin.post(f"/workflows/{singly}/resume")["status"] == "running"
    assert left(admin) == [0, 1, 1]

    monkeypatch.setattr(resuming, "_REQUEST_SECONDS", 0)
    assert admin.post("/backups/resume")["workflows"] == 1
    resuming.go_on(60)
    for _ in range(2):
        assert claim(agent).send("complete", result=1).status == 200
    advancing.advance_what_is_due()
    assert {admin.get(f"/workflows/{w}")["status"] for w in (singly, together)} == {"completed"}
