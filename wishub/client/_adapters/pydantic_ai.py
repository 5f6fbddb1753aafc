"""The adapter for Pydantic AI."""

import contextlib
import inspect
import json
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_ai import Agent, RunContext
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.exceptions import ApprovalRequired, CallDeferred, ModelRetry, ToolFailed
from pydantic_ai.messages import ModelResponse, TextPart, ThinkingPart, ToolReturn
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool, WrapperToolset

from .._async import AsyncHub
from .._base import Hints
from .._caller import AWAITING, Caller
from .._records import Json
from .._sync import Hub
from .._values import describe
from .calls import Call
from .invocation import Invocation, invoke, settings_for
from .narration import harmless
from .patching import wrap
from .prompts import prompt_text
from .settings import Settings
from .tools import BadArguments, FrameworkTool, NotRun, Outcome, Replayed, as_json, why_invalid

A = TypeVar("A", bound=Agent[Any, Any])
Context = RunContext[Any]
Original = Callable[..., Any]


def gate(
    agent: A, hub: Hub | AsyncHub | None = None, *, hints: Mapping[str, Hints] | None = None
) -> A:
    """Make the agent, and every agent that it reaches, ask the hub before each tool call.

    Changes the agent and returns it. ``hints`` maps tool names to the hints of ``@hub.tool``.
    """
    if not isinstance(agent, Agent):
        raise TypeError(f"gate() takes a pydantic_ai.Agent, not {type(agent).__name__}.")
    settings = Settings(hub, hints)
    wrap(Agent, "iter", _iter)
    wrap(Agent, "realtime", _realtime)
    settings.attach(agent)
    return agent


def _iter(original: Original, agent: Agent[Any, Any], *args: Any, **options: Any) -> Any:
    """Every way to run an agent comes through here."""
    if (settings := settings_for(agent)) is None:
        return original(agent, *args, **options)
    title = prompt_text(args[0] if args else options.get("user_prompt")) or agent.name or ""
    return _gated_run(settings, title, partial(original, agent, *args), options)


def _realtime(original: Original, agent: Agent[Any, Any], *args: Any, **options: Any) -> Any:
    if settings_for(agent):
        raise TypeError("The tools of a realtime session would run without asking the hub.")
    return original(agent, *args, **options)


@contextlib.asynccontextmanager
async def _gated_run(
    settings: Settings, title: str, start: Original, options: Json
) -> AsyncIterator[Any]:
    async with invoke(settings, AWAITING, title) as invocation:
        options["capabilities"] = [*(options.get("capabilities") or ()), _Gate(invocation)]
        async with start(**options) as run:
            yield run
        invocation.output = run.result.output if run.result else None


