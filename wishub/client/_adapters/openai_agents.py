"""The adapter for the OpenAI Agents SDK."""

import json
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

import agents
import agents.run
import agents.tool
from agents import Agent, FunctionTool, ModelResponse, RunContextWrapper, RunState
from agents.lifecycle import RunHooksBase
from agents.run_internal import tool_execution
from agents.run_internal.run_steps import QueueCompleteSentinel
from agents.tool import _FunctionToolInvocationResult as Result
from agents.tool_context import ToolContext
from openai.types.responses import ResponseFunctionToolCall

from .._async import AsyncHub
from .._base import Hints
from .._caller import AWAITING, Caller
from .._errors import HubError
from .._records import Json
from .._sync import Hub
from .._values import describe
from .calls import FATAL, Call
from .invocation import Invocation, current, invoke, settings_for
from .narration import harmless
from .patching import wrap
from .prompts import prompt_text
from .settings import Settings
from .tools import BadArguments, FrameworkTool, NotRun, Outcome, Replayed

A = TypeVar("A", bound=Agent[Any])
Original = Callable[..., Any]

_HOSTED = (
    agents.CodeInterpreterTool,
    agents.FileSearchTool,
    agents.HostedMCPTool,
    agents.ImageGenerationTool,
    agents.WebSearchTool,
)
# These only lead the model to function tools, whose calls come back through the gate.
_INDIRECT = (agents.ToolSearchTool, agents.ProgrammaticToolCallingTool)
_PARTS = (agents.ToolOutputText, agents.ToolOutputImage, agents.ToolOutputFileContent)

# The SDK turns a tool's exception into a fixed sentence, and the hub should have the real one.
_swallowed: ContextVar[list[BaseException] | None] = ContextVar("wishub_errors", default=None)


def gate(
    agent: A, hub: Hub | AsyncHub | None = None, *, hints: Mapping[str, Hints] | None = None
) -> A:
    """Make the agent, and every agent that it reaches, ask the hub before each tool call.

    Changes the agent and returns it. ``hints`` maps tool names to the hints of ``@hub.tool``.
    Raises ``TypeError`` for a tool that runs on this machine and cannot be gated.
    """
    if not isinstance(agent, Agent):
        raise TypeError(f"gate() takes an agents.Agent, not {type(agent).__name__}.")
    settings = Settings(hub, hints)
    for each in _reachable(agent, set()):
        _gateable(each.tools, settings)
    wrap(agents.run.AgentRunner, "run", _run)
    wrap(agents.run, "start_streaming", _stream)
    wrap(agents.AgentBase, "get_all_tools", _list_tools)
    wrap(tool_execution, "_invoke_function_tool_with_metadata", _call)
    wrap(agents.tool, "maybe_invoke_function_tool_failure_error_function", _note_error)
    settings.attach(agent)
    return agent


def _reachable(agent: object, seen: set[int]) -> Iterator[Agent[Any]]:
    if isinstance(agent, agents.Handoff):
        agent = agent._agent_ref and agent._agent_ref()
    if isinstance(agent, Agent) and id(agent) not in seen:
        seen.add(id(agent))
        yield agent
        as_tools = [getattr(tool, "_agent_instance", None) for tool in agent.tools]
        for each in (*agent.handoffs, *as_tools):
            yield from _reachable(each, seen)


def _gateable(tools: Iterable[agents.Tool], settings: Settings) -> list[FunctionTool]:
    found = []
    for tool in tools:
        if isinstance(tool, FunctionTool):
            found.append(tool)
        elif isinstance(tool, _HOSTED) or (
            isinstance(tool, agents.ShellTool) and tool.executor is None
        ):
            settings.warn_of_hosted(tool.name)
        elif not isinstance(tool, _INDIRECT):
            raise TypeError(
                f"The {type(tool).__name__} {tool.name!r} would run without asking the hub: "
                "give the agent a function tool in its place."
            )
    return found


def _title(agent: Agent[Any], given: Any) -> str:
    return (
        prompt_text(given._original_input if isinstance(given, RunState) else given) or agent.name
    )


