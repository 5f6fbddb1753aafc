from unittest import mock

import pytest

from apps.accounts.models import User
from apps.audit.models import Event
from apps.executions import services as executions
from apps.executions.models import Execution
from apps.scheduling.services import submitting
from apps.workflows.models import Step
from tests.support.clock import later
from tests.workflows.flows import Flow


def test_the_protocols_request_chains_units(admin, flows):
    weigh, double = flows.unit("return {'grams': 21}"), flows.unit("return {'n': inputs['g'] * 2}")
    steps = [
        {"step_id": "twice", "skill_id": double, "inputs": {"g": "{{weigh.grams}}"}},
        {"step_id": "weigh", "skill_id": weigh, "inputs": {}, "depends_on": []},
    ]
    graph = {"name": "Weigh", "description": "d", "steps": steps}
    made = admin.post("/workflows", workflow_id="w1", workflow=graph, timeout=300)
    assert (made["status"], made["execution_mode"]) == ("running", "sequential")
    ended = Flow(flows, made["execution_id"]).advanced()
    assert (ended["status"], ended["error"]) == ("completed", None)
    assert ended["results"] == {"weigh": {"grams": 21}, "twice": {"n": 42}}
    assert [(c["number"], c["step_id"]) for c in ended["checkpoints"]] == [
        (1, "weigh"),
        (2, "twice"),
    ]
    assert admin.get(f"/executions/{ended['steps'][0]['execution_id']}")["inputs"] == {"g": 21}
    assert Event.objects.filter(subject_type="workflow").last().subject_id == "w1"


@pytest.mark.parametrize(
    ("mode", "at_first", "after_a"),
    [("sequential", "a", "b"), ("parallel", "ab", "bc"), ("hybrid", "ab", "b")],
)
def test_the_mode_says_what_runs_side_by_side(flows, mode, at_first, after_a):
    flow = flows.submit(flows.task("a"), flows.task("b"), flows.task("c", "a"), execution_mode=mode)
    assert flow.having("running") == at_first
    flow.finish(flow.attempts()["a"])
    assert flow.having("running") == after_a
    flow.advanced()
    assert flows.admin.get("/tasks")["total"] == 1 + len(after_a)


def test_a_failure_lets_others_finish_and_resuming_repeats_nothing(admin, flows):
    steps = flows.task("a"), flows.task("b"), flows.task("c", "a"), flows.task("d", n="{{b.n}}")
    flow = flows.submit(*steps)
    held = flow.attempts()
    held["b"].do("write_file", {"path": "/work/a", "content": "x"}, output="written")
    held["b"].send("fail", error="No luck")
    assert flow.advanced()["status"] == "running"
    assert admin.request("POST", f"{flow.path}/resume").refusal == (409, "not_resumable")
    failed = flow.finish(held["a"], {"kept": True})
    assert failed["error"] == {"code": "WORKFLOW_003", "message": "Step b: No luck"}
    assert (failed["status"], flow.having("pending")) == ("failed", "cd")

    assert admin.post(f"{flow.path}/resume")["checkpoints"] == failed["checkpoints"]
    held = flow.attempts()
    assert held.keys() == {"b", "c"}
    replayed = held["b"].propose("write_file", {"path": "/work/a", "content": "x"})
    assert (replayed["execute"], replayed["output"]) == (False, "written")
    flow.finish(held["b"], {"n": [1]})
    flow.finish(held["c"])
    last = flow.attempts()["d"]
    assert last["task_data"] == {"n": [1]}
    assert flow.finish(last)["status"] == "completed"
    assert admin.get("/tasks")["total"] == 4


def test_a_result_that_lacks_the_field_fails_the_step_that_needs_it(flows):
    flow = flows.submit(flows.task("a"), flows.task("b", x="{{a.total}}"))
    error = flow.finish(flows.claim(), {"sum": 1})["error"]["message"]
    assert error == "Step b: inputs.x: {{a.total}}: a has no field total. Its fields are: sum."


def test_cancelling_stops_its_tasks_and_can_be_undone(admin, flows):
    flow = flows.submit(flows.task("a"), flows.task("b"), flows.task("c", "a"))
    attempt = flows.claim()
    cancelled = admin.post(f"{flow.path}/cancel", reason="Not today")
    assert cancelled["error"]["message"] == "admin cancelled the workflow. Not today"
    assert (flow.having("cancelled"), flows.claim()) == ("ab", None)
    assert attempt.send("complete").refusal == (409, "task_cancelled")
    assert admin.request("POST", f"{flow.path}/cancel").refusal == (409, "already_ended")
    admin.post(f"{flow.path}/resume")
    assert flow.attempts()["a"].id == attempt.id


def test_a_task_that_a_person_cancels_or_retries_is_followed(admin, flows):
    flow = flows.submit(flows.task("a"))
    task = f"/tasks/{flow.steps()['a']['task_id']}"
    admin.post(f"{task}/cancel", reason="Wrong")
    assert flow.advanced()["error"]["message"] == "Step a: Its task was cancelled. Wrong"
    admin.post(f"{task}/retry")
    flow.finish(flows.claim(), 7)
    assert admin.post(f"{flow.path}/resume")["results"] == {"a": 7}


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"result": 2}, "checkpoint of a"), ({"status": "pending"}, "last checkpoint is missing")],
)
def test_an_altered_checkpoint_is_not_resumed_from(admin, flows, change, cause):
    flow = flows.submit(flows.task("a"), flows.task("b", "a"))
    flow.finish(flows.claim(), 1)
    admin.post(f"{flow.path}/cancel")
    Step.objects.filter(step_id="a").update(**change)
    refused = admin.request("POST", f"{flow.path}/resume")
    assert refused.refusal == (409, "checkpoint_mismatch")
    assert cause in refused.error["message"]


