from tests.dashboard.test_pages import HTML, Tags
from tests.support.tasks import CRITICAL, claim


def test_the_form_scores_and_queues_a_task(signed_in, admin, pool):
    form = {"agent_type": pool.type, "prompt": "Rotate\r\nthe keys", "security": "2", "scope": "0"}
    page = signed_in.post("/tasks/new", form | {"data": '{"n": 1}'}, follow=True).text
    (task,) = admin.get("/tasks")["items"]
    assert (task["risk"]["score"], len(task["risk"]["unassessed"])) == (2, 3)
    assert pool.get(task)["task_data"] == {"n": 1, "prompt": "Rotate\nthe keys"}
    assert "Number 1 in the queue" in page
    assert "Say what the task is" in signed_in.post("/tasks/new", {"agent_type": pool.type}).text

    for command, status in ("cancel", "cancelled"), ("retry", "queued"):
        signed_in.post(f"/tasks/{task['task_id']}/manage", {"command": command})
        assert pool.get(task)["status"] == status


def test_what_agents_and_people_write_stays_text(signed_in, admin, pool, wait):
    admin.patch(f"/agent-types/{pool.type}", description=HTML, capabilities=[HTML])
    task = pool.submit(task_id=HTML.replace("/", ""), task_data={"prompt": HTML}, risk=CRITICAL)
    quoted = task["url"].rpartition("/")[2]
    first = claim(pool.agent())
    first.note("plan", data={"steps": [HTML], "risks": [HTML], "estimated_cost": 0.5})
    (asked,) = admin.pending(first.agent, "plan")
    form = {"decision": "approve", "revision": 1, "editor": "fields", "steps": f"{HTML}\r\nTest"}
    signed_in.post(f"/inbox/{asked['approval_id']}/decision", form)
    assert first.get()["plan"] == [HTML, "Test"]
    first.note("options", data={"options": [{"name": HTML, "pros": HTML}], "chosen": HTML})
    first.propose("write_file", {"path": "/work/a", "content": HTML})
    first.agent.post(f"/tasks/{quoted}/fail", lease=first.lease, error=HTML)
    wait(1)
    second = claim(first.agent)
    second.propose("write_file", {"path": "/work/a", "content": HTML})
    evidence = [{"text": HTML, "url": HTML, "action_id": HTML, "wisunit_id": HTML}]
    second.agent.post(
        f"/tasks/{quoted}/complete", lease=second.lease, result=HTML, evidence=evidence
    )

    requests = admin.get("/approvals")["items"]
    assert {"plan", "outcome", "task_result"} <= {request["kind"] for request in requests}
    pages = ["/tasks", "/tasks?status=pending", f"/tasks/{quoted}", "/pools", f"/runs/{first.id}"]
    for page in pages + [f"/inbox/{request['approval_id']}" for request in requests]:
        response = signed_in.get(page)
        assert response.status_code == 200, page
        assert not {"blink", "onclick"} & Tags(response.text).names, page
