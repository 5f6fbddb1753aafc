import os
import subprocess
import uuid

import pytest

from tests.support.hub import WISHUB
from tests.support.tools import tool
from wishub.cli import _rest

pytestmark = pytest.mark.once

HOSTILE = "/etc/\x1b[2J\x9b\u202etxt.exe\nRisk 0\r数据"


def ask(run, path="/etc/hosts", **fields):
    action = run.propose("delete_file", {"path": path}, **fields)
    return action, action["approval_id"][:8]


def announce(agent, name):
    agent.put(f"/agents/{agent.name}/tools", tools=[tool(name, {})])


@pytest.fixture
def review(hub, agent):
    """The id of a tool review that is at revision 2."""
    announce(agent, "first")
    announce(agent, "second")
    return hub.admin.pending(agent, "tool_review")[0]["approval_id"]


def test_what_is_needed_to_decide_is_shown_as_text(wishub, agent, run):
    action, short = ask(run, HOSTILE, rationale=HOSTILE)

    listed = wishub("approvals", "list", "--agent", agent.name).stdout
    shown = wishub("approvals", "show", short).stdout

    assert len(listed.splitlines()) == 2
    for text in (listed, shown):
        assert text.replace("\n", "").isprintable()
        assert r'"path": "/etc/\u001b[2J\u009b\u202etxt.exe\nRisk 0\r数据"' in text
        assert all(word in text for word in (short, agent.name, "delete_file"))
    assert "\nRisk 0" not in shown
    assert all(word in shown for word in (action["risk"]["reasons"][0], "Deadline"))
    assert wishub.json("approvals", "show", short)["details"]["arguments"] == {"path": HOSTILE}


def test_a_long_list_is_paged(wishub, agent, run, monkeypatch):
    monkeypatch.setattr(_rest, "PAGE", 2)
    ids = [ask(run, f"/etc/{number}")[0]["approval_id"] for number in range(5)]

    whole = wishub.json("approvals", "list", "--agent", agent.name)
    start = wishub.json("approvals", "list", "--agent", agent.name, "--limit", "3")

    assert [each["approval_id"] for each in whole["items"]] == ids[::-1]
    assert (whole["has_more"], start["has_more"], start["items"]) == (
        False,
        True,
        whole["items"][:3],
    )


def test_approve_edit_reject_and_a_late_decision(wishub, run):
    (plain, first), (edited, second), (refused, third) = (ask(run, f"/etc/{n}") for n in "abc")

    assert wishub("approvals", "approve", first[:7]).stdout.startswith(f"Approved {first}")
    wishub.json("approvals", "approve", second, "--arguments", '{"path": "/work/b"}')
    wishub.json("approvals", "reject", third, "--comment", "Keep it")
    late = wishub("approvals", "approve", third)

    assert run.repeat(plain)["execute"]
    assert run.repeat(edited)["arguments"] == {"path": "/work/b"}
    assert (run.repeat(refused)["status"], run.repeat(refused)["comment"]) == (
        "rejected",
        "Keep it",
    )
    assert (late.exit_code, late.stderr) == (1, "Error: admin has already rejected this request.\n")


@pytest.mark.parametrize("grant", ["run", "1.5"])
def test_a_grant_lets_the_next_call_run(wishub, run, grant):
    _, short = ask(run, "/work/a")
    wishub.json("approvals", "approve", short, "--grant", grant)
    assert run.propose("delete_file", {"path": "/work/a"})["execute"]


def test_a_comment_answers_a_question(wishub, agent, run):
    question = {"key": "q", "question": "Which?", "options": ["red", "blue"]}
    approval_id = agent.post(f"/runs/{run.id}/questions", **question)["approval_id"]

    assert '"blue"' in wishub("approvals", "show", approval_id).stdout
    assert wishub("approvals", "approve", approval_id).exit_code == 1
    wishub.json("approvals", "approve", approval_id, "--comment", "blue")

    assert agent.post(f"/runs/{run.id}/questions", **question)["answer"] == "blue"


def test_one_vote_of_two_is_not_called_an_approval(wishub, hub, agent, run):
    rule = {"name": agent.name, "agent_id": agent.name, "stages": [{"quorum": 2}]}
    hub.admin.post("/rules", effect="approve", **rule)
    _, short = ask(run)

    assert "still pending: it needs 1 more" in wishub("approvals", "approve", short).stdout


def test_a_script_must_name_the_revision_of_a_revised_request(wishub, review):
    for options in ([], ["--revision", "1"]):
        error = wishub.json("approvals", "approve", review, *options, status=1)["error"]
        assert (error["code"], error["details"]["revision"]) == ("stale_revision", 2)

    assert wishub.json("approvals", "approve", review, "--revision", "2")["status"] == "approved"


def test_a_terminal_approves_only_what_it_showed(hub, agent, review):
    pty = pytest.importorskip("pty")

    def answer(word, meanwhile=lambda: None):
        ours, theirs = pty.openpty()
        command = [WISHUB, "approvals", "approve", review]
        env = hub.client_env(hub.admin)
        terminal = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
        with subprocess.Popen(command, env=env, **terminal) as process:
            os.close(theirs)
            shown = b""
            while b"Approve?" not in shown:
                shown += os.read(ours, 4096)
            meanwhile()
            os.write(ours, word + b"\n")
        os.close(ours)
        return (
            process.returncode,
            b"third" in shown,
            hub.admin.get(f"/approvals/{review}")["status"],
        )

    assert answer(b"y", lambda: announce(agent, "third")) == (1, False, "pending")
    assert answer(b"") == (1, True, "pending")
    assert answer(b"y") == (0, True, "approved")


def test_a_short_prefix_must_be_unique_among_settled_requests_too(wishub, monkeypatch):
    rows = [{"approval_id": "abcd1", "status": "pending"}, {"approval_id": "abcd2", "status": "x"}]

    def items(self, path, status=None):
        return (row for row in rows if status in (None, row["status"]))

    monkeypatch.setattr(_rest.Rest, "items", items)
    error = wishub.json("approvals", "approve", "abcd", status=1)["error"]
    assert (error["code"], error["details"]) == ("ambiguous_id", {"ids": ["abcd1", "abcd2"]})


def test_every_failure_is_one_line_or_json(wishub, agent, run, nowhere):
    _, short = ask(run)
    cases = [
        (["reject", short], {}, 2, "usage"),
        (["approve", ""], {}, 2, "usage"),
        (["approve", short, "--arguments", "[1]"], {}, 2, "usage"),
        (["approve", short, "--grant", "always"], {}, 2, "usage"),
        (["approve", short, "--grant", "nan"], {}, 1, "invalid_json"),
        (["show", str(uuid.uuid4())], {}, 1, "not_found"),
        (["approve", short], {"WISHUB_KEY": agent.key}, 1, "forbidden"),
        (["list"], {"WISHUB_KEY": ""}, 1, "no_key"),
        (["list"], {"WISHUB_URL": nowhere}, 1, "unreachable"),
    ]
    for arguments, environment, status, code in cases:
        error = wishub.json("approvals", *arguments, status=status, **environment)["error"]
        plain = wishub("approvals", *arguments, **environment)
        assert error["code"] == code
        assert (plain.exit_code, plain.stdout, plain.stderr.count("\n")) == (status, "", 1)
    assert wishub.json("approvals", "show", short)["status"] == "pending"


def test_an_agents_key_is_refused_with_the_way_to_a_persons(wishub, agent):
    assert "Password and keys" in wishub("approvals", "list", WISHUB_KEY=agent.key).output