@dataclass
class _Gate(AbstractCapability[Any]):
    invocation: Invocation
    in_toolset: set[str] = field(default_factory=set)

    def get_ordering(self) -> CapabilityOrdering:
        # Next to the tools, so that nothing changes a call after the hub has judged it.
        return CapabilityOrdering(position="innermost")

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        return _GatedToolset(toolset, self.invocation, self.in_toolset)

    async def wrap_tool_execute(self, ctx: Context, **step: Any) -> Any:
        definition, arguments, handler = step["tool_def"], step["args"], step["handler"]
        if definition.name in self.in_toolset or definition.tool_kind is not None:
            return await handler(arguments)
        # Another capability has added this tool around our toolset, which will not see the call.
        manager: Any = ctx.tool_manager
        tool = manager.tools[definition.name]
        return await _ask(self.invocation, manager.toolset, tool, ctx, arguments, handler)

    async def before_model_request(
        self, ctx: Context, request_context: ModelRequestContext
    ) -> ModelRequestContext:
        self.invocation.check()
        for tool in request_context.model_request_parameters.native_tools:
            # Tool search only leads the model to tools whose calls come back through the gate.
            if tool.kind != "tool_search":
                self.invocation.settings.warn_of_hosted(tool.kind)
        return request_context

    async def after_model_request(
        self, ctx: Context, *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        with harmless():
            usage = response.usage
            self.invocation.narration.response(
                _thoughts(response), usage.input_tokens, usage.output_tokens, response.model_name
            )
        return response

    async def wrap_output_process(self, ctx: Context, **step: Any) -> Any:
        # An output function is where one agent hands off to another.
        with self.invocation.active():
            return await step["handler"](step["output"])


def _thoughts(response: ModelResponse) -> Iterator[str]:
    for part in response.parts:
        if isinstance(part, ThinkingPart) or (isinstance(part, TextPart) and response.tool_calls):
            yield part.content


@dataclass
class _GatedToolset(WrapperToolset[Any]):
    invocation: Invocation
    names: set[str]

    async def get_tools(self, ctx: Context) -> dict[str, ToolsetTool[Any]]:
        tools = await super().get_tools(ctx)
        self.names.update(tools)
        # An external tool's calls go back to the program, which runs them after the invocation.
        local = [tool for tool in tools.values() if tool.tool_def.kind != "external"]
        described = [_describe(self.wrapped, tool, ctx) for tool in local]
        await self.invocation.announce(AWAITING, described)
        return tools

    async def call_tool(
        self, name: str, tool_args: Json, ctx: Context, tool: ToolsetTool[Any]
    ) -> Any:
        run = partial(self.wrapped.call_tool, name, ctx=ctx, tool=tool)
        return await _ask(self.invocation, self.wrapped, tool, ctx, tool_args, run)


async def _ask(
    invocation: Invocation,
    toolset: AbstractToolset[Any],
    tool: ToolsetTool[Any],
    ctx: Context,
    arguments: Json,
    run: Original,
) -> Any:
    async def execute(edit: Json | None) -> Outcome:
        return await _outcome(run(arguments if edit is None else await _validate(tool, ctx, edit)))

    signals = ApprovalRequired, CallDeferred
    call = Call(invocation, AWAITING, _describe(toolset, tool, ctx), signals)
    # The framework reads the results of its own tools, and they must keep their shape.
    to_model = tool.tool_def.tool_kind is None
    try:
        value, notes = await call.make(_proposed(tool, ctx, arguments), execute, to_model=to_model)
    except Replayed as replayed:
        return replayed.output
    except NotRun as reason:
        raise ToolFailed(str(reason)) from None
    if isinstance(value, ModelRetry | ToolFailed):
        value.message = _with_notes(value.message, notes)
        raise value
    return _with_notes(value, notes)


def _describe(toolset: AbstractToolset[Any], tool: ToolsetTool[Any], ctx: Context) -> FrameworkTool:
    definition = tool.tool_def
    source: Any = tool
    while hasattr(source, "source_tool"):
        source = source.source_tool
    function_schema = getattr(getattr(source, "call_func", None), "__self__", None)
    return FrameworkTool(
        name=definition.name,
        description=definition.description or "",
        schema=definition.parameters_json_schema,
        hints=vars(definition.annotations) if definition.annotations else {},
        function=getattr(function_schema, "function", None),
        call_by_hand=partial(_call_by_hand, toolset, tool, ctx),
    )


async def _call_by_hand(
    toolset: AbstractToolset[Any], tool: ToolsetTool[Any], ctx: Context, _: Caller, arguments: Json
) -> Outcome:
    name = tool.tool_def.name
    ctx = replace(ctx, tool_name=name, tool_call_id=uuid.uuid4().hex)
    return await _outcome(toolset.call_tool(name, await _validate(tool, ctx, arguments), ctx, tool))


async def _outcome(call: Awaitable[Any]) -> Outcome:
    try:
        value = await call
    except (ModelRetry, ToolFailed) as error:
        return Outcome(error, error=describe(error))
    return Outcome(value, value.return_value if isinstance(value, ToolReturn) else value)


def _proposed(tool: ToolsetTool[Any], ctx: Context, validated: Json) -> Json:
    """What the model wrote, which has the schema's shape, unless a hook has changed the call."""
    if call := ctx._tool_call:
        with contextlib.suppress(ValueError, ModelRetry):
            if _parse(tool, ctx, call.args_as_dict()) == validated:
                return call.args_as_dict()
    arguments = as_json(validated)
    properties = tool.tool_def.parameters_json_schema.get("properties", {})
    match list(arguments.items()):
        # A function that takes one model has that model's schema.
        case [(name, dict() as fields)] if properties and name not in properties:
            return fields
    return arguments


def _parse(tool: ToolsetTool[Any], ctx: Context, arguments: Json) -> Json:
    text = json.dumps(arguments)
    return dict(tool.args_validator.validate_json(text, context=ctx.validation_context))


async def _validate(tool: ToolsetTool[Any], ctx: Context, arguments: Json) -> Json:
    try:
        validated = _parse(tool, ctx, arguments)
        if tool.args_validator_func:
            checked = tool.args_validator_func(ctx, **validated)
            if inspect.isawaitable(checked):
                await checked
    except ValidationError as error:
        raise BadArguments(why_invalid(error)) from None
    except (ModelRetry, ToolFailed) as error:
        raise BadArguments(error.message) from None
    return validated


def _with_notes(value: Any, notes: str) -> Any:
    if not notes:
        return value
    if isinstance(value, ToolReturn):
        return replace(value, return_value=_with_notes(value.return_value, notes))
    if isinstance(value, str):
        return f"{value}\n\n{notes}"
    return [*value, notes] if isinstance(value, list) else [value, notes]
