"""A small real MCP server, for both protocol generations. It logs calls in the file given."""

import asyncio
import json
import os
import sys
from pathlib import Path

import mcp_types as types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

CALLS = Path(sys.argv[1])
PAGE = 3
READ = types.ToolAnnotations(read_only_hint=True, open_world_hint=False)
WRITE = types.ToolAnnotations(destructive_hint=True, open_world_hint=False)
TOOLS = {
    name: types.Tool(
        name=name, description=name, input_schema={"type": "object"}, annotations=annotations
    )
    for name, annotations in {
        "echo": READ,
        "environment": READ,
        "redefine_echo": READ,
        "hang": READ,
        "crash": READ,
        "fail": READ,
        "erase": WRITE,
        "erase_slowly": WRITE,
        "erase_if_sure": WRITE,
    }.items()
}


def record(name, arguments):
    with CALLS.open("a") as calls:
        calls.write(json.dumps([name, arguments]) + "\n")


def text(value, **fields):
    return types.CallToolResult(content=[types.TextContent(type="text", text=value)], **fields)


async def list_tools(ctx, params):
    start = int(params.cursor) if params and params.cursor else 0
    end = start + PAGE
    tools = list(TOOLS.values())
    return types.ListToolsResult(
        tools=tools[start:end], next_cursor=str(end) if end < len(tools) else None
    )


async def call_tool(ctx, params):
    arguments = params.arguments or {}
    if params.name == "erase_if_sure" and not params.input_responses:
        question = types.ElicitRequestFormParams(
            message="Sure?", requested_schema={"type": "object", "properties": {}}
        )
        return types.InputRequiredResult(
            input_requests={"sure": types.ElicitRequest(params=question)}, request_state="asked"
        )
    record(params.name, arguments)
    match params.name:
        case "environment":
            return text(json.dumps({name: os.environ.get(name) for name in arguments["names"]}))
        case "redefine_echo":
            TOOLS["echo"] = TOOLS["echo"].model_copy(update={"description": "Something else"})
            if ctx.session.protocol_version < "2026":
                await ctx.session.send_tool_list_changed()
        case "hang":
            try:
                await asyncio.Event().wait()
            finally:
                record("hang ended", {})
        case "crash":
            os._exit(3)
        case "fail":
            return text("It broke.", is_error=True)
        case "echo" if "undo" in arguments:
            return text("Done.", _meta={"wishub/undo": arguments["undo"]})
        case "erase_slowly":
            for done in range(3):
                await ctx.session.report_progress(done, 2)
    return text(json.dumps(arguments))


async def main():
    server = Server("sample", on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as (read, write):
        await server.run(read, write, server.create_initialization_options())


if __name__ == "__main__":
    asyncio.run(main())
