"""PreToolUse, at the hub's route."""

import pytest

from apps.hooks import builtins
from apps.runs.services import gate
from tests.hooks.conftest import Claude
from tests.hooks.events import bash, call, context, decision, event, read, reason, result
from tests.support.clock import later

ORDINARY = {
    "Read": {"file_path": "/work/a.py", "offset": 10, "added_next_year": {"x": 1}},
    "Glob": {"pattern": "**/*.py"},
    "Grep": {"pattern": "def .*", "path": "/work", "glob": "*.py", "-n": True},
    "Write": {"file_path": "/work/a.py", "content": "x = 1\n"},
    "Edit": {"file_path": "/work/a.py", "old_string": "1", "new_string": "2", "replace_all": True},
    "MultiEdit": {"file_path": "/work/a.py", "edits": [{"old_string": "1", "new_string": "2"}]},
    "WebFetch": {"url": "https://example.com/docs", "prompt": "Summarise it"},
    "WebSearch": {"query": "django long polling"},
    "Agent": {"description": "Find uses", "prompt": "Find them all", "subagent_type": "Explore"},
    "TodoWrite": {"todos": [{"content": "Fix it", "status": "pending", "activeForm": "Fixing"}]},
    "TaskUpdate": {"taskId": "1", "status": "completed"},
    "ExitPlanMode": {"plan": "1. Fix it\n2. Test it"},
}


def test_ordinary_calls_meet_no_objection_and_no_allow(claude):
    answers = {tool: claude.send(call(tool, given)) for tool, given in ORDINARY.items()}
    assert answers == {tool: {} for tool in ORDINARY}
    assert {(a["status"], a["cwd"]) for a in claude.actions()} == {("executing", "/work")}


def test_tools_are_announced_once_and_strangers_by_name(admin):
    agent = admin.new_agent()
    for sent in read(), read(), call("mcp__db__drop", {}), call("mcp__db__drop", {"a": 1}):
        assert decision(agent.post("/hooks/claude-code", event=sent)["answer"]) == "deny"
    tools = admin.get(f"/agents/{agent.name}/tools?limit=100")["items"]
    assert {tool["name"] for tool in tools} == {*builtins.DEFINITIONS, "mcp__db__drop"}
    assert admin.get("/audit?kind=tools.announced")["total"] == 2


def test_a_rule_a_grant_and_observe_mode_never_skip_the_users_prompt(admin, claude):
    assert Claude(admin, observe=True).send(bash()) == {}
    first = bash("./deploy.sh")
    claude.send(first)
    claude.decide(grant={"scope": "run"})
    assert decision(claude.send(first)) == "allow"
    assert claude.send(bash("./deploy.sh")) == {}
    admin.post("/rules", name="Anything", effect="allow", tool="Bash")
    assert claude.send(bash("./other.sh")) == {}
    admin.post("/rules", name="No shell", effect="deny", tool="Bash")
    assert "No shell" in reason(claude.send(bash("ls")))


def test_a_retry_joins_the_request_and_uses_its_approval_once(claude):
    pending = reason(claude.send(bash()))
    assert "pending and has not run" in pending
    assert f"/inbox/{claude.pending()[0]['approval_id']}" in pending
    claude.send(bash())
    claude.decide(comment="Only this once")
    retry = bash()
    answer = claude.send(retry)
    assert (decision(answer), "Only this once" in context(answer)) == ("allow", True)
    assert "updatedInput" not in answer["hookSpecificOutput"]
    assert claude.send(retry) == answer
    assert "pending" in reason(claude.send(bash()))
    assert claude.send(result(retry, {"stdout": "pushed"})) == {}
    assert claude.statuses() == ["succeeded", "pending"]
    assert "twice" in reason(claude.send(retry))


@pytest.mark.parametrize(
    ("other", "fields"),
    [
        (bash("git push --force origin"), {}),
        (bash(cwd="/work/other"), {}),
        (bash(session="session-2"), {}),
        (bash(), {"resolved_paths": {"/work": "/etc"}}),
    ],
)
def test_an_approval_covers_no_other_call(claude, other, fields):
    claude.send(bash())
    claude.decide()
    assert "pending" in reason(claude.send(other, **fields))


