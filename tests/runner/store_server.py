"""An MCP server whose effects are lines in a file."""

import os
import time
from pathlib import Path

from mcp.server import MCPServer
from mcp.types import CallToolResult, TextContent, ToolAnnotations

BOOK = Path(os.environ.get("BOOK", ""))
READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
ADDS = ToolAnnotations(destructive_hint=False, open_world_hint=False)

server = MCPServer("store", log_level="WARNING")


def _write(line):
    with BOOK.open("a") as book:
        book.write(f"{line}\n")


@server.tool(annotations=READS)
def variables() -> str:
    return " ".join(sorted(os.environ))


@server.tool(annotations=READS)
def run_tests() -> str:
    return "2 passed" if "good" in BOOK.read_text() else "1 failed"


@server.tool(annotations=ADDS, description="Orders an item.")
def order(item: str) -> CallToolResult:
    _write(item)
    if item == "fatal":
        os._exit(1)
    parent = os.getppid()
    while item == "slow" and os.getppid() == parent:
        time.sleep(0.05)
    undo = {"tool": "take_back", "arguments": {"item": item}}
    said = TextContent(type="text", text=f"Ordered {item}.")
    return CallToolResult(content=[said], _meta={"wishub/undo": undo})


@server.tool(annotations=ADDS)
def take_back(item: str) -> str:
    _write(f"no {item}")
    return "Taken back."


@server.tool()
def pay(amount: int) -> str:
    _write(f"paid {amount}")
    return f"Paid {amount}."


def guarded(app):
    async def check(scope, receive, send):
        if scope["type"] == "http" and (b"x-key", b"open-sesame") not in scope["headers"]:
            await send({"type": "http.response.start", "status": 401, "headers": []})
            await send({"type": "http.response.body"})
        else:
            await app(scope, receive, send)

    return check


if __name__ == "__main__":
    server.run()
