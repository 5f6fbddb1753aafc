import pytest

from apps.runs.services import attempts, halts
from apps.scheduling.services import clock
from tests.support.clock import later
from tests.support.tasks import claim
from tests.support.tools import TOOLS, tool

WRITE = ("write_file", {"path": "/work/a"})


@pytest.fixture
def first(pool):
    pool.submit(task_id="t")
    return claim(pool.agent())


@pytest.fixture
def take_over(pool, wait):
    """The lease lapses, and this agent or a new one starts the next attempt."""

    def take_over(agent=None):
        wait(31)
        wait(8)
        return claim(agent or pool.agent())

    return take_over


def test_heartbeats_keep_a_lease_and_a_lapsed_one_can_do_nothing(pool, first, wait):
    for _beat in range(3):
        wait(20)
        assert first.send("heartbeat").status == 200
    wait(31)
    wait(1)
    second = claim(pool.agent())

    assert (second["attempt"], second.id) == (2, first.id)
    assert "lease lapsed" in second["last_error"]
    for verb in "heartbeat", "complete", "fail", "release":
        assert first.send(verb).refusal == (409, "lease_lapsed")
    late = first.propose(*WRITE, key="k")
    assert (late["status"], late["verdict"]["code"]) == ("denied", "lease_lapsed")
    assert second.propose(*WRITE, key="k")["execute"]


def test_the_clock_decides_before_the_sweep_does(first):
    action = first.propose(*WRITE)
    with later(seconds=31):
        assert first.send("complete").refusal == (409, "lease_lapsed")
        assert not first.repeat(action)["execute"]


def test_a_tasks_run_needs_its_lease_and_ends_with_its_task(first):
    assert "lease" in first.ask(*WRITE, lease=None).error["message"]
    refused = first.agent.request("POST", f"/runs/{first.id}/finish", {"ok": True})
    assert refused.refusal == (409, "run_has_task")


def test_retries_back_off_and_run_out(pool, admin, wait):
    agent, task = pool.agent(), pool.submit(max_retries=2)
    for pause in 1, 2:
        assert claim(agent).send("fail", error="Boom").data["status"] == "queued"
        wait(pause - 0.1)
        assert claim(agent) is None
        wait(0.1)
    last = claim(agent)
    last.send("fail", error="Bang")
    failed = pool.get(task)
    assert (failed["status"], failed["attempts"], failed["error"]) == ("failed", 3, "Bang")
    assert last.get()["status"] == "failed"


@pytest.mark.parametrize(
    ("terms", "said"), [({"retry_on_failure": False}, {}), ({}, {"retry": False})]
)
def test_no_retry(pool, terms, said):
    pool.submit(**terms)
    assert claim(pool.agent()).send("fail", **said).data["status"] == "failed"


def test_giving_a_task_back_costs_no_retry(pool):
    agent = pool.agent()
    pool.submit(max_retries=0)
    assert claim(agent).send("release").data["status"] == "queued"
    assert claim(agent).send("complete").data["status"] == "completed"


def test_waiting_for_a_person_is_not_counted_toward_the_timeout(pool, admin, wait, settings):
    settings.WISHUB_LEASE_SECONDS = 9999
    task = pool.submit(timeout_seconds=10, max_retries=0)
    attempt = claim(pool.agent())
    asked = attempt.propose("refund", {"amount": 9})
    wait(100)
    admin.control(attempt, "pause")
    admin.decide(asked["approval_id"])
    wait(100)
    assert pool.get(task)["status"] == "running"
    admin.control(attempt, "resume")
    wait(11)
    assert pool.get(task)["error"] == "It timed out after 10 seconds."


def test_cancelling_a_running_task(pool, admin, first):
    asked = first.propose("refund", {"amount": 9})
    admin.post("/tasks/t/cancel", reason="Not needed")
    error = first.send("heartbeat").error
    assert (error["code"], error["message"]) == (
        "task_cancelled",
        "admin cancelled the task. Not needed",
    )
    assert first.repeat(asked)["status"] == "cancelled"
    assert first.propose(*WRITE)["verdict"]["code"] == "run_stopped"
    assert admin.get(f"/trust/{first.agent.name}")["sample_size"] == 0
    pool.submit()
    assert claim(first.agent)


