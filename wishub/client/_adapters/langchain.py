"""The adapter for LangChain agents and LangGraph graphs.

It gates the tool itself and not the ``ToolNode``. So it sees a call as middleware left it, and
also covers nodes that invoke their tools by hand.
"""

import contextlib
import uuid
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.outputs import LLMResult
from langchain_core.tools import BaseTool, StructuredTool, Tool
from langchain_core.tracers.context import register_configure_hook
from langchain_core.utils.function_calling import convert_to_openai_function
from langgraph.errors import GraphBubbleUp
from langgraph.prebuilt import ToolNode
from langgraph.pregel import Pregel
from langgraph.types import Command
from pydantic import ValidationError

from .._async import AsyncHub
from .._base import Hints
from .._caller import AWAITING, BLOCKING, Caller, drive
from .._records import Json
from .._sync import Hub
from .calls import Call
from .invocation import Invocation, current, invoke, settings_for
from .narration import harmless
from .patching import unwrapped, wrap
from .prompts import prompt_text
from .settings import Settings
from .tools import BadArguments, FrameworkTool, NotRun, Outcome, Replayed, as_json, why_invalid

G = TypeVar("G", bound=Pregel[Any, Any, Any, Any])
Graph = Pregel[Any, Any, Any, Any]
Original = Callable[..., Any]

# The invocation whose tool is running here. What that tool's code invokes answers to the code.
_in_tool: ContextVar[Invocation | None] = ContextVar("wishub_in_tool", default=None)
_listener: ContextVar[BaseCallbackHandler | None] = ContextVar("wishub_listener", default=None)
register_configure_hook(_listener, inheritable=True)


def gate(
    agent: G, hub: Hub | AsyncHub | None = None, *, hints: Mapping[str, Hints] | None = None
) -> G:
    """Make the agent, and every agent that it reaches, ask the hub before each tool call.

    Takes what ``create_agent`` or a graph's ``compile`` returns, changes it and returns it.
    ``hints`` maps tool names to the hints of ``@hub.tool``.
    """
    if not isinstance(agent, Pregel):
        raise TypeError(
            f"gate() takes what create_agent() or compile() returns, not {type(agent).__name__}."
        )
    settings = Settings(hub, hints)
    wrap(Pregel, "stream", _stream)
    wrap(Pregel, "astream", _astream)
    wrap(BaseTool, "run", _run)
    wrap(BaseTool, "arun", _arun)
    wrap(StructuredTool, "ainvoke", _ainvoke)
    wrap(Tool, "ainvoke", _ainvoke)
    settings.attach(agent)
    return agent


def _stream(original: Original, graph: Graph, input: Any, *args: Any, **kwargs: Any) -> Any:
    chunks = original(graph, input, *args, **kwargs)
    settings = settings_for(graph)
    return _chunks(settings, graph, input, chunks) if settings else chunks


def _astream(original: Original, graph: Graph, input: Any, *args: Any, **kwargs: Any) -> Any:
    chunks = original(graph, input, *args, **kwargs)
    settings = settings_for(graph)
    return _achunks(settings, graph, input, chunks) if settings else chunks


def _chunks(settings: Settings, graph: Graph, given: Any, chunks: Any) -> Iterator[Any]:
    invocation = drive(Invocation.start(settings, BLOCKING, prompt_text(given) or graph.get_name()))
    try:
        drive(invocation.announce(BLOCKING, _tools_in(graph)))
        with contextlib.closing(chunks):
            while True:
                with _active(invocation):
                    chunk = next(chunks, _END)
                if chunk is _END:
                    break
                yield chunk
    except BaseException as raised:
        drive(invocation.end(BLOCKING, raised))
        raise
    drive(invocation.end(BLOCKING, None))


async def _achunks(settings: Settings, graph: Graph, given: Any, chunks: Any) -> AsyncIterator[Any]:
    title = prompt_text(given) or graph.get_name()
    async with invoke(settings, AWAITING, title) as invocation, contextlib.aclosing(chunks):
        await invocation.announce(AWAITING, _tools_in(graph))
        while True:
            with _active(invocation):
                chunk = await anext(chunks, _END)
            if chunk is _END:
                break
            yield chunk


