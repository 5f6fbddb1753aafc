import pytest

from tests.support.tools import TOOLS

A = {"path": "/work/a"}


def test_a_paused_run_is_handed_nothing_and_is_judged_on_resuming(admin, run):
    approved = run.propose("delete_file", {"path": "/work/old"})
    admin.control(run, "pause")
    admin.decide(approved["approval_id"])
    read, delete = run.propose("read_file", A), run.propose("delete_file", A)
    assert [(a["execute"], a["approval_id"]) for a in (read, delete)] == [(False, None)] * 2
    assert (run.repeat(approved)["execute"], read["run_status"]) == (False, "paused")

    admin.control(run, "resume")

    assert run.repeat(read)["execute"]
    assert run.repeat(approved)["execute"]
    assert run.repeat(delete)["approval_id"]


def test_a_command_shows_as_requested_until_the_agent_has_heard(admin, run):
    assert admin.control(run, "pause")["acknowledged"] is False
    run.note("log", text="still here")
    assert admin.get(f"/runs/{run.id}")["acknowledged"] is True


def test_stopping_ends_everything_that_is_open(admin, agent, run):
    executing, waiting = run.propose("read_file", A), run.propose("delete_file", A)
    approved = run.propose("delete_file", {"path": "/work/b"})
    admin.decide(approved["approval_id"])

    admin.control(run, "stop", message="Wrong folder.")

    replies = [run.repeat(action) for action in (executing, waiting, approved)]
    assert [r["status"] for r in replies] == ["unknown", "cancelled", "cancelled"]
    assert not any(r["execute"] for r in replies)
    assert admin.pending(agent) == []
    denied = run.propose("read_file", A)
    assert denied["status"] == "denied"
    assert "Wrong folder." in denied["comment"]
    assert run.finish()["status"] == "stopped"


@pytest.mark.parametrize(("happened", "status"), [(True, "succeeded"), (False, "failed")])
def test_a_person_resolves_an_unknown_action_once(admin, run, happened, status):
    path = f"/actions/{run.propose('read_file', A)['action_id']}/resolve"
    assert admin.request("POST", path, {"happened": True}).refusal == (409, "not_unknown")
    run.finish()
    assert admin.post(path, happened=happened)["status"] == status
    assert admin.request("POST", path, {"happened": True}).status == 409


def test_a_result_after_a_stop_is_kept(admin, run):
    action = run.propose("read_file", A)
    admin.control(run, "stop")
    assert run.report(action, output="late")["status"] == "succeeded"


def test_feedback_is_repeated_until_acknowledged(admin, agent, run):
    admin.control(run, "feedback", message="Skip the archive.")
    (message,) = run.propose("read_file", A)["messages"]
    assert (message["kind"], message["text"]) == ("feedback", "Skip the archive.")
    assert run.note("log")["messages"] == [message]
    admin.control(run, "feedback", message="And hurry.")

    agent.post(f"/runs/{run.id}/messages/acknowledge", message_ids=[message["message_id"]])

    assert [m["text"] for m in run.get()["messages"]] == ["And hurry."]


def test_take_over_call_by_hand_and_hand_back(admin, run):
    run.note("step", text="Sorting", progress=0.5)
    admin.control(run, "take_over", message="It is lost.")
    taken = run.events()[-1]
    assert (taken["actor"], taken["text"]) == ("admin", "It is lost.")
    assert taken["data"]["snapshot"]["step"] == "Sorting"
    held = run.propose("read_file", A)
    assert not held["execute"]
    assert run.agent.request("POST", f"/runs/{run.id}/finish", {"ok": True}).status == 409

    admin.control(run, "call", tool="delete_file", arguments=A)
    (message,) = run.get()["messages"]
    call = run.propose(**message["data"])
    assert call["execute"]
    run.report(call, output="gone")
    admin.control(run, "hand_back", message="Carry on.")

    resumed = run.repeat(held)
    assert resumed["execute"]
    note = resumed["messages"][-1]
    assert note["text"] == "Carry on."
    assert [(c["tool"], c["output"]) for c in note["data"]["calls"]] == [("delete_file", "gone")]


def test_a_call_by_hand_does_not_let_an_operator_skip_an_approver(admin):
    agent, operator = admin.new_agent(TOOLS), admin.new_person("operator")
    run = agent.start_run()
    operator.control(run, "take_over")
    operator.control(run, "call", tool="delete_file", arguments=A)
    assert run.get()["messages"] == []

    (approval,) = admin.pending(agent)
    admin.decide(approval["approval_id"], "modify", arguments={"path": "/work/b"})

    call = run.propose(**run.get()["messages"][0]["data"])
    assert (call["execute"], call["arguments"]) == (True, {"path": "/work/b"})


@pytest.mark.parametrize(
    ("before", "command", "refusal"),
    [
        ([], {"command": "hand_back"}, (409, "run_not_taken_over")),
        ([], {"command": "call", "tool": "read_file"}, (409, "run_not_taken_over")),
        ([], {"command": "feedback"}, (400, "invalid_request")),
        ([], {"command": "dance"}, (400, "invalid_request")),
        (["take_over"], {"command": "resume"}, (409, "run_taken_over")),
        (["take_over"], {"command": "take_over"}, (409, "run_taken_over")),
        (["take_over"], {"command": "call", "tool": "refund"}, (400, "call_refused")),
        (["take_over"], {"command": "call", "tool": "nothing"}, (400, "invalid_request")),
        (["take_over", "finish"], {"command": "stop"}, (409, "run_ended")),
        (["stop"], {"command": "resume"}, (409, "run_ended")),
    ],
)
def test_commands_that_do_not_fit(admin, run, before, command, refusal):
    for earlier in before:
        admin.control(run, earlier)
    assert admin.request("POST", f"/runs/{run.id}/control", command).refusal == refusal


def test_a_pause_holds_a_call_by_hand_that_was_not_claimed(admin, run):
    admin.control(run, "take_over")
    admin.control(run, "call", tool="read_file")
    admin.control(run, "hand_back")
    admin.control(run, "pause")
    assert not run.propose(**run.get()["messages"][0]["data"])["execute"]


def test_a_call_by_hand_accepts_a_hand_over(admin, agent, run):
    agent.post(f"/runs/{run.id}/hand-over", reason="Stuck.")
    admin.control(run, "call", tool="read_file")
    assert admin.pending(agent, "hand_over") == []
    admin.control(run, "hand_back")
    assert len(run.get()["messages"][-1]["data"]["calls"]) == 1
