import pytest

from apps.runs.services import gate
from tests.support.clock import later
from tests.support.tools import DELETE, TOOLS, tool

A = {"path": "/work/a"}


def test_a_read_is_claimed_in_one_round_trip(run):
    action = run.propose("read_file", A)
    assert (action["status"], action["execute"], action["approval_id"]) == ("executing", True, None)
    assert run.report(action, output={"lines": 3})["status"] == "succeeded"
    kinds = [(event["seq"], event["kind"]) for event in run.events()]
    assert kinds == [(1, "run.started"), (2, "action.proposed"), (3, "action.succeeded")]


def test_a_call_that_runs_alone_takes_a_handful_of_queries(run, django_assert_max_num_queries):
    run.propose("read_file", A)
    # Each count has the key's look-up, and the two statements of the test's own savepoint.
    with django_assert_max_num_queries(13):
        action = run.propose("read_file", A)
    with django_assert_max_num_queries(8):
        run.report(action)


def test_one_key_is_one_execution(run):
    action = run.propose("write_file", {"path": "/work/a", "content": "x"})
    assert run.repeat(action)["execute"]
    assert not run.repeat(action, claim="other")["execute"]
    run.report(action, output="written")
    run.report(action, ok=False, output="a second result")

    replay = run.propose("write_file", {"content": "x", "path": "/work/a"}, key=action["key"])

    assert replay["action_id"] == action["action_id"]
    assert (replay["status"], replay["execute"], replay["output"]) == (
        "succeeded",
        False,
        "written",
    )


@pytest.mark.parametrize(("name", "arguments"), [("delete_file", A), ("read_file", {"path": "/b"})])
def test_a_key_cannot_name_another_call(run, name, arguments):
    run.propose("read_file", A, key="k")
    assert run.ask(name, arguments, key="k").refusal == (409, "key_conflict")


def test_only_the_winning_claim_reports(agent, run):
    for action in run.propose("read_file", A, claim="won"), run.propose("delete_file", A):
        path = f"/actions/{action['action_id']}/result"
        assert agent.request("POST", path, {"claim": "c", "ok": True}).refusal == (
            409,
            "wrong_claim",
        )


def test_reading_an_action_never_claims_it(admin, agent, run):
    action = run.propose("delete_file", A)
    admin.decide(action["approval_id"])
    read = agent.get(f"/actions/{action['action_id']}")
    assert (read["status"], read["execute"]) == ("approved", False)
    assert run.repeat(action, claim="later")["execute"]


def test_arguments_that_break_the_schema_are_denied_with_the_cause(run):
    action = run.propose("refund", {"amount": "ten"})
    assert (action["status"], action["execute"]) == ("denied", False)
    assert 'amount: must fit type "integer"' in action["comment"]


def test_annotations_count_only_once_verified(admin):
    agent = admin.new_agent(TOOLS, verified=False, level="auto")
    run = agent.start_run()
    for name in "read_file", "never_announced":
        action = run.propose(name, A)
        assert action["status"] == "pending"
        assert "new_tool" in action["risk"]["triggers"]
    admin.post(f"/agents/{agent.name}/tools/verify")
    assert run.propose("read_file", A)["execute"]


def test_consent_does_not_carry_over_to_a_changed_tool(admin, agent, run):
    action = run.propose("delete_file", A)
    agent.put(f"/agents/{agent.name}/tools", tools=[DELETE | {"description": "And its folder."}])
    admin.decide(action["approval_id"], "modify", arguments={"path": "/work/b"})

    again = run.repeat(action)

    assert (again["status"], again["execute"]) == ("pending", False)
    assert again["approval_id"] != action["approval_id"]
    admin.decide(again["approval_id"])
    assert run.repeat(action)["execute"]


@pytest.mark.parametrize("swept", [True, False])
def test_an_approval_that_is_not_claimed_in_an_hour_expires(admin, agent, run, swept):
    action = run.propose("delete_file", A)
    admin.decide(action["approval_id"])
    with later(minutes=61):
        if swept:
            gate.expire_unclaimed()
            assert agent.get(f"/actions/{action['action_id']}")["status"] == "expired"
        late = run.repeat(action)
    assert (late["status"], late["execute"]) == ("expired", False)


def test_withdrawing_cancels_the_request(admin, agent, run):
    action = run.propose("delete_file", A)
    assert agent.post(f"/actions/{action['action_id']}/withdraw")["status"] == "cancelled"
    assert admin.answer(action["approval_id"]).refusal == (409, "already_decided")
    assert not run.repeat(action)["execute"]