@contextlib.contextmanager
def _active(invocation: Invocation) -> Iterator[None]:
    token = _listener.set(_LISTENER)
    try:
        with invocation.active():
            yield
    finally:
        _listener.reset(token)


class _Listener(BaseCallbackHandler):
    """There is one, so that nested graphs, which inherit it, do not report everything twice."""

    run_inline = True
    raise_error = True

    def on_chat_model_start(self, *args: Any, **kwargs: Any) -> None:
        if invocation := current():
            invocation.check()
            with harmless():
                for tool in (kwargs.get("invocation_params") or {}).get("tools") or ():
                    if name := _hosted_name(tool, invocation):
                        invocation.settings.warn_of_hosted(name)

    def on_llm_end(self, response: LLMResult, **kwargs: Any) -> None:
        if invocation := current():
            with harmless():
                message = getattr(response.generations[0][0], "message", None)
                if isinstance(message, AIMessage):
                    _narrate(invocation, message)

    def on_chain_end(self, outputs: Any, **kwargs: Any) -> None:
        # The graph itself is the last chain to end.
        if invocation := current():
            with harmless():
                invocation.output = _final_output(outputs)


_LISTENER = _Listener()
_END = object()


def _hosted_name(tool: Any, invocation: Invocation) -> str | None:
    if not isinstance(tool, dict) or tool.get("type") in (None, "function", "custom"):
        return None
    name = str(tool.get("name") or tool["type"])
    # Some tools of a provider's design, such as Anthropic's bash, run here all the same.
    return None if name in invocation.core.definitions else name


def _narrate(invocation: Invocation, message: AIMessage) -> None:
    thoughts = [
        each.get("reasoning", "") for each in message.content_blocks if each["type"] == "reasoning"
    ]
    if message.tool_calls:
        thoughts.append(message.text)
    usage: Mapping[str, Any] = message.usage_metadata or {}
    invocation.narration.response(
        thoughts,
        usage.get("input_tokens", 0),
        usage.get("output_tokens", 0),
        message.response_metadata.get("model_name"),
    )


def _final_output(state: Any) -> Any:
    if isinstance(state, dict) and state.get("structured_response") is not None:
        return state["structured_response"]
    messages = state.get("messages") if isinstance(state, dict) else state
    if isinstance(messages, list) and messages and isinstance(messages[-1], BaseMessage):
        return str(messages[-1].text)
    return state


def _tools_in(graph: Graph) -> Iterator[FrameworkTool]:
    for node in graph.nodes.values():
        runnable: Any = node.bound
        # Under `with_fallbacks`, `with_retry` or `with_config`.
        while inner := vars(runnable).get("runnable") or vars(runnable).get("bound"):
            runnable = inner
        if isinstance(runnable, ToolNode):
            yield from map(_describe, runnable.tools_by_name.values())
        for subgraph in node.subgraphs:
            if isinstance(subgraph, Pregel) and not Settings.of(subgraph):
                yield from _tools_in(subgraph)


def _describe(tool: BaseTool) -> FrameworkTool:
    metadata = tool.metadata or {}
    functions = list(filter(None, [getattr(tool, name, None) for name in ("func", "coroutine")]))
    return FrameworkTool(
        name=tool.name,
        description=tool.description,
        schema=_schema(tool),
        hints=metadata.get("mcp", {}).get("tool", {}).get("annotations") or metadata,
        # With two functions, a decorator on one says nothing about the other.
        function=min(functions, key=lambda each: hasattr(each, "_wishub_gate"), default=None),
        call_by_hand=partial(_call_by_hand, tool),
    )


def _schema(tool: BaseTool) -> Json:
    if isinstance(tool.args_schema, dict):
        return tool.args_schema
    return dict(convert_to_openai_function(tool)["parameters"])