@pytest.mark.parametrize(
    ("watchdog", "of_step", "of_workflow", "cause"),
    [
        (50, {}, 300, "Step a: The watchdog stopped it after 50 seconds."),
        (10, {"timeout": 50}, 300, "Step a: The watchdog stopped it after 50 seconds."),
        (900, {}, 50, "The workflow timed out after 50 seconds."),
    ],
)
def test_a_stuck_step_is_stopped(admin, flows, settings, watchdog, of_step, of_workflow, cause):
    settings.WISHUB_WATCHDOG_SECONDS = watchdog
    flow = flows.submit(flows.task("a") | of_step, timeout=of_workflow)
    with later(seconds=40):
        assert flow.advanced()["status"] == "running"
    with later(seconds=51):
        assert flow.advanced()["error"] == {"code": "WORKFLOW_005", "message": cause}
        assert (flow.having("timed_out"), flows.claim()) == ("a", None)
        admin.post(f"{flow.path}/resume")
        assert flow.finish(flows.claim())["status"] == "completed"


def test_waiting_for_people_does_not_count_and_branches_count_once(admin, flows, settings):
    settings.WISHUB_LEASE_SECONDS = 10_000
    steps = [flows.task(name) | {"timeout": 60} for name in "ab"]
    flow = flows.submit(*steps, flows.task("c", "a", "b"), timeout=100)
    held = flow.attempts().values()
    asked = [attempt.propose("delete_file")["approval_id"] for attempt in held]
    with later(seconds=1000):
        assert flow.advanced()["waiting_for_people"] == ["a", "b"]
        for approval, attempt in zip(asked, held, strict=True):
            admin.decide(approval)
            flow.finish(attempt)
    with later(seconds=1080):
        assert (flow.advanced()["status"], flow.having("running")) == ("running", "c")
    with later(seconds=1110):
        assert flow.advanced()["status"] == "timed_out"


def test_a_unit_that_fails_or_loops_says_so(flows):
    for code, status, cause in [
        ("raise ValueError('bad gram')", "failed", "bad gram"),
        ("while True: pass", "timed_out", "Step u: "),
    ]:
        ended = flows.submit(
            {"step_id": "u", "skill_id": flows.unit(code), "timeout": 1}
        ).advanced()
        assert ended["status"] == status
        assert cause in ended["error"]["message"]


@pytest.mark.parametrize("dies_in", ["start", "_run"])
@pytest.mark.parametrize(("egress", "status"), [("blocked", "completed"), ("restricted", "failed")])
def test_a_call_that_was_cut_off_runs_again_unless_it_had_a_network(flows, dies_in, egress, status):
    flow = flows.submit({"step_id": "u", "skill_id": flows.unit("return {}", egress_policy=egress)})
    if dies_in == "start":
        dying = mock.patch.object(executions, "start", side_effect=SystemExit)
        with dying, pytest.raises(SystemExit):
            flow.advanced()
    else:
        with mock.patch.object(executions, "_run", lambda work: work.execution):
            flow.advanced()
    assert flow.advanced()["status"] == "running"
    with later(seconds=30):
        executions.traces.end_abandoned()
        assert flow.advanced()["status"] == status
    assert Execution.objects.filter(status="succeeded").count() == (status == "completed")


@pytest.mark.parametrize("is_submitted", [False, True])
def test_a_crash_around_submitting_gives_one_task(admin, flows, is_submitted):
    def dying(submit=submitting.submit, **terms):
        if is_submitted:
            submit(**terms)
        raise SystemExit

    flow = flows.submit(flows.task("a"), flows.task("b", "a"))
    with mock.patch.object(submitting, "submit", dying), pytest.raises(SystemExit):
        flow.finish(flows.claim())
    with later(seconds=6):
        flow.advanced()
        assert flow.finish(flows.claim())["status"] == "completed"
    assert admin.get("/tasks")["total"] == 2


def test_a_full_queue_puts_a_step_off(flows, settings):
    settings.WISHUB_QUEUED_TASKS = 1
    flow = flows.submit(flows.task("a"), flows.task("b"))
    assert flow.having("pending") == "b"
    flows.claim()
    with later(seconds=6):
        assert (flow.advanced()["status"], flow.having("running")) == ("running", "ab")


def test_it_does_not_outlive_its_owners_rights(admin, flows):
    owner = admin.new_person("operator")
    made = owner.post("/workflows", **flows.body(flows.task("a"), flows.task("b", "a")))
    User.objects.filter(username=owner.name).update(is_active=False)
    ended = Flow(flows, made["workflow_id"]).finish(flows.claim())
    assert "no longer an operator" in ended["error"]["message"]


def test_a_secret_in_a_steps_title_is_masked(admin, flows):
    secret = "hunter2-Zq81xkw"
    flows.submit(flows.task("a") | {"title": f"Try {secret}"}, inputs={"password": secret})

    [task] = admin.get("/tasks")["items"]
    assert task["title"].startswith("Try ")
    assert secret not in task["title"]


def test_a_title_may_refer_to_a_result(admin, flows):
    titled = [flows.task("b") | {"title": "Bill {{a.n}}"}, flows.task("c") | {"title": "{{a.n}}"}]
    flow = flows.submit(flows.task("a"), *titled)
    assert flow.having("running") == "a"

    flow.finish(flows.claim(), {"n": 7})

    assert [held["title"] for held in flow.attempts().values()] == ["Bill 7", "7"]
    wrong = admin.request("POST", "/workflows", flows.body(*titled))
    assert wrong.error["details"]["field"] == "workflow.steps.0.title"
