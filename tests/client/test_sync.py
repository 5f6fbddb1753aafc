"""``Hub`` against a real hub, over the socket and over REST."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.api import eventually
from wishub.client import (
    AlreadyStarted,
    BadKey,
    Denied,
    Expired,
    Hub,
    HubError,
    Refused,
    Rejected,
    RunEnded,
)

both_transports = pytest.mark.parametrize("client", ["socket", "rest"], indirect=True)


@pytest.fixture
def tools(client, desk):
    """``look`` runs alone and ``erase`` waits for a person. ``ran`` is what really ran."""
    ran = []

    @client.tool(read_only=True, open_world=False)
    def look(what: str) -> str:
        ran.append(("look", what))
        return what.upper()

    @client.tool(open_world=False)
    def erase(path: Path, before: date = date(2026, 1, 1)) -> date:
        ran.append(("erase", path, before))
        return before

    client.announce()
    desk.verify()
    return SimpleNamespace(look=look, erase=erase, ran=ran)


@both_transports
def test_a_verified_read_runs_alone_and_the_run_tells_its_story(client, desk, tools):
    with client.run("Look around") as run:
        run.plan(["Look"])
        run.step("Looking", progress=0.5)
        run.reasoning("Because")
        run.log("Noted")
        assert tools.look("here") == "HERE"

    [action] = desk.actions()
    assert (action["status"], action["output"]) == ("succeeded", "HERE")
    assert desk.run()["status"] == run.status == "succeeded"
    assert {"plan", "step", "reasoning", "log"} <= {event["kind"] for event in desk.events()}


@both_transports
def test_an_edit_runs_with_the_hinted_types_and_the_agent_is_told(client, desk, tools, later):
    with client.run("Erase") as run:
        call = later(tools.erase, Path("/a"))
        approval = desk.pending()
        assert tools.ran == []
        assert desk.actions()[0]["arguments"] == {"path": "/a", "before": "2026-01-01"}

        desk.decide(approval, "modify", arguments={"path": "/b", "before": "2025-05-05"})

        assert call.result() == date(2025, 5, 5)
        assert tools.ran == [("erase", Path("/b"), date(2025, 5, 5))]
        [message] = run.take_messages()
        assert message.kind == "edit"
        assert '"/b"' in str(message)
        assert run.take_messages() == []


def test_a_rejection_carries_the_comment_and_the_run_goes_on(client, desk, tools, later):
    with client.run("Erase"):
        call = later(tools.erase, Path("/a"))
        desk.decide(desk.pending(), "reject", comment="Keep it")

        with pytest.raises(Rejected, match="Keep it") as refusal:
            call.result()
        tools.look("on")

    assert refusal.value.comment == "Keep it"
    assert refusal.value.decided_by
    assert tools.ran == [("look", "on")]


def test_denied_expired_and_unsendable_calls_do_not_run(client, tools):
    with client.run("Refusals") as run:
        with pytest.raises(Denied):
            tools.look(5)
        with pytest.raises(Expired):
            run.bind(tools.erase, timeout_seconds=1)(Path("/a"))
        for unsendable in ("\0", "\ud800", "x" * 5_000_000):
            with pytest.raises(HubError):
                tools.look(unsendable)

    assert tools.ran == []


def test_changing_an_argument_during_the_wait_does_not_change_the_call(client, desk, later):
    @client.tool
    def erase(first: str, /, paths: list[str], *more: int, **flags: bool):
        return first, paths, more, flags

    paths = ["/a"]
    call = later(erase, "x", paths, 1, 2, dry=True)
    approval = desk.pending()
    paths.append("/everything")
    desk.decide(approval, "approve")

    assert call.result() == ("x", ["/a"], (1, 2), {"dry": True})


def test_a_repeated_key_returns_the_result_without_running_again(client, desk, tools, later):
    with client.run("Erase once") as run:
        erase = run.bind(tools.erase, key="once", rationale="Old", confidence=0.95, priority="high")
        call = later(erase, Path("/a"))
        approval = desk.pending()
        desk.decide(approval, "approve")

        assert call.result() == erase(Path("/a")) == date(2026, 1, 1)
        with pytest.raises(HubError) as conflict:
            erase(Path("/b"))

    assert approval["priority"] == "high"
    assert conflict.value.code == "key_conflict"
    assert len(tools.ran) == 1


def test_of_many_threads_with_one_key_only_one_runs(client, tools):
    with client.run("Race") as run, ThreadPoolExecutor(8) as pool:
        calls = [pool.submit(run.bind(tools.look, key="same"), "x") for _ in range(8)]

    assert tools.ran == [("look", "x")]
    assert all(isinstance(call.exception(), AlreadyStarted | None) for call in calls)


def test_a_tool_s_exception_is_reported_and_fails_the_run(client, desk):
    @client.tool(read_only=True, open_world=False)
    def divide(by: int) -> float:
        return 1 / by

    client.announce()
    desk.verify()
    with pytest.raises(ZeroDivisionError), client.run("Divide"):
        divide(0)

    [action] = desk.actions()
    assert (action["status"], action["error"]) == ("failed", "ZeroDivisionError: division by zero")
    assert desk.run()["status"] == "failed"


@both_transports
def test_awkward_outputs_reach_the_caller_whole(client, desk):
    outputs = ["word " * 1_000_000, {"nan": float("nan"), "nul": "\0", "any": object()}]

    @client.tool(read_only=True, open_world=False)
    def fetch(index: int):
        return outputs[index]

    client.announce()
    desk.verify()
    with client.run("Fetch") as run:
        assert run.bind(fetch, key="big")(0) is outputs[0]
        assert fetch(1) is outputs[1]
        with pytest.raises(AlreadyStarted, match="too large"):
            run.bind(fetch, key="big")(0)

    assert [(each["status"], each["output_truncated"]) for each in desk.actions()] == [
        ("succeeded", True),
        ("succeeded", False),
    ]


def test_calls_outside_a_run_share_one_that_ends_on_close(client, desk, tools):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(tools.look, "abcd")) == list("ABCD")
    client.close()

    assert desk.run()["status"] == "succeeded"
    assert len(desk.actions()) == 4


def test_a_thread_must_be_told_which_of_several_runs_it_works_for(client, desk, tools, later):
    with client.run("One") as one, client.run("Two"):
        with pytest.raises(HubError, match=r"run\.bind"):
            later(tools.look, "lost").result()
        later(one.bind(tools.look), "bound").result()

    assert [each["arguments"] for each in desk.actions(one.run_id)] == [{"what": "bound"}]


def test_a_stop_ends_the_wait_and_holds_for_stragglers(client, desk, tools, later):
    with client.run("Stop me") as run:
        call = later(tools.erase, Path("/a"))
        desk.pending()
        desk.control("stop")

        with pytest.raises(RunEnded) as ended:
            call.result()
        with pytest.raises(RunEnded):
            run.step("More")
    with pytest.raises(RunEnded):
        later(tools.look, "straggler").result()

    assert ended.value.status == desk.run()["status"] == "stopped"
    assert tools.ran == []


def test_a_pause_holds_calls_and_feedback_arrives_once(client, desk, tools, later):
    with client.run("Pause me") as run:
        desk.control("pause")
        call = later(tools.look, "x")
        eventually(desk.actions)
        desk.control("feedback", message="Try the attic")
        assert tools.ran == []

        desk.control("resume")
        assert call.result() == "X"
        tools.look("y")

        assert [(each.kind, each.text) for each in run.take_messages()] == [
            ("feedback", "Try the attic")
        ]


@both_transports
def test_a_question_is_answered_or_declined(client, desk, later):
    with client.run("Ask") as run:
        answer = later(run.ask, "Which folder?", options=["old", "new"])
        desk.decide(desk.pending("question"), "approve", comment="new")
        assert answer.result() == "new"

        answer = later(run.ask, "Sure?")
        desk.decide(desk.pending("question"), "reject", comment="Not my call")
        with pytest.raises(Rejected, match="Not my call"):
            answer.result()


@both_transports
def test_calls_by_hand_are_served_until_control_comes_back(client, desk, tools, later):
    client.announce([{"name": "elsewhere", "inputSchema": {"type": "object"}}])
    with client.run("Stuck") as run:
        note = later(run.hand_over, "I am stuck")
        eventually(lambda: desk.run()["status"] == "taken_over")
        desk.control("call", tool="erase", arguments={"path": "/by-hand"})
        desk.control("call", tool="elsewhere", arguments={})
        desk.wait_for_actions("succeeded", "failed")
        desk.control("hand_back", message="Try now")

        assert note.result() == "Try now"
        [message] = run.take_messages()

    assert tools.ran == [("erase", Path("/by-hand"), date(2026, 1, 1))]
    assert "/by-hand" in str(message)


def test_a_waiting_call_and_a_finishing_run_serve_calls_by_hand(client, desk, tools, later):
    with client.run("Taken over") as run:
        call = later(tools.erase, Path("/a"))
        approval = desk.pending()
        desk.control("take_over", message="Let me look")
        desk.control("call", tool="look", arguments={"what": "first"})
        eventually(lambda: tools.ran)
        desk.control("hand_back")
        desk.decide(approval, "reject", comment="No")
        assert isinstance(call.exception(), Rejected)

        desk.control("take_over", message="Again")
        finishing = later(run.finish, "Done")
        desk.control("call", tool="look", arguments={"what": "second"})
        eventually(lambda: len(tools.ran) == 2)
        desk.control("hand_back")
        finishing.result()

    assert tools.ran == [("look", "first"), ("look", "second")]
    assert desk.run()["status"] == "succeeded"


def test_a_link_out_of_the_workspace_asks_and_may_not_change_meanwhile(client, desk, later):
    @client.tool(open_world=False)
    def write_file(path: Path, content: str) -> None:
        path.write_text(content)

    client.announce()
    desk.verify()
    link, outside = desk.workspace / "link", desk.workspace.parent
    link.symlink_to(outside / "first")
    write_file(desk.workspace / "plain", "x")

    call = later(write_file, link, "x")
    approval = desk.pending()
    link.unlink()
    link.symlink_to(outside / "second")
    desk.decide(approval, "approve")

    with pytest.raises(Refused, match="symbolic link"):
        call.result()
    assert not link.exists()
    desk.wait_for_actions("succeeded", "cancelled")


def test_an_adapter_proposes_and_reports(client, desk, later):
    client.announce([{"name": "search", "inputSchema": {"type": "object"}}])
    with client.run("Adapter") as run:
        proposed = later(run.propose, "search", {"query": "tea"}, key="call-1")
        desk.decide(desk.pending(), "modify", arguments={"query": "rice"})
        action = proposed.result()
        run.report(action, ["a bag"], cost=0.25)
        again = run.propose("search", {"query": "tea"}, key="call-1")

    assert (action.execute, action.edited, action.arguments) == (True, True, {"query": "rice"})
    assert (again.execute, again.output) == (False, ["a bag"])


def test_a_result_with_bad_details_still_ends_its_action(client, desk, tools, caplog):
    with client.run("Bad cost") as run:
        run.report(run.propose("look", {"what": "x"}), "X", cost=float("nan"))

    assert desk.actions()[0]["status"] == "succeeded"
    assert "Could not report the result of look" in caplog.text


def test_a_bad_key_is_refused(desk):
    with Hub(desk.url, "wrong") as client, pytest.raises(BadKey):
        client.tool(lambda: pytest.fail("ran"), name="anything")()


def test_a_key_revoked_during_the_wait_ends_it(desk, tools, later):
    call = later(tools.erase, Path("/a"))
    desk.pending()

    desk.revoke_key()

    assert isinstance(call.exception(), BadKey)
    assert tools.ran == []


def test_a_program_that_crashes_fails_the_run_of_its_loose_calls(desk, spawn):
    program = "from wishub.client import Hub; Hub().tool(lambda: 1 / 0, name='divide')()"
    agent = spawn(sys.executable, "-c", program)

    desk.decide(desk.pending(), "approve")

    assert agent.wait() == 1
    assert desk.run()["status"] == "failed"


def test_ctrl_c_withdraws_the_waiting_call(desk, spawn):
    program = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from wishub.client import Hub\n"
        "hub = Hub()\n"
        "with hub.run('Interrupted'): hub.tool(lambda: print('ran'), name='erase')()"
    )
    agent = spawn(sys.executable, "-c", program, stderr=subprocess.PIPE)
    approval = desk.pending()

    agent.send_signal(signal.SIGINT)
    output, errors = agent.communicate()

    assert output == ""
    assert "KeyboardInterrupt" in errors
    assert desk.get(f"/approvals/{approval['approval_id']}")["status"] == "cancelled"
    assert desk.run()["status"] == "failed"


def test_token_use_adds_up(client, desk):
    with client.run("Count") as run:
        run.usage(input_tokens=100, output_tokens=7, model="small")
        run.usage(input_tokens=20)

    assert (desk.run()["input_tokens"], desk.run()["output_tokens"]) == (120, 7)


def test_links_are_followed_from_the_calls_own_folder(client, desk, tools, later):
    link = desk.workspace / "link"
    with client.run("Erase") as run:
        call = later(run.bind(tools.erase, cwd=str(desk.workspace)), Path("link"))
        approval = desk.pending()
        link.symlink_to(desk.workspace.parent)
        desk.decide(approval, "approve")

        with pytest.raises(Refused, match="symbolic link"):
            call.result()
    assert desk.actions()[0]["cwd"] == str(desk.workspace)
