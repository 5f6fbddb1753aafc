"""Runs, results and supervision, at the hub's route."""

from apps.runs.services import lifecycle
from tests.hooks.events import bash, context, decision, event, failure, read, reason, result
from tests.support.api import Run
from tests.support.clock import later


def prompt(text="Go on"):
    return event("UserPromptSubmit", prompt=text)


def test_a_session_is_a_run_from_its_first_prompt_to_its_end(claude):
    for sent in prompt("Fix the\nlogin bug"), prompt("Now test it"), read(session="other"):
        assert claude.send(sent) == {}
    assert claude.send(event("SessionEnd", reason="other")) == {}
    assert [(run["title"], run["step"], run["status"]) for run in claude.runs()] == [
        ("Claude Code in work", "", "running"),
        ("Fix the login bug", "Now test it", "succeeded"),
    ]


def test_an_idle_run_closes_and_still_gets_its_result_and_passes_on_its_feedback(claude):
    sent = read()
    claude.send(sent)
    first = claude.run
    claude.control("feedback", message="Mind the tests")
    with later(minutes=31):
        lifecycle.end_idle()
    assert first.get()["status"] == "succeeded"
    assert "Mind the tests" in context(claude.send(read()))
    assert claude.run.id != first.id
    assert claude.send(result(sent, "late")) == {}
    assert claude.agent.get(f"/runs/{first.id}/actions")["items"][0]["output"] == "late"


def test_a_call_that_waits_when_its_run_ends_opens_no_other(claude):
    sent = bash()
    claude.send(sent)
    claude.send(event("SessionEnd", reason="clear"))
    assert "cancelled" in reason(claude.send(sent))
    assert len(claude.runs()) == 1


def test_a_stop_holds_until_it_is_lifted(claude):
    running, waiting = read(), bash()
    claude.send(running)
    claude.send(waiting)
    claude.control("stop", message="Wrong repository")
    for sent in waiting, read(), result(running):
        answer = claude.send(sent)
        assert (answer["continue"], "Wrong repository" in answer["stopReason"]) == (False, True)
    assert claude.send(prompt()) == claude.send(event("Stop")) == {}
    assert "Wrong repository" in reason(claude.send(read()))
    claude.control("resume")
    assert claude.send(read()) == {}


def test_the_stop_switch_refuses_new_sessions_but_not_prompts(admin, claude):
    admin.post("/halts", reason="Incident")
    answer = claude.send(read())
    assert ("Incident" in reason(answer), answer["continue"]) == (True, False)
    assert claude.send(prompt()) == {}


def test_feedback_is_told_once_and_only_in_an_answer_that_the_model_gets(claude):
    sent = bash()
    claude.send(sent)
    claude.control("feedback", message="Use a branch")
    assert "Use a branch" not in reason(claude.send(sent, wait=30))
    assert claude.send(event("Stop", stop_hook_active=False)) == {}
    assert "Use a branch" in reason(claude.send(sent))
    assert claude.send(read()) == {}


def test_what_is_over_the_cap_waits_for_the_next_event(claude):
    sent = read()
    claude.send(sent)
    for text in "😀" * 9000, "Second", "Third":
        claude.control("feedback", message=text)
    first = context(claude.send(result(sent)))
    assert 9990 < len(first.encode("utf-16-le")) // 2 <= 10_000
    answer = claude.send(read())
    assert decision(answer) is None
    assert [line.split()[-1] for line in context(answer).split("\n\n")] == ["Second", "Third"]
    assert claude.send(prompt()) == {}


def test_a_takeover_holds_calls_and_refuses_calls_by_hand(admin, claude):
    claude.send(prompt())
    claude.control("take_over")
    sent = read()
    assert "taken over" in reason(claude.send(sent))
    by_hand = {"command": "call", "tool": "Read", "arguments": {"file_path": "/work/a"}}
    refusal = admin.request("POST", f"/runs/{claude.run.id}/control", by_hand)
    assert "connected by a hook" in refusal.error["message"]
    claude.control("hand_back", message="I fixed the config")
    answer = claude.send(sent)
    assert (decision(answer), "I fixed the config" in context(answer)) == (None, True)


def test_an_undo_is_denied_and_not_left_waiting(claude):
    sent = read()
    claude.send(sent)
    undo = {"tool": "Read", "arguments": {"file_path": "/work/b"}}
    Run(claude.agent, claude.run.id).report(
        claude.actions()[0], claim=sent["tool_use_id"], undo=undo
    )
    claude.control("rollback")
    assert claude.statuses() == ["succeeded", "denied"]
    assert "connected by a hook" in claude.actions()[1]["comment"]


def test_exit_statuses_and_interrupts_do_not_trip_the_breaker_but_errors_do(admin, claude):
    admin.post("/rules", name="Shell", effect="allow", tool="Bash")

    def status_after(times, error, **fields):
        for _ in range(times):
            claude.send(sent := bash("pytest"))
            claude.send(failure(sent, error, **fields))
        return claude.run.get()["status"]

    assert status_after(3, "Exit code 1\n1 failed") == "running"
    assert status_after(3, "Command exited with non-zero status code 1") == "running"
    assert status_after(3, "Interrupted by user", is_interrupt=True) == "running"
    assert status_after(2, "The shell cannot start") == "paused"
    assert set(claude.statuses()) == {"failed"}


def test_calls_without_a_result_are_settled_when_the_turn_ends(claude):
    refused, late, approved = read(), read(), bash()
    for sent in refused, late, approved:
        claude.send(sent)
    claude.decide()
    claude.send(approved)
    claude.send(event("Stop", background_tasks=[{"id": "1", "type": "subagent"}]))
    assert set(claude.statuses()) == {"executing"}
    claude.send(prompt())
    assert claude.statuses() == ["cancelled", "cancelled", "unknown"]
    assert "no result" in claude.actions()[0]["comment"]
    claude.send(result(late))
    assert claude.statuses() == ["cancelled", "succeeded", "unknown"]
    assert claude.actions()[1]["comment"] == ""


def test_a_result_of_a_call_that_the_hub_never_saw_is_ignored(claude):
    assert claude.send(result(read())) == {}
    assert claude.runs() == []
