"""`wishub_mcp`: binds the SDK's handlers to work on the pool. It keeps nothing between requests."""

import json
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from django.conf import settings
from mcp import MCPError, types
from mcp.extensions.skills.server import Skills
from mcp.server import Server, ServerRequestContext, apply_extensions
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from apps.core import limits, payloads, pool
from apps.core.errors import HubError, Invalid
from apps.core.failures import explain
from apps.gateway.mcp import catalogue
from apps.gateway.mcp.endpoint import CALLER
from apps.gateway.mcp.tools import TOOLS
from apps.gateway.mcp.visits import RUN_HEADER, Visit

T = TypeVar("T")
Context = ServerRequestContext[Any, Any]

_INSTRUCTIONS = (
    "WisHub holds this team's skills and knowledge units. Before a task that the team may have met "
    "before, call wishub_search, and read a match with wishub_fetch. Afterwards rate it with "
    "wishub_feedback. If you learned something worth keeping, offer it with wishub_propose."
)
_ADVICE = {
    "CRUD_001": "wishub_search gives ids and current versions.",
    "WS_001": 'Fetch it with `part` "files" to see which it has.',
    "run_ended": "Name an open run, or none.",
}


def manager() -> StreamableHTTPSessionManager:
    server: Server[Any] = Server(
        "wishub_mcp",
        title="WisHub",
        version=settings.WISHUB_VERSION,
        instructions=_INSTRUCTIONS,
        on_list_tools=_list_tools,
        on_call_tool=_call_tool,
        on_list_resources=_handler(catalogue.list_resources, "cursor"),
        on_read_resource=_handler(catalogue.read_resource, "uri"),
    )
    skills = Skills(
        list_skills=_handler(catalogue.list_skills, "cursor"),
        get_skill=_handler(catalogue.get_skill, "uri"),
    )
    apply_extensions(server, [skills])
    return StreamableHTTPSessionManager(
        server, stateless=True, json_response=True, max_request_body_size=limits.BODY_BYTES
    )


async def _list_tools(context: Context, params: Any) -> types.ListToolsResult:
    return types.ListToolsResult(tools=[tool.definition for tool in TOOLS.values()])


async def _call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
    if params.name not in TOOLS:
        raise MCPError(types.INVALID_PARAMS, f"The tools are {', '.join(TOOLS)}.")
    tool, visit = TOOLS[params.name], _visit(context)
    try:
        return await pool.run(lambda: _result(tool.call(visit, params.arguments or {})))
    except Exception as exception:
        return _failure(explain(exception))


def _result(data: dict[str, Any]) -> types.CallToolResult:
    """Some hosts show a model the structured form and some the text, so each is whole."""
    facts = {key: value for key, value in data.items() if key != "text"}
    texts = [json.dumps(facts, ensure_ascii=False), *([data["text"]] if data.get("text") else [])]
    return types.CallToolResult(
        content=[types.TextContent(text=text) for text in texts], structured_content=data
    )


def _failure(error: HubError) -> types.CallToolResult:
    """A result and not a protocol error, so that the model sees it."""
    text = f"Error ({error.code}): {error.message} {_ADVICE.get(error.code, '')}".rstrip()
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)


def _handler(
    work: Callable[[Visit, Any], T], parameter: str
) -> Callable[[Context, Any], Awaitable[T]]:
    async def handle(context: Context, params: Any) -> T:
        visit, value = _visit(context), getattr(params, parameter, None)
        try:
            visit.caller.require_scope("units.get")
            if not payloads.is_storable(value):
                raise Invalid(f"{parameter}: It may not hold NUL characters or lone surrogates.")
            return await pool.run(lambda: work(visit, value))
        except Exception as exception:
            error = explain(exception)
            code = types.INVALID_PARAMS if error.status < 500 else types.INTERNAL_ERROR
            raise MCPError(code, error.message, {"code": error.code}) from None

    return handle


def _visit(context: Context) -> Visit:
    request = context.request
    assert request is not None  # It is None only over stdio.
    return Visit(request.scope[CALLER], request.headers.get(RUN_HEADER, ""))