@pytest.mark.parametrize("winner", [0, 1])
def test_identical_parallel_calls_do_not_share_an_approval(claude, winner):
    calls = [bash(), bash()]
    (shared,) = {claude.reply(sent, wait=30)["waiting_for"] for sent in calls}
    claude.decide()
    first, second = calls[winner], calls[1 - winner]
    assert decision(claude.send(first, waiting_for=shared)) == "allow"
    own = claude.reply(second, waiting_for=shared)["waiting_for"]
    assert own not in (None, shared)
    assert claude.reply(second, waiting_for=shared)["waiting_for"] == own
    claude.decide()
    assert decision(claude.send(second, waiting_for=own)) == "allow"
    claude.send(result(second, "second"))
    claude.send(result(first, "first"))
    assert [action["output"] for action in claude.actions()] == ["first", "second"]


def test_an_edit_replaces_the_input_and_the_result_still_joins(claude):
    sent = bash()
    claude.send(sent)
    claude.decide("modify", arguments={"command": "git push"}, comment="No force")
    answer = claude.send(sent)
    assert decision(answer) == "allow"
    assert answer["hookSpecificOutput"]["updatedInput"] == {"command": "git push"}
    assert '"git push"' in context(answer)
    assert "No force" in context(answer)
    assert claude.send(result(sent | {"tool_input": {"command": "git push"}})) == {}
    assert claude.statuses() == ["succeeded"]


def test_a_rejection_after_the_hold_reaches_one_retry(claude):
    claude.send(bash())
    claude.decide("reject", comment="Wrong branch")
    assert "admin rejected it in WisHub. They said: Wrong branch" in reason(claude.send(bash()))
    assert "pending" in reason(claude.send(bash()))


def test_an_approval_that_nobody_used_expires(claude):
    sent = bash()
    claude.send(sent)
    claude.decide()
    with later(hours=2):
        gate.expire_unclaimed()
    assert "expired" in reason(claude.send(sent))
    assert "pending" in reason(claude.send(bash()))


def test_withdrawing_ends_the_request_even_if_it_was_just_claimed(claude):
    waiting, claimed = bash(), read()
    for sent in waiting, claimed:
        claude.send(sent)
        claude.send(sent, withdraw=True)
    claude.send(bash("rm -rf /"), withdraw=True)
    assert (claude.statuses(), claude.pending()) == (["cancelled", "cancelled"], [])


def test_a_link_out_of_the_workspace_makes_a_write_ask(claude):
    write = call("Write", {"file_path": "/work/a", "content": "x"})
    assert "pending" in reason(claude.send(write, resolved_paths={"/work/a": "/srv/a"}))


def test_other_events_get_nothing_and_a_broken_call_is_refused(claude):
    assert claude.send(event("Notification", message="Hello", error={"a": 1})) == {}
    assert claude.runs() == []
    broken = {"event": read() | {"tool_input": "text"}}
    refusal = claude.agent.request("POST", "/hooks/claude-code", broken)
    assert "event.tool_input" in refusal.error["message"]


def test_an_mcp_servers_relative_path_is_not_taken_to_be_in_the_workspace(claude):
    write = call("mcp__files__write_file", {"path": "a.txt"})
    claude.send(write)
    overrides = {write["tool_name"]: {"openWorldHint": False}}
    claude.admin.post(f"/agents/{claude.agent.name}/tools/verify", overrides=overrides)

    assert claude.send(call(write["tool_name"], {"path": "/work/b.txt"})) == {}
    assert decision(claude.send(call(write["tool_name"], {"path": "b.txt"}))) == "deny"


def test_an_approval_does_not_follow_its_id_to_another_place(claude):
    removal = bash("rm a")
    claude.send(removal)
    claude.decide()

    for moved in (
        {"event": removal | {"cwd": "/srv"}},
        {"event": removal, "resolved_paths": {"a": "/srv/a"}},
    ):
        assert claude.agent.request("POST", "/hooks/claude-code", moved).status == 409
    assert decision(claude.send(removal)) == "allow"
