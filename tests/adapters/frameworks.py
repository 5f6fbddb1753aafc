"""One face for the three frameworks, each with its own fake model.

A script is a list of turns, and a turn is a list of `(tool, arguments)`. After the last turn the
model says "Done.". It reads its place from the history, so invocations can share an agent.
"""

import asyncio
import json

import agents
import pydantic_ai
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from openai.types.responses import ResponseReasoningItem
from pydantic_ai import messages as parts
from pydantic_ai.models.function import DeltaThinkingPart, DeltaToolCall, FunctionModel
from pydantic_ai.usage import RequestUsage

from wishub.client import langchain as for_langchain
from wishub.client import openai_agents as for_openai
from wishub.client import pydantic_ai as for_pydantic

agents.set_trace_processors([])
agents.set_tracing_disabled(True)

THOUGHT, REMARK, ANSWER = "It arrived broken.", "I will see to it.", "Done."
MODES = ["sync", "async", "stream"]


class Script:
    def __init__(self, *turns):
        self.turns, self.requests, self.results = turns, 0, []
        self.on_request = lambda: None

    def next_calls(self, results):
        """`results` maps the ids of the calls so far to what the model was told."""
        self.requests += 1
        self.results = [results[key] for key in sorted(results)]
        self.on_request()
        for number, turn in enumerate(self.turns):
            if f"c{number}-0" not in results:
                return [(f"c{number}-{index}", *call) for index, call in enumerate(turn)]
        return []


class OpenAI:
    gate = staticmethod(for_openai.gate)

    def model(self, script):
        def respond(call):
            outputs = [each for each in call.input if each.get("type") == "function_call_output"]
            calls = script.next_calls({each["call_id"]: str(each["output"]) for each in outputs})
            output = [assistant_message(REMARK if calls else ANSWER)]
            if calls:
                summary = [{"type": "summary_text", "text": THOUGHT}]
                output.insert(0, ResponseReasoningItem(id="r", type="reasoning", summary=summary))
                output += [function_call(name, given, call_id=key) for key, name, given in calls]
            usage = agents.Usage(requests=1, input_tokens=10, output_tokens=3, total_tokens=13)
            return ModelStep(output=output, usage=usage)

        return ScriptedModel([ModelStep.respond(respond) for _ in range(10)])

    def agent(self, script, functions, name="Clerk", **options):
        tools = [agents.function_tool(f) if callable(f) else f for f in functions]
        return agents.Agent(name, model=self.model(script), tools=tools, **options)

    def sync(self, agent, prompt):
        loop = asyncio.new_event_loop()
        asyncio.set_event_loop(loop)
        try:
            return agents.Runner.run_sync(agent, prompt).final_output
        finally:
            asyncio.set_event_loop(None)
            loop.close()

    async def awaited(self, agent, prompt):
        return (await agents.Runner.run(agent, prompt)).final_output

    async def streamed(self, agent, prompt):
        result = agents.Runner.run_streamed(agent, prompt)
        async for _ in result.stream_events():
            pass
        return result.final_output


class ChatModel(FakeMessagesListChatModel):
    script: object

    def bind_tools(self, tools, **options):
        return self.bind(tools=[tool for tool in tools if isinstance(tool, dict)])

    def _generate(self, messages, stop=None, run_manager=None, **options):
        results = {m.tool_call_id: m.text for m in messages if isinstance(m, ToolMessage)}
        calls = self.script.next_calls(results)
        blocks = [{"type": "reasoning", "reasoning": THOUGHT}, {"type": "text", "text": REMARK}]
        message = AIMessage(
            blocks if calls else ANSWER,
            tool_calls=[{"id": key, "name": name, "args": given} for key, name, given in calls],
            usage_metadata={"input_tokens": 10, "output_tokens": 3, "total_tokens": 13},
        )
        return ChatResult(generations=[ChatGeneration(message=message)])


class LangChain:
    gate = staticmethod(for_langchain.gate)

    def model(self, script):
        return ChatModel(responses=[], script=script)

    def agent(self, script, functions, **options):
        return create_agent(self.model(script), functions, **options)

    def sync(self, agent, prompt):
        return agent.invoke({"messages": [("user", prompt)]})["messages"][-1].text

    async def awaited(self, agent, prompt):
        state = await agent.ainvoke({"messages": [{"role": "user", "content": prompt}]})
        return state["messages"][-1].text

    async def streamed(self, agent, prompt):
        events = [event async for event in agent.astream_events({"messages": prompt})]
        return events[-1]["data"]["output"]["messages"][-1].text


class PydanticAI:
    gate = staticmethod(for_pydantic.gate)

    def model(self, script):
        def next_calls(messages):
            seen = [part for message in messages for part in message.parts]
            returns = [part for part in seen if isinstance(part, parts.ToolReturnPart)]
            return script.next_calls({part.tool_call_id: str(part.content) for part in returns})

        def respond(messages, info):
            calls = [parts.ToolCallPart(n, given, key) for key, n, given in next_calls(messages)]
            said = [parts.ThinkingPart(THOUGHT), parts.TextPart(REMARK), *calls]
            usage = RequestUsage(input_tokens=10, output_tokens=3)
            return parts.ModelResponse(said if calls else [parts.TextPart(ANSWER)], usage=usage)

        async def stream(messages, info):
            calls = next_calls(messages)
            # `run_stream` would take any text for the final answer.
            yield {0: DeltaThinkingPart(content=THOUGHT)} if calls else ANSWER
            for index, (key, name, given) in enumerate(calls, 1):
                yield {index: DeltaToolCall(name, json.dumps(given), tool_call_id=key)}

        return FunctionModel(respond, stream_function=stream)

    def agent(self, script, functions, **options):
        return pydantic_ai.Agent(self.model(script), tools=functions, **options)

    def sync(self, agent, prompt):
        return agent.run_sync(prompt).output

    async def awaited(self, agent, prompt):
        return (await agent.run(prompt)).output

    async def streamed(self, agent, prompt):
        async with agent.run_stream(prompt) as result:
            return await result.get_output()


OPENAI, LANGCHAIN, PYDANTIC = OpenAI(), LangChain(), PydanticAI()
FRAMEWORKS = {"openai": OPENAI, "langchain": LANGCHAIN, "pydantic": PYDANTIC}


def run(framework, agent, mode="async", prompt="Refund the orders"):
    if mode == "sync":
        return framework.sync(agent, prompt)
    start = framework.awaited if mode == "async" else framework.streamed
    return asyncio.run(start(agent, prompt))