async def _run(
    original: Original, runner: object, starting_agent: Agent[Any], input: Any, **options: Any
) -> Any:
    if (settings := settings_for(starting_agent)) is None:
        return await original(runner, starting_agent, input, **options)
    async with invoke(settings, AWAITING, _title(starting_agent, input)) as invocation:
        options["hooks"] = _Hooks.around(options.get("hooks"), invocation)
        with invocation.active():
            result = await original(runner, starting_agent, input, **options)
        invocation.output = result.final_output
    return result


async def _stream(original: Original, **options: Any) -> None:
    agent, result = options["starting_agent"], options["streamed_result"]
    if (settings := settings_for(agent)) is None:
        await original(**options)
        return
    try:
        async with invoke(settings, AWAITING, _title(agent, options["starting_input"])) as started:
            options["hooks"] = _Hooks.around(options["hooks"], started)
            with started.active():
                await original(**options)
            result._check_errors()
            started.output, started.failure = result.final_output, result._stored_exception
    finally:
        # If no run could be opened, nothing else wakes the stream's reader.
        if not result.is_complete:
            result.is_complete = True
            result._event_queue.put_nowait(QueueCompleteSentinel())


class _Hooks(RunHooksBase[Any, Any]):
    def __init__(self, own: RunHooksBase[Any, Any], invocation: Invocation) -> None:
        self._own, self._invocation = own, invocation
        for name in vars(RunHooksBase).keys() - vars(_Hooks).keys():
            if name.startswith("on_"):
                setattr(self, name, getattr(own, name))

    @classmethod
    def around(cls, own: Any, invocation: Invocation) -> Any:
        own = own or RunHooksBase()
        # Anything else is for the SDK to refuse.
        return cls(own, invocation) if isinstance(own, RunHooksBase) else own

    async def on_llm_start(self, *args: Any, **kwargs: Any) -> None:
        self._invocation.check()
        await self._own.on_llm_start(*args, **kwargs)

    async def on_llm_end(self, context: Any, agent: Any, response: ModelResponse) -> None:
        with harmless():
            model = getattr(agent.model, "model", agent.model)
            self._invocation.narration.response(
                _thoughts(response),
                response.usage.input_tokens,
                response.usage.output_tokens,
                model if isinstance(model, str) else None,
            )
        await self._own.on_llm_end(context, agent, response)


def _thoughts(response: ModelResponse) -> Iterator[str]:
    calls = any(item.type.endswith("_call") for item in response.output)
    for item in response.output:
        if item.type == "reasoning":
            yield from (part.text for part in item.summary or item.content or ())
        elif item.type == "message" and calls:
            yield from (part.text for part in item.content if part.type == "output_text")


async def _list_tools(
    original: Original, agent: agents.AgentBase[Any], run_context: RunContextWrapper[Any]
) -> Any:
    tools = await original(agent, run_context)
    if settings := settings_for(agent):
        gateable = _gateable(tools, settings)
        if invocation := current():
            described = [_describe(tool, agent, run_context) for tool in gateable]
            await invocation.announce(AWAITING, described)
    return tools


def _describe(tool: FunctionTool, agent: Any, context: RunContextWrapper[Any]) -> FrameworkTool:
    annotations = tool.mcp_annotations
    return FrameworkTool(
        name=tool.qualified_name,
        description=tool.description,
        schema=tool.params_json_schema,
        hints=annotations.model_dump() if annotations else {},
        function=getattr(tool, "__wrapped__", None),
        call_by_hand=partial(_call_by_hand, tool, agent, context),
    )


async def _call(
    original: Original, *, function_tool: FunctionTool, context: ToolContext[Any], arguments: str
) -> Any:
    if invocation := current():
        return await _ask(invocation, function_tool, context, arguments)
    if settings := Settings.of(context.agent):
        # An agent that is not gated has handed off to this one, so there is no run to be in.
        async with invoke(settings, AWAITING, function_tool.qualified_name) as invocation:
            return await _ask(invocation, function_tool, context, arguments)
    return await original(function_tool=function_tool, context=context, arguments=arguments)