@pytest.mark.parametrize(
    ("commands", "status"), [("stop", "cancelled"), ("take_over finish", "completed")]
)
def test_a_task_ends_with_its_run(pool, admin, first, commands, status):
    for command in commands.split():
        admin.control(first, command)
    assert pool.get(first)["status"] == status


def test_each_finished_write_answers_a_later_attempt_once(first, take_over):
    done = [first.do(*WRITE, output=number) for number in (1, 2)]
    first.do("read_file", {"path": "/work/a"})
    for _attempt in range(2):
        retry = take_over()
        for key, earlier in zip("ab", done, strict=True):
            for _repeat in range(2):
                again = retry.propose(*WRITE, key=f"{key}{retry['attempt']}")
                assert (again["execute"], again["output"]) == (False, earlier["output"])
        assert retry.propose("read_file", {"path": "/work/a"})["execute"]
    assert retry.propose(*WRITE)["execute"]


def test_the_same_key_replays_too_and_uses_the_answer_up(first, take_over):
    done = first.do(*WRITE, output="kept")
    second = take_over()
    assert second.repeat(done)["output"] == "kept"
    assert second.propose(*WRITE)["execute"]


@pytest.mark.parametrize("same_key", [True, False])
@pytest.mark.parametrize("happened", [True, False])
def test_a_person_says_what_became_of_a_write_in_flight(
    admin, first, take_over, same_key, happened
):
    first.propose(*WRITE, key="k")
    second, key = take_over(), "k" if same_key else "new"

    waiting = second.propose(*WRITE, key=key)
    assert (waiting["status"], waiting["execute"], waiting["awaits_outcome"]) == (
        "unknown",
        False,
        True,
    )
    if same_key:
        admin.decide(waiting["approval_id"], "approve" if happened else "reject")
    else:
        admin.post(f"/actions/{waiting['action_id']}/resolve", happened=happened)

    again = second.propose(*WRITE, key=key)
    assert again["status"] == ("succeeded" if happened else "executing")
    assert admin.pending(second.agent, "outcome") == []


def test_a_read_in_flight_is_handed_out_again(first, take_over):
    action = first.propose("read_file", {"path": "/a"})
    assert take_over().repeat(action, claim="new")["execute"]


def test_a_late_result_is_still_the_truth(admin, first, take_over):
    action = first.propose(*WRITE)
    second = take_over()
    second.propose(*WRITE, key="k")
    admin.control(second, "feedback", message="For the second only")
    assert first.report(action, output="late")["messages"] == []
    assert second.propose(*WRITE, key="k")["output"] == "late"
    assert admin.pending(second.agent, "outcome") == []


def test_a_request_outlives_its_agents_crash_but_is_not_another_agents(admin, first, take_over):
    asked = first.propose("refund", {"amount": 9}, key="k")
    second = take_over(first.agent)
    assert second.propose("refund", {"amount": 9})["approval_id"] == asked["approval_id"]
    admin.decide(asked["approval_id"])
    anew = take_over().propose("refund", {"amount": 9}, key="k")
    assert anew["status"] == "pending"
    assert anew["approval_id"] != asked["approval_id"]


def test_a_failed_write_is_repeated_only_if_idempotent_or_a_person_says_so(pool, admin, wait):
    hints = {"destructiveHint": False, "idempotentHint": True}
    agent = pool.agent([*TOOLS, tool("put", {}, **hints)])
    task = pool.submit(max_retries=1)
    first = claim(agent)
    failed = first.do(*WRITE, ok=False, error="Timed out")
    done = first.do("add_note")
    put = first.do("put", ok=False, error="Busy")
    first.send("fail")
    wait(1)
    second = claim(agent)
    assert second.repeat(failed)["error"] == "Timed out"
    assert second.repeat(put)["execute"]
    assert second.send("fail").data["status"] == "failed"

    admin.post(f"/tasks/{task['task_id']}/retry")
    third = claim(agent)
    assert third.repeat(failed)["execute"]
    assert third.propose("add_note")["action_id"] == done["action_id"]
    third.send("complete")
    assert admin.get(f"/trust/{agent.name}")["sample_size"] == 1
    assert admin.request("POST", f"/tasks/{task['task_id']}/retry").refusal == (
        409,
        "not_retryable",
    )