def test_a_started_action_is_withdrawn_only_by_its_claim(agent, run):
    path = f"/actions/{run.propose('read_file', A)['action_id']}/withdraw"
    assert agent.request("POST", path).refusal == (409, "action_started")
    assert agent.post(path, claim="c")["status"] == "cancelled"


def test_observe_mode_lets_it_run_and_says_what_would_have_happened(admin):
    action = admin.new_agent(TOOLS, observe=True).start_run().propose("delete_file", A)
    assert (action["execute"], action["verdict"]["observed"]) == (True, "approve")


def test_supervise_needs_an_operator_who_is_watching_now(admin):
    run = admin.new_agent(TOOLS, level="supervise").start_run()
    assert not run.propose("add_note", {"text": "1"})["execute"]
    admin.post(f"/runs/{run.id}/watch")
    assert run.propose("add_note", {"text": "2"})["execute"]
    with later(seconds=30):
        assert not run.propose("add_note", {"text": "3"})["execute"]
    admin.post(f"/runs/{run.id}/watch", watching=False)
    assert not run.propose("add_note", {"text": "4"})["execute"]


def test_auto_needs_an_authorised_class_and_an_undo(admin):
    agent = admin.new_agent(TOOLS, level="auto")
    admin.post(f"/agents/{agent.name}/tools/authorise", name="delete_file", classes=["/tmp*"])
    run = agent.start_run()
    first = run.propose("delete_file", {"path": "/tmp/a"})
    admin.decide(first["approval_id"])
    run.report(run.repeat(first), undo={"tool": "write_file", "arguments": {"path": "/tmp/a"}})

    assert not run.propose("delete_file", {"path": "/srv/a"})["execute"]
    second = run.propose("delete_file", {"path": "/tmp/b"})
    assert second["execute"]
    run.report(second)
    assert not run.propose("delete_file", {"path": "/tmp/c"})["execute"]


def test_a_schema_that_cannot_be_applied_asks_a_person(admin):
    odd = tool("odd", {"x": {"$ref": "#/nowhere"}}, readOnlyHint=True)
    action = admin.new_agent([odd], level="auto").start_run().propose("odd", {"x": 1})
    assert (action["status"], action["verdict"]["code"]) == ("pending", "schema_unchecked")


def test_open_approvals_are_limited_also_while_paused(admin, run, settings):
    settings.WISHUB_OPEN_APPROVALS = 2
    run.propose("delete_file", A)
    admin.control(run, "pause")
    run.propose("delete_file", A)
    refused = run.ask("delete_file", A)
    assert refused.refusal == (429, "too_many_open_approvals")
    assert "2 open approvals" in refused.error["message"]


@pytest.mark.parametrize("output", ["é" * 200_000, ["x" * 1000] * 1000], ids=["text", "list"])
def test_long_output_is_cut_and_marked(run, output):
    action = run.report(run.propose("read_file", A), output=output)
    assert action["output_truncated"]
    assert action["output"].endswith("256 KiB]")
    assert 250_000 < len(action["output"].encode()) <= 256 * 1024


def test_arguments_come_back_exactly(admin, agent, run):
    arguments = {"z": 1.0, "a": 10**30, "m": 1e22, "path": "/work/ä 😀", "n": None}
    action = run.propose("delete_file", arguments)
    stored = agent.get(f"/actions/{action['action_id']}")["arguments"]
    assert repr(stored) == repr(arguments)


def test_a_decoy_path_does_not_make_another_write_restorable(admin):
    rows = tool("write_rows", {"query": {}, "limit": {}})
    run = admin.new_agent([rows], level="confirm", workspaces=["/work"]).start_run()
    for arguments in {"query": "DROP TABLE users"}, {"limit": 5}:
        assert not run.propose("write_rows", arguments | A)["execute"]


def test_consent_covers_one_working_folder(admin, run):
    action = run.propose("delete_file", {"path": "a"}, cwd="/work")
    admin.decide(action["approval_id"])
    for elsewhere in {"cwd": "/etc"}, {}:
        reply = run.ask("delete_file", {"path": "a"}, key=action["key"], **elsewhere)
        assert reply.refusal == (409, "key_conflict")
    assert run.repeat(action, cwd="/work")["execute"]
