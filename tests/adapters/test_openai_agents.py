import asyncio
import sys
from pathlib import Path

import agents
import pytest
from agents.mcp import MCPServerStdio

from tests.adapters.frameworks import ANSWER, OPENAI, Script, run
from tests.adapters.shop import refund
from wishub.client.openai_agents import gate

pytestmark = pytest.mark.once

MCP_SERVER = Path(__file__).parents[1] / "client" / "mcp_server.py"
HANDOFF = [("transfer_to_cashier", {})]


def test_mcp_tools_are_gated_and_announced_with_their_annotations(client, desk, later, tmp_path):
    script = Script([("erase", {"what": "all"})])

    async def work():
        command = {"command": sys.executable, "args": [str(MCP_SERVER), str(tmp_path / "calls")]}
        async with MCPServerStdio(command, client_session_timeout_seconds=60) as server:
            agent = gate(OPENAI.agent(script, [], mcp_servers=[server]), client)
            return await OPENAI.awaited(agent, "Erase")

    answer = later(asyncio.run, work())
    desk.decide(desk.pending(), "modify", arguments={"what": "one"})

    assert answer.result() == ANSWER
    assert (tmp_path / "calls").read_text() == '["erase", {"what": "one"}]\n'
    assert "edited the call" in script.results[0]
    assert desk.actions()[0]["output"] == '{"what": "one"}'
    [echo] = [tool["definition"] for tool in desk.tools() if tool["name"] == "echo"]
    assert echo["annotations"] == {"readOnlyHint": True, "openWorldHint": False}


@pytest.mark.parametrize("gated", ["first", "target"])
def test_a_handoff_target_is_gated(gated, client, desk, shop):
    desk.change(observe=True)
    script = Script(HANDOFF, [refund()])
    cashier = OPENAI.agent(script, shop.tools, name="cashier")
    first = OPENAI.agent(script, [], handoffs=[cashier])
    gate(first if gated == "first" else cashier, client)

    assert run(OPENAI, first.clone()) == ANSWER
    assert [action["tool"] for action in desk.actions()] == ["refund"]


def test_an_agent_as_a_tool_is_gated_and_the_users_hooks_still_run(client, desk, shop):
    seen = []

    class Hooks(agents.RunHooks):
        async def on_tool_start(self, context, agent, tool):
            seen.append(tool.name)

        async def on_llm_end(self, context, agent, response):
            seen.append("model")

    desk.change(observe=True)
    cashier = OPENAI.agent(Script([refund()]), shop.tools).as_tool("cashier", "Pays.")
    agent = gate(OPENAI.agent(Script([("cashier", {"input": "Pay"})]), [cashier]), client)
    asyncio.run(agents.Runner.run(agent, "Refund", hooks=Hooks()))

    assert [action["tool"] for action in desk.actions()] == ["cashier", "refund"]
    assert seen == ["model", "cashier", "model"]


def test_a_call_resumed_after_the_sdks_own_approval_is_gated(client, desk, shop):
    desk.change(observe=True)
    tool = agents.function_tool(shop.refund, needs_approval=True)
    agent = gate(OPENAI.agent(Script([refund()]), [tool]), client)

    async def work():
        saved = (await agents.Runner.run(agent, "Refund")).to_state().to_string()
        state = await agents.RunState.from_string(agent, saved)
        state.approve(state.get_interruptions()[0])
        return (await agents.Runner.run(agent, state)).final_output

    assert asyncio.run(work()) == ANSWER
    assert [each["title"] for each in desk.runs()] == ["Refund", "Refund"]
    assert len(desk.actions()) == len(shop.ran) == 1


def test_a_guardrail_sees_the_edit(client, desk, shop, later):
    @agents.tool_input_guardrail
    def limit(data):
        if "999" in data.context.tool_arguments:
            return agents.ToolGuardrailFunctionOutput.reject_content("Over the limit.")
        return agents.ToolGuardrailFunctionOutput.allow()

    script = Script([refund()])
    tool = agents.function_tool(shop.refund, tool_input_guardrails=[limit])
    answer = later(run, OPENAI, gate(OPENAI.agent(script, [tool]), client))
    desk.decide(desk.pending(), "modify", arguments={"order": "A", "amount": 999})

    assert (answer.result(), shop.ran) == (ANSWER, [])
    assert "Over the limit." in script.results[0]


def test_a_stream_that_runs_out_of_turns_fails_its_run(client, desk, shop):
    desk.change(observe=True)
    agent = gate(OPENAI.agent(Script([refund()]), shop.tools), client)

    async def work():
        async for _ in agents.Runner.run_streamed(agent, "Refund", max_turns=1).stream_events():
            pass

    with pytest.raises(agents.MaxTurnsExceeded):
        asyncio.run(work())
    assert desk.run()["status"] == "failed"


@pytest.mark.parametrize(
    "tool",
    [
        agents.ShellTool(executor=print),
        agents.LocalShellTool(executor=print),
        agents.ApplyPatchTool(editor=object()),
        agents.ComputerTool(computer=print),
        agents.CustomTool("raw", "Takes text.", print),
    ],
    ids=lambda tool: type(tool).__name__,
)
def test_a_local_tool_that_cannot_be_gated_is_refused(tool):
    target = agents.Agent("Target", tools=[tool])
    with pytest.raises(TypeError, match=f"The {type(tool).__name__} .* without asking"):
        gate(agents.Agent("First", handoffs=[agents.handoff(target)]))


def test_a_hosted_tool_warns_and_a_shell_added_later_is_refused(client, caplog):
    script = Script()
    agent = gate(OPENAI.agent(script, [agents.WebSearchTool()]), client)
    agent.tools.append(agents.ShellTool(executor=print))

    with pytest.raises(TypeError, match="ShellTool"):
        run(OPENAI, agent)
    assert script.requests == 0
    assert caplog.text.count("web_search runs at the model's provider") == 1