def test_an_attempt_that_is_over_cannot_move_the_checkpoint(first, take_over):
    take_over(first.agent)
    note = {"kind": "checkpoint", "lease": first.lease}
    refused = first.agent.request("POST", f"/runs/{first.id}/events", note)
    assert refused.refusal == (409, "lease_lapsed")


def test_another_agent_finishes_a_backtrack(first, take_over):
    first.note("checkpoint")
    first.do(*WRITE, undo={"tool": "add_note"})
    first.note("evidence", data={"passed": False})
    second = take_over()
    (undo,) = [message["data"] for message in second["messages"] if message["kind"] == "undo"]
    assert second.propose("add_note", key=undo["key"])["execute"]


def test_a_write_that_never_started_can_be_given_back_late(admin, first, take_over):
    action = first.propose(*WRITE)
    second = take_over()
    second.propose(*WRITE, key="k")
    first.agent.post(f"/actions/{action['action_id']}/withdraw", claim="c")
    assert admin.pending(second.agent, "outcome") == []
    assert second.propose(*WRITE, key="k")["execute"]


def test_the_hubs_own_outage_costs_no_attempt(first):
    with later(seconds=300):
        attempts.forgive_outage()
        assert first.send("complete").data["status"] == "completed"


def test_asking_under_yet_another_key_does_not_get_round_an_unknown_outcome(
    admin, first, take_over
):
    first.propose(*WRITE)
    second = take_over()
    for key in "ab":
        waiting = second.propose(*WRITE, key=key)
        assert (waiting["status"], waiting["execute"]) == ("unknown", False)
    admin.decide(waiting["approval_id"])
    assert second.propose(*WRITE, key="b")["status"] == "succeeded"


def test_a_write_is_made_again_if_a_person_says_that_its_undo_happened(admin, first, take_over):
    first.note("checkpoint")
    first.do(*WRITE, undo={"tool": "add_note"})
    told = first.note("evidence", data={"passed": False})["messages"]
    undo = first.propose("add_note", key=told[0]["data"]["key"])
    second = take_over()
    admin.post(f"/actions/{undo['action_id']}/resolve", happened=True)
    assert second.propose(*WRITE)["execute"]


def test_a_run_can_be_stopped_between_a_persons_retry_and_the_next_claim(pool, admin, first):
    first.send("fail", retry=False)
    admin.post("/tasks/t/retry")
    admin.control(first, "stop")
    assert pool.get(first)["status"] == "cancelled"


def test_a_task_that_an_agent_no_longer_has_outlives_that_agents_stop(pool, admin, first):
    admin.post("/halts", agent_id=first.agent.name)
    assert pool.get(first)["status"] == "cancelled"
    admin.post("/tasks/t/retry")
    halts.finish_stopping()
    admin.patch(f"/agents/{first.agent.name}", is_active=False)
    assert claim(pool.agent()).send("complete").data["status"] == "completed"


def test_a_task_for_one_agent_does_not_wait_for_ever(pool, admin):
    agent = pool.agent(task_types=["reading"])
    path, body = f"/agents/{agent.name}/invoke", {"task_data": {}, "mode": "async"}
    assert "reading" in admin.request("POST", path, body).error["message"]
    task = admin.post(path, **body, task_type="reading")
    clock.cancel_stranded()
    assert pool.get(task)["status"] == "queued"
    admin.patch(f"/agents/{agent.name}", is_active=False)
    clock.cancel_stranded()
    assert pool.get(task)["error"] == f"{agent.name} was deactivated."


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("events", {"kind": "evidence", "data": {"passed": False}}),
        ("plan", {"key": "p", "steps": ["Write"]}),
        ("hand-over", {"reason": "Stuck"}),
    ],
)
def test_between_attempts_an_agent_cannot_steer_the_run(first, route, body):
    first.send("release")
    refused = first.agent.request("POST", f"/runs/{first.id}/{route}", body)
    assert refused.refusal == (409, "lease_lapsed")
