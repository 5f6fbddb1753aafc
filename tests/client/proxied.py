"""Starting the proxy as an MCP client would."""

import asyncio
import json
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters

from tests.support.api import eventually
from tests.support.hub import WISHUB

SAMPLE_TOOLS = 9


class SampleServer:
    def __init__(self, folder):
        self._log = folder / "calls.jsonl"
        self._log.touch()
        script = Path(__file__).with_name("mcp_server.py")
        self.command = [sys.executable, str(script), str(self._log)]

    def calls(self):
        """What really reached the server's tools."""
        return [json.loads(line) for line in self._log.read_text().splitlines()]


def connect(desk, command, *, hold=50, **options):
    return connect_with(desk, ["--hold", str(hold), "--", *command], **options)


def connect_with(desk, arguments, **options):
    proxy = StdioServerParameters(
        command=WISHUB,
        args=["mcp-proxy", *arguments],
        env=desk.environment | {"SERVER_SETTING": "kept"},
    )
    return Client(proxy, **options)


async def verify(desk, count=SAMPLE_TOOLS):
    """The connect screen. No test lists the tools first, so the proxy must have paged by itself."""
    await asyncio.to_thread(eventually, lambda: len(desk.tools()) >= count)
    desk.verify()


def text_of(result):
    return "\n".join(block.text for block in result.content)
