"""Ready-to-paste ways to connect an agent."""

import json
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.http import HttpRequest
from django.http.request import split_domain_port
from django.utils.translation import gettext as _

from apps.agents.models import Agent

_PYTHON = '''\
from wishub.client import Hub

hub = Hub()  # reads WISHUB_URL and WISHUB_KEY


@hub.tool(destructive=False, open_world=False)
def save_note(text: str) -> str:
    """Add a line to notes.txt."""
    with open("notes.txt", "a") as notes:
        print(text, file=notes)
    return "saved"


with hub.run("My first run"):
    print(save_note("Hello"))
'''


@dataclass(frozen=True)
class Snippet:
    kind: str
    caption: str
    code: str


def for_agent(request: HttpRequest, agent: Agent, key: str) -> list[Snippet]:
    url = settings.WISHUB_PUBLIC_URL or request.build_absolute_uri("/").rstrip("/")
    environment = {"WISHUB_URL": url, "WISHUB_KEY": key or "YOUR_AGENT_KEY"}
    folders = agent.workspaces or ["/path/to/folder"]
    proxy = ["mcp-proxy", "--", "npx", "-y", "@modelcontextprotocol/server-filesystem", *folders]
    server = {"command": _executable(request), "args": proxy, "env": environment}
    members = ",\n".join(
        f'      "{name}": {json.dumps(value, ensure_ascii=False)}' for name, value in server.items()
    )
    config = f'{{\n  "mcpServers": {{\n    "{agent.pk}": {{\n{members}\n    }}\n  }}\n}}'
    export = "export " + " ".join(f"{k}={shlex.quote(v)}" for k, v in environment.items())
    tool = {"name": "send_report", "inputSchema": {"type": "object"}}
    curl = (
        f'{export}\ncurl -X PUT "$WISHUB_URL/api/v1/agents/{agent.pk}/tools" \\\n'
        f'  -H "Authorization: Bearer $WISHUB_KEY" \\\n'
        f"  -d {shlex.quote(json.dumps({'tools': [tool]}))}"
    )
    return [
        Snippet("mcp", _("Add this to your MCP client. After --, put any stdio server."), config),
        Snippet("python", _("In a shell:"), export),
        Snippet("python", _("Then decorate your functions and run this:"), _PYTHON.strip()),
        Snippet("rest", _("Announce a tool. /api/v1/schema describes the other routes."), curl),
    ]


def _executable(request: HttpRequest) -> str:
    """On the hub's own machine, the full path: a virtual environment is seldom on PATH."""
    beside_us = Path(sys.executable).with_name("wishub")
    is_local = split_domain_port(request.get_host())[0] in ("localhost", "127.0.0.1", "[::1]")
    # A production hub runs in a container or on a server, whose paths are not the reader's.
    is_local = is_local and not settings.WISHUB_REDIS_URL
    return str(beside_us) if is_local and beside_us.exists() else "wishub"
