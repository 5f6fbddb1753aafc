"""What the MCP proxy adds to a call that runs alone, beside the same call made directly.

python -m benchmarks.proxy [--production]
"""

import argparse
import asyncio
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from mcp import Client, StdioServerParameters
from mcp.server import MCPServer
from mcp_types import ToolAnnotations

from benchmarks.hub import Hub, running

WISHUB = str(Path(sys.executable).with_name("wishub"))
SERVER = [sys.executable, "-m", "benchmarks.proxy", "--serve"]
# Far less than a model takes between two calls, and enough for the hub to take a result.
PAUSE_SECONDS = 0.03


def serve(listener: str) -> None:
    server = MCPServer("bench", log_level="ERROR")

    @server.tool(annotations=ToolAnnotations(read_only_hint=True, open_world_hint=False))
    async def look_up(topic: str) -> str:
        return "some text"

    if listener == "stdio":
        server.run()
    else:
        config = uvicorn.Config(server.streamable_http_app(), log_level="error")
        uvicorn.Server(config).run([socket.socket(fileno=int(listener))])


@contextmanager
def http_server() -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        fd = listener.fileno()
        with subprocess.Popen([*SERVER, str(fd)], pass_fds=[fd]) as process:
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
            finally:
                process.kill()


async def timed(client: Client, calls: int) -> float:
    """Seconds for the last of some calls in a row."""
    await asyncio.sleep(PAUSE_SECONDS)
    for _ in range(calls):
        started = time.perf_counter()
        result = await client.call_tool("look_up", {"topic": "today"})
        seconds = time.perf_counter() - started
        if result.is_error:
            raise SystemExit(f"The call did not run: {result.content}")
    return seconds


async def compare(hub: Hub, url: str | None, mode: str, count: int) -> None:
    name = f"{'http' if url else 'stdio'}-{'handshake' if mode == 'legacy' else '2026'}"
    agent = {"agent_id": name, "agent_name": name, "agent_type": "bench", "level": "confirm"}
    env = {"WISHUB_URL": hub.url, "WISHUB_KEY": hub.post("/agents/register", **agent)["key"]}
    command = [*SERVER, "stdio"]
    server = url or StdioServerParameters(command=command[0], args=command[1:])
    arguments = ["mcp-proxy", "--hold", "0", *([url] if url else ["--", *command])]
    proxy = StdioServerParameters(command=WISHUB, args=arguments, env=env)

    async with Client(server, mode=mode) as direct, Client(proxy, mode=mode) as proxied:
        while not hub.get(f"/agents/{name}/tools")["items"]:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        hub.post(f"/agents/{name}/tools/verify")
        for calls, pace in ((1, "after a pause"), (2, "back to back")):
            pairs = [
                (await timed(direct, calls), await timed(proxied, calls))
                for _ in range(count + count // 10)
            ][-count:]
            alone, gated = (statistics.median(side) for side in zip(*pairs, strict=True))
            slow = statistics.quantiles([second - first for first, second in pairs], n=20)[18]
            figures = "".join(
                f"{each * 1000:11.2f}" for each in (alone, gated, gated - alone, slow)
            )
            print(f"{f'{name}, {pace}':32}{figures}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--production", action="store_true", help="on PostgreSQL and Redis")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        serve(options.serve)
        return

    with running(production=options.production) as hub, http_server() as url:
        heading = "".join(f"{each:>11}" for each in ("direct", "proxied", "added", "added p95"))
        print(f"{'Medians in ms':32}{heading}")
        for server in (None, url):
            for mode in ("legacy", "auto"):
                asyncio.run(compare(hub, server, mode, max(2, options.count)))


if __name__ == "__main__":
    main()
