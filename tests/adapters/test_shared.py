"""What holds for all three frameworks."""

import asyncio
import contextlib
import socket

import pytest

from tests.adapters.frameworks import ANSWER, MODES, PYDANTIC, REMARK, THOUGHT, Script, run
from tests.adapters.shop import HINTS, refund
from tests.support.api import eventually
from wishub.client import AsyncHub, BadKey, Hub, HubUnreachable, RunEnded, _transport

pytestmark = pytest.mark.once


@pytest.mark.parametrize("mode", MODES)
def test_parallel_calls_get_their_own_answers(framework, mode, client, desk, shop, later):
    script = Script([refund("A"), refund("B"), refund("C")])
    agent = framework.gate(framework.agent(script, shop.tools), client, hints=HINTS)
    answer = later(run, framework, agent, mode)
    approvals = desk.pending_by("order", 3)

    tools = {tool["name"]: tool["definition"] for tool in desk.tools()}
    assert tools["look_up"]["annotations"] == {"readOnlyHint": True, "openWorldHint": False}
    assert tools["refund"]["description"] == "Refund an order."
    assert tools["refund"]["inputSchema"]["required"] == ["order", "amount"]
    assert shop.ran == []

    desk.decide(approvals["C"], "reject", comment="Never shipped")
    desk.decide(approvals["B"], "modify", arguments={"order": "B", "amount": 5})
    desk.decide(approvals["A"], "approve", comment="Say sorry")

    assert answer.result() == ANSWER
    assert sorted(shop.ran) == [("A", 10), ("B", 5)]
    approved, edited, rejected = script.results
    assert [result.count("WisHub:") for result in script.results] == [1, 1, 1]
    assert approved.startswith("Refunded 10 on A.")
    assert "Say sorry" in approved
    assert edited.startswith("Refunded 5 on B.")
    assert '"amount": 5' in edited
    assert "has not run" in rejected
    assert "Never shipped" in rejected

    [record] = desk.runs()
    assert (record["title"], record["status"]) == ("Refund the orders", "succeeded")
    assert record["output"] == ANSWER
    outputs = {action["output"] for action in desk.actions()}
    assert outputs == {"Refunded 10 on A.", "Refunded 5 on B.", None}
    thoughts = [event["text"] for event in desk.events() if "reasoning" in event["kind"]]
    if framework is PYDANTIC and mode == "stream":  # Its fake estimates the tokens of a stream.
        assert thoughts == [THOUGHT]
        assert record["input_tokens"] > 0
    else:
        assert thoughts == [THOUGHT, REMARK]
        assert (record["input_tokens"], record["output_tokens"]) == (20, 6)


def test_the_framework_validates_an_edit(framework, client, desk, shop, later):
    script = Script([refund()])
    answer = later(run, framework, framework.gate(framework.agent(script, shop.tools), client))
    desk.decide(desk.pending(), "modify", arguments={"order": "A", "amount": 13})

    assert answer.result() == ANSWER
    assert shop.ran == []
    assert "has not run" in script.results[0]
    assert "which the tool refused" in script.results[0]
    assert "It ran" not in script.results[0]
    assert desk.actions()[0]["status"] == "failed"


@pytest.mark.parametrize("mode", ["sync", "stream"])
def test_a_stop_ends_the_loop(framework, mode, client, desk, shop, later):
    script = Script([refund()], [refund("B")])
    agent = framework.gate(framework.agent(script, shop.tools), client)
    answer = later(run, framework, agent, mode)
    desk.pending()
    desk.control("stop", message="Wrong shop")

    assert isinstance(answer.exception(), RunEnded)
    assert "Wrong shop" in str(answer.exception())
    assert (shop.ran, script.requests) == ([], 1)


def test_feedback_reaches_the_model_and_a_stop_during_a_tool_ends_the_loop(framework, client, desk):
    def work(command: str) -> str:
        """Work while a person steps in."""
        desk.control(command, message="Mind the gap")
        return "Worked."

    desk.change(observe=True)
    script = Script([("work", {"command": "feedback"})], [("work", {"command": "stop"})])

    with pytest.raises(RunEnded):
        run(framework, framework.gate(framework.agent(script, [work]), client))
    assert script.requests == 2
    assert script.results == ["Worked.\n\nWisHub: admin says: Mind the gap"]


def test_failures_reach_the_hub(framework, client, desk, shop):
    def overloaded():
        if script.requests > 1:
            raise LookupError("No model")

    desk.change(observe=True)
    script = Script([("look_up", {"order": "broken"})])
    script.on_request = overloaded

    with pytest.raises(LookupError):
        run(framework, framework.gate(framework.agent(script, shop.tools), client), "stream")
    assert desk.actions()[0]["error"] == "LookupError: No such order"
    assert desk.run()["status"] == "failed"


def test_concurrent_invocations_get_their_own_runs(framework, desk, shop, later):
    async def both():
        async with AsyncHub(desk.url, desk.key) as hub:
            agent = framework.gate(framework.agent(Script([refund()]), shop.tools), hub)
            return await asyncio.gather(*(framework.awaited(agent, p) for p in ("One", "Two")))

    answers = later(asyncio.run, both())
    eventually(lambda: len(desk.open_approvals()) == 2)
    for approval in desk.open_approvals():
        desk.decide(approval, "approve")

    assert answers.result() == [ANSWER, ANSWER]
    runs = {each["title"]: len(desk.actions(each["run_id"])) for each in desk.runs()}
    assert runs == {"One": 1, "Two": 1}


