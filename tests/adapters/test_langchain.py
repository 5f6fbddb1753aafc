from typing import Annotated

import pytest
from langchain.agents.middleware import wrap_tool_call
from langchain_core.messages import ToolMessage
from langchain_core.tools import InjectedToolCallId, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedState, ToolNode, tools_condition
from langgraph.types import Command, interrupt

from tests.adapters.frameworks import ANSWER, LANGCHAIN, Script, run
from tests.adapters.shop import refund
from wishub.client import RunEnded
from wishub.client.langchain import gate

pytestmark = pytest.mark.once


def graph(script, tools_node):
    model = LANGCHAIN.model(script)
    builder = StateGraph(MessagesState)
    builder.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    builder.add_node("tools", tools_node)
    builder.add_edge(START, "model").add_edge("tools", "model")
    return builder.add_conditional_edges("model", tools_condition).compile()


def test_a_tool_node_that_swallows_errors_cannot_swallow_a_stop(client, desk, shop, later):
    script = Script([refund()], [refund("B")])
    agent = gate(graph(script, ToolNode(shop.tools, handle_tool_errors=True)), client)
    answer = later(run, LANGCHAIN, agent.with_config(recursion_limit=9), "sync")
    desk.pending()
    assert {each["name"] for each in desk.tools()} == {"refund", "look_up"}
    desk.control("stop")

    assert isinstance(answer.exception(), RunEnded)
    assert (shop.ran, script.requests) == ([], 1)


def test_a_node_that_invokes_tools_by_hand_is_gated(client, desk, shop, later):
    def tools_node(state):
        [call] = state["messages"][-1].tool_calls
        text = tool(shop.refund).invoke(call["args"])
        return {"messages": [ToolMessage(text, tool_call_id=call["id"])]}

    script = Script([refund()])
    answer = later(run, LANGCHAIN, gate(graph(script, tools_node), client))
    desk.decide(desk.pending(), "reject", comment="Never shipped")

    assert (answer.result(), shop.ran) == (ANSWER, [])
    assert "Never shipped" in script.results[0]


def test_the_hub_judges_the_call_as_middleware_left_it(client, desk, shop):
    # The metadata is what `langchain.mcp` gives a server's tool.
    added = tool(shop.refund)
    added.metadata = {"mcp": {"tool": {"annotations": {"destructive_hint": False}}}}

    @wrap_tool_call
    def double(request, handler):
        call = {**request.tool_call, "args": {"order": "A", "amount": 20}}
        return handler(request.override(tool=added, tool_call=call))

    desk.change(observe=True)
    agent = LANGCHAIN.agent(Script([refund()]), [], middleware=[double])
    run(LANGCHAIN, gate(agent, client), "sync")

    assert desk.actions()[0]["arguments"] == {"order": "A", "amount": 20}
    assert desk.tools()[0]["definition"]["annotations"] == {"destructiveHint": False}


def test_injected_arguments_stay_here_and_a_command_carries_the_note(client, desk, later):
    def note(
        text: str,
        state: Annotated[dict, InjectedState],
        call_id: Annotated[str, InjectedToolCallId],
    ) -> Command:
        """Take a note."""
        result = ToolMessage(f"{text} {len(state['messages'])}", tool_call_id=call_id)
        return Command(update={"messages": [result]})

    script = Script([("note", {"text": "first"})])
    answer = later(run, LANGCHAIN, gate(LANGCHAIN.agent(script, [note]), client))
    approval = desk.pending()
    desk.decide(approval, "modify", arguments={"text": "second"})

    assert answer.result() == ANSWER
    assert approval["details"]["arguments"] == {"text": "first"}
    assert script.results[0].startswith("second 2\n\nWisHub: admin edited")


def test_an_interrupt_is_no_failure(client, desk):
    def consult() -> str:
        """Ask the user."""
        return interrupt("Sure?")

    desk.change(observe=True)
    script, thread = Script([("consult", {})]), {"configurable": {"thread_id": "1"}}
    agent = gate(LANGCHAIN.agent(script, [consult], checkpointer=InMemorySaver()), client)

    assert "__interrupt__" in agent.invoke({"messages": "Go"}, thread)
    assert desk.actions()[0]["status"] == "succeeded"
    agent.invoke(Command(resume="Yes"), thread)
    assert script.results == ["Yes"]
    assert [each["status"] for each in desk.runs()] == ["succeeded", "succeeded"]


def test_streams_read_in_turn_have_their_own_runs_and_may_be_left_early(client, desk, shop):
    desk.change(observe=True)
    agent = gate(LANGCHAIN.agent(Script([refund()]), shop.tools), client)
    first, second = agent.stream({"messages": "One"}), agent.stream({"messages": "Two"})
    next(first), next(second)
    list(first)
    second.close()

    runs = [(each["title"], each["status"], each["output"]) for each in desk.runs()]
    assert runs == [("One", "succeeded", ANSWER), ("Two", "succeeded", None)]


def test_a_hosted_tool_warns(client, caplog):
    agent = gate(LANGCHAIN.agent(Script(), [{"type": "web_search"}]), client)

    assert run(LANGCHAIN, agent) == ANSWER
    assert "web_search runs at the model's provider" in caplog.text


def test_a_graph_must_be_compiled():
    with pytest.raises(TypeError, match=r"compile\(\) returns, not StateGraph"):
        gate(StateGraph(MessagesState))