async def _ask(
    invocation: Invocation, tool: FunctionTool, context: ToolContext[Any], arguments: str
) -> Result:
    try:
        proposed = json.loads(arguments or "{}")
    except ValueError:
        proposed = None
    if not isinstance(proposed, dict):
        return Result("WisHub: this call has not run. Its arguments are no JSON object.", True)

    async def execute(edit: Json | None) -> Outcome:
        if edit is None:
            return await _execute(tool, context, arguments)
        return await _execute_as_written(tool, context, edit)

    call = Call(invocation, AWAITING, _describe(tool, context.agent, context))
    to_model = not agents.tool._is_programmatic_tool_context(context)
    try:
        result, notes = await call.make(proposed, execute, to_model=to_model)
    except Replayed as replayed:
        return Result(replayed.output, is_sdk_generated_error=to_model)
    except NotRun as reason:
        return Result(str(reason), is_sdk_generated_error=True)
    if not notes:
        return Result(result.output, result.is_sdk_generated_error)
    # The flag spares text the check against the tool's output schema.
    return Result(_with_notes(result.output, notes), is_sdk_generated_error=True)


async def _call_by_hand(
    tool: FunctionTool, agent: Any, context: RunContextWrapper[Any], _: Caller, arguments: Json
) -> Outcome:
    call = ResponseFunctionToolCall(
        type="function_call",
        name=tool.name,
        call_id=uuid.uuid4().hex,
        arguments=json.dumps(arguments),
    )
    own = ToolContext.from_agent_context(context, call.call_id, tool_call=call, agent=agent)
    return await _execute_as_written(tool, own, arguments)


async def _execute_as_written(tool: FunctionTool, context: Any, arguments: Json) -> Outcome:
    """The SDK has parsed and guarded only what the model sent."""
    context.tool_arguments, context._function_tool_arguments = json.dumps(arguments), None
    objection = await tool_execution._execute_tool_input_guardrails(
        func_tool=tool, tool_context=context, agent=context.agent, tool_input_guardrail_results=[]
    )
    if objection is not None:
        raise BadArguments(objection)
    return await _execute(tool, context, context.tool_arguments, by_person=True)


async def _execute(
    tool: FunctionTool, context: ToolContext[Any], arguments: str, *, by_person: bool = False
) -> Outcome:
    errors: list[BaseException] = []
    token = _swallowed.set(errors)
    try:
        result = await agents.tool._invoke_function_tool_with_metadata(
            function_tool=tool, context=context, arguments=arguments
        )
    except agents.ModelBehaviorError as error:
        if by_person and _is_about_arguments(error):
            raise BadArguments(error) from None
        raise
    finally:
        _swallowed.reset(token)
    if errors and by_person and _is_about_arguments(errors[-1]):
        raise BadArguments(errors[-1])
    if errors:
        return Outcome(result, error=describe(errors[-1]))
    if result.is_sdk_generated_error:
        return Outcome(result, error=str(result.output))
    texts = [_text(part) for part in _parts(result.output)]
    only_text = texts and None not in texts
    return Outcome(result, "\n".join(map(str, texts)) if only_text else result.output)


def _is_about_arguments(error: BaseException) -> bool:
    return isinstance(error, agents.ModelBehaviorError) and "Invalid JSON input" in str(error)


async def _note_error(original: Original, *, error: BaseException, **options: Any) -> Any:
    if (errors := _swallowed.get()) is not None:
        if isinstance(error, HubError) and _comes_from_the_gate(error, options["function_tool"]):
            return None  # The SDK then raises it.
        errors.append(error)
    return await original(error=error, **options)


def _comes_from_the_gate(error: HubError, tool: FunctionTool) -> bool:
    return isinstance(error, FATAL) or hasattr(getattr(tool, "__wrapped__", None), "_wishub_gate")


def _parts(output: Any) -> list[Any]:
    """The output's parts, if the SDK would send it as parts and not as one string."""
    parts = list(output) if isinstance(output, list | tuple) else [output]
    for part in parts:
        typed = isinstance(part, dict) and part.get("type") in ("text", "image", "file")
        if not (typed or isinstance(part, _PARTS)):
            return []
    return parts


def _text(part: Any) -> Any:
    return part.get("text") if isinstance(part, dict) else getattr(part, "text", None)


def _with_notes(output: Any, notes: str) -> Any:
    if parts := _parts(output):
        return [*parts, agents.ToolOutputText(text=notes)]
    return f"{output}\n\n{notes}"