def _run(original: Original, tool: BaseTool, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
    if (invocation := current()) is None:
        return original(tool, tool_input, *args, **kwargs)

    async def run(given: Any) -> Any:
        return original(tool, given, *args, **kwargs)

    return drive(_ask(invocation, BLOCKING, tool, tool_input, kwargs.get("tool_call_id"), run))


def _arun(original: Original, tool: BaseTool, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
    if (invocation := current()) is None:
        return original(tool, tool_input, *args, **kwargs)

    async def run(given: Any) -> Any:
        return await original(tool, given, *args, **kwargs)

    return _ask(invocation, AWAITING, tool, tool_input, kwargs.get("tool_call_id"), run)


def _ainvoke(original: Original, tool: BaseTool, *args: Any, **kwargs: Any) -> Any:
    """A sync tool would wait for its answer in a pool's thread, which cannot be cancelled."""
    return (BaseTool.ainvoke if current() else original)(tool, *args, **kwargs)


async def _ask(
    invocation: Invocation,
    caller: Caller,
    tool: BaseTool,
    given: str | Json,
    call_id: str | None,
    run: Original,
) -> Any:
    described = _describe(tool)
    if isinstance(given, str):
        proposed = {next(iter(described.schema.get("properties", ())), "input"): given}
        injected = {}
    else:
        proposed = tool._filter_injected_args(given)
        injected = {name: value for name, value in given.items() if name not in proposed}
        # The filter also hides names that a tool's own schema may use, such as `callbacks`.
        for name in injected.keys() & described.schema.get("properties", {}).keys():
            proposed[name] = injected.pop(name)

    async def execute(edit: Json | None) -> Outcome:
        token = _in_tool.set(invocation)
        try:
            return _outcome(await run(given if edit is None else edit | injected))
        except ValidationError as error:
            if edit is not None and _is_about_arguments(error, tool):
                raise BadArguments(why_invalid(error)) from None
            raise
        finally:
            _in_tool.reset(token)

    to_model = _in_tool.get() is not invocation
    call = Call(invocation, caller, described, (GraphBubbleUp,))
    try:
        value, notes = await call.make(as_json(proposed), execute, to_model=to_model)
    except Replayed as replayed:
        if call_id is None:
            return replayed.output
        return ToolMessage(replayed.output, tool_call_id=call_id, name=tool.name)
    except NotRun as reason:
        if not to_model:
            raise reason.__cause__ or reason from None
        if call_id is None:
            return str(reason)
        return ToolMessage(str(reason), tool_call_id=call_id, name=tool.name, status="error")
    return _with_notes(value, notes) if notes else value


def _is_about_arguments(error: ValidationError, tool: BaseTool) -> bool:
    """Not so if the tool had started, and its own code failed to validate something."""
    return error.title == getattr(tool.args_schema, "__name__", None)


async def _call_by_hand(tool: BaseTool, caller: Caller, arguments: Json) -> Outcome:
    # The hub has said yes already, so this goes to the method that `gate` wrapped.
    method = BaseTool.run if caller is BLOCKING else BaseTool.arun
    call = partial(unwrapped(method), tool, arguments, tool_call_id=uuid.uuid4().hex, config={})
    try:
        return _outcome(await caller.invoke(call))
    except ValidationError as error:
        if _is_about_arguments(error, tool):
            raise BadArguments(why_invalid(error)) from None
        raise


def _outcome(value: Any) -> Outcome:
    message = _message_in(value)
    if message is None:
        return Outcome(value, value)
    if message.status == "error":
        return Outcome(value, error=str(message.text) or "The tool reported an error.")
    return Outcome(value, message.content)


def _message_in(value: Any) -> ToolMessage | None:
    if isinstance(value, Command):
        value = value.update.get("messages") if isinstance(value.update, dict) else value.update
    if isinstance(value, list):
        return next(filter(None, map(_message_in, reversed(value))), None)
    return value if isinstance(value, ToolMessage) else None


def _with_notes(value: Any, notes: str) -> Any:
    message = _message_in(value)
    if message is None:
        return value if isinstance(value, Command) else f"{value}\n\n{notes}"
    if isinstance(message.content, str):
        message.content = f"{message.content}\n\n{notes}"
    else:
        message.content = [*message.content, {"type": "text", "text": notes}]
    return value