def test_invocations_join_the_users_own_run(framework, client, desk, shop):
    desk.change(observe=True)
    agent = framework.gate(framework.agent(Script([refund()]), shop.tools))

    with client.run("Mine"):
        # The model repeats its call ids, which must not replay the first result.
        assert [run(framework, agent, mode) for mode in MODES] == [ANSWER] * 3
        assert desk.run()["status"] == "running"
    assert [each["title"] for each in desk.runs()] == ["Mine"]
    assert len(shop.ran) == len(desk.actions()) == 3


def test_an_agent_inside_a_tool_is_gated_and_one_outside_is_not(framework, client, desk, shop):
    helper = framework.agent(Script([refund()]), shop.tools)

    async def delegate(job: str) -> str:
        """Ask the helper."""
        return await framework.awaited(helper, job)

    desk.change(observe=True)
    agent = framework.agent(Script([("delegate", {"job": "Refund A"})]), [delegate])
    run(framework, framework.gate(agent, client))
    run(framework, helper)

    [record] = desk.runs()
    assert [action["tool"] for action in desk.actions()] == ["delegate", "refund"]
    assert (record["input_tokens"], record["output"], len(shop.ran)) == (40, ANSWER, 2)


def test_a_decorated_function_asks_once(framework, environment, client, desk, shop, later):
    script = Script([refund("A"), refund("B")])
    agent = framework.gate(framework.agent(script, [client.tool(shop.refund)]))
    answer = later(run, framework, agent)
    approvals = desk.pending_by("order", 2)
    desk.decide(approvals["A"], "modify", arguments={"order": "A", "amount": 5})
    desk.decide(approvals["B"], "reject", comment="Never shipped")

    assert answer.result() == ANSWER
    assert (len(desk.runs()), len(desk.actions()), shop.ran) == (1, 2, [("A", 5)])
    assert "edited the call" in script.results[0]
    assert "Never shipped" in script.results[1]


def test_calls_by_hand_and_undos_reach_the_frameworks_tools(framework, client, desk, shop, later):
    @client.tool(undo=lambda result: {"tool": "look_up", "arguments": {"order": "undone"}})
    def book() -> str:
        """Book something."""
        return "Booked."

    script = Script([("book", {})], [refund()])
    agent = framework.gate(framework.agent(script, [book, *shop.tools]), client, hints=HINTS)
    answer = later(run, framework, agent, "sync")
    approval = desk.pending()
    desk.verify()
    desk.decide(approval, "approve")
    desk.wait_for_actions("succeeded", "pending")

    desk.control("take_over", message="Let me look")
    desk.control("call", tool="look_up", arguments={"order": "by hand"})
    desk.wait_for_actions("succeeded", "pending", "succeeded")
    desk.control("rollback")

    assert isinstance(answer.exception(), RunEnded)
    assert shop.ran == ["by hand", "undone"]
    assert desk.actions()[2]["output"] == "by hand was shipped."


def test_cancelling_withdraws_the_call(framework, client, desk, shop):
    agent = framework.gate(framework.agent(Script([refund()]), shop.tools), client)

    async def give_up():
        task = asyncio.create_task(framework.awaited(agent, "Refund"))
        await asyncio.to_thread(desk.pending)
        task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await task

    asyncio.run(give_up())
    desk.wait_for_actions("cancelled")
    assert (desk.run()["status"], shop.ran) == ("failed", [])


@pytest.mark.parametrize("fault", ["down", "slow", "wrong key"])
def test_without_a_hub_nothing_runs(framework, fault, hub, nowhere, shop, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = {"down": nowhere, "wrong key": hub.url}.get(fault)
        if fault == "slow":
            url = f"http://127.0.0.1:{silent.getsockname()[1]}"
            monkeypatch.setattr(_transport, "REPLY_SECONDS", 0.05)
        with Hub(url, "wrong", retry_seconds=0) as client:
            agent = framework.gate(framework.agent(Script([refund()]), shop.tools), client)
            for mode in "sync", "stream":
                with pytest.raises(BadKey if fault == "wrong key" else HubUnreachable) as raised:
                    run(framework, agent, mode)
                assert "\n" not in str(raised.value)
    assert shop.ran == []


def test_a_key_revoked_midway_ends_the_loop(framework, client, desk, shop, later):
    script = Script([refund()], [refund("B")])
    answer = later(run, framework, framework.gate(framework.agent(script, shop.tools), client))
    desk.pending()
    desk.revoke_key()

    assert isinstance(answer.exception(), BadKey)
    assert (shop.ran, script.requests) == ([], 1)


def test_refused_reasoning_does_not_break_the_agent(framework, client, desk, monkeypatch, caplog):
    monkeypatch.setattr("wishub.client._adapters.narration.usage_data", lambda *_: {"bad": 1})

    assert run(framework, framework.gate(framework.agent(Script(), []), client)) == ANSWER
    assert "Could not report the model's response" in caplog.text
    assert desk.run()["status"] == "succeeded"


def test_mistakes_are_refused_at_set_up(framework):
    agent = framework.agent(Script(), [])
    with pytest.raises(TypeError, match="not str"):
        framework.gate("agent")
    with pytest.raises(TypeError, match="Hub or an AsyncHub"):
        framework.gate(agent, "http://127.0.0.1")
    with pytest.raises(TypeError, match="no hint 'readonly'"):
        framework.gate(agent, hints={"refund": {"readonly": True}})
