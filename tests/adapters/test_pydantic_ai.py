import asyncio

import pytest
from pydantic import BaseModel
from pydantic_ai import CombinedToolset, FunctionToolset, ModelRetry, Tool
from pydantic_ai.capabilities import AbstractCapability, NativeTool
from pydantic_ai.native_tools import WebSearchTool
from pydantic_ai.tools import ToolAnnotations

from tests.adapters.frameworks import ANSWER, PYDANTIC, Script, run
from tests.adapters.shop import refund
from wishub.client.pydantic_ai import gate

pytestmark = pytest.mark.once


class Payment(BaseModel):
    order: str
    amount: int


def test_a_toolset_given_at_run_time_is_gated_with_its_annotations(client, desk, shop):
    desk.change(observe=True)
    tool = Tool(shop.look_up, annotations=ToolAnnotations(read_only=True))
    toolset = FunctionToolset([tool, client.tool(shop.refund)]).prefixed("shop")
    script = Script([("shop_look_up", {"order": "A"})], [("shop_refund", refund()[1])])
    agent = gate(PYDANTIC.agent(script, []), client)

    async def work():
        async with agent.run_stream_events("Go", toolsets=[toolset]) as events:
            return [event async for event in events][-1].result.output

    assert asyncio.run(work()) == ANSWER
    assert [action["tool"] for action in desk.actions()] == ["shop_look_up", "refund"]
    tools = {each["name"]: each["definition"] for each in desk.tools()}
    assert tools["shop_look_up"]["annotations"] == {"readOnlyHint": True}


def test_the_hub_judges_the_call_as_hooks_left_it_and_an_edit_gets_its_type(client, desk, later):
    class Double(AbstractCapability):
        async def before_tool_execute(self, ctx, *, call, tool_def, args):
            return {"payment": Payment(order="A", amount=20)}

    def pay(payment: Payment) -> dict:
        """Pay."""
        return {"paid": payment.amount}

    script = Script([("pay", {"order": "A", "amount": 10})])
    agent = gate(PYDANTIC.agent(script, [pay], capabilities=[Double()]), client)
    answer = later(run, PYDANTIC, agent)
    approval = desk.pending()
    desk.decide(approval, "modify", arguments={"order": "A", "amount": 5})

    assert answer.result() == ANSWER
    assert approval["details"]["arguments"] == {"order": "A", "amount": 20}
    assert script.results[0].startswith("[{'paid': 5}, 'WisHub: admin edited")


def test_a_tool_that_another_capability_wraps_around_the_rest_is_gated(client, desk, shop):
    class Refunds(AbstractCapability):
        def get_wrapper_toolset(self, toolset):
            return CombinedToolset([toolset, FunctionToolset([shop.refund])])

    desk.change(observe=True)
    script = Script([("look_up", {"order": "A"})], [refund()])
    run(PYDANTIC, gate(PYDANTIC.agent(script, [shop.look_up], capabilities=[Refunds()]), client))

    assert [action["tool"] for action in desk.actions()] == ["look_up", "refund"]
    assert shop.ran == ["A", ("A", 10)]


def test_a_retry_is_reported_and_carries_the_note(client, desk, later):
    def search(words: str) -> str:
        """Search."""
        raise ModelRetry("Too vague.")

    script = Script([("search", {"words": "tea"})])
    answer = later(run, PYDANTIC, gate(PYDANTIC.agent(script, [search]), client))
    desk.decide(desk.pending(), "approve", comment="Try green")

    assert answer.result() == ANSWER
    assert "Too vague." in script.results[0]
    assert "Try green" in script.results[0]
    assert desk.actions()[0]["error"] == "ModelRetry: Too vague."


def test_an_agent_that_an_output_function_hands_off_to_is_gated(client, desk, shop):
    cashier = PYDANTIC.agent(Script([refund()]), shop.tools)

    async def hand_off(job: str) -> str:
        return (await cashier.run(job)).output

    desk.change(observe=True)
    agent = PYDANTIC.agent(Script([("final_result", {"job": "Pay"})]), [], output_type=hand_off)

    assert run(PYDANTIC, gate(agent, client)) == ANSWER
    assert [action["tool"] for action in desk.actions()] == ["refund"]


def test_a_hosted_tool_warns_and_a_realtime_session_is_refused(client, caplog):
    agent = gate(PYDANTIC.agent(Script(), [], capabilities=[NativeTool(WebSearchTool())]), client)

    assert run(PYDANTIC, agent) == ANSWER
    assert "web_search runs at the model's provider" in caplog.text
    with pytest.raises(TypeError, match="realtime"):
        agent.realtime("none")
