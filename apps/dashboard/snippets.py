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
from django.utils.translation import gettext_lazy

from apps.agents.models import Agent
from apps.dashboard.pages import base_url

KINDS = {
    "mcp": "MCP",
    "claude-code": "Claude Code",
    "openai-agents": "OpenAI",
    "langchain": "LangChain",
    "pydantic-ai": "Pydantic AI",
    "python": "Python",
    "worker": gettext_lazy("Task worker"),
    "rest": "REST",
}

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

_WORKER = '''\
from wishub.client import Hub

hub = Hub()  # reads WISHUB_URL and WISHUB_KEY


@hub.tool(read_only=True, open_world=False)
def count_words(text: str) -> int:
    """Count the words in a text."""
    return len(text.split())


@hub.worker
def work(task):
    words = count_words(task.data.get("prompt", ""))
    task.evidence(f"The count was {words}.", action=count_words)
    return {"words": words}


work.serve()  # until Ctrl-C
'''

# By extra: the line that builds an agent.
_FRAMEWORKS = {
    "openai-agents": 'agent = Agent(name="Support", tools=[refund])',
    "langchain": "agent = create_agent(model, tools=[refund])",
    "pydantic-ai": "agent = Agent(model, tools=[refund])",
}


@dataclass(frozen=True)
class Snippet:
    kind: str
    caption: str
    code: str


def for_agent(request: HttpRequest, agent: Agent, key: str) -> list[Snippet]:
    url = base_url(request)
    environment = {"WISHUB_URL": url, "WISHUB_KEY": key or "YOUR_AGENT_KEY"}
    folders = agent.workspaces or ["/path/to/folder"]
    proxy = ["mcp-proxy", "--", "npx", "-y", "@modelcontextprotocol/server-filesystem", *folders]
    server = {"command": _executable(request), "args": proxy, "env": environment}
    members = ",\n".join(
        f'      "{name}": {json.dumps(value, ensure_ascii=False)}' for name, value in server.items()
    )
    config = f'{{\n  "mcpServers": {{\n    "{agent.pk}": {{\n{members}\n    }}\n  }}\n}}'
    variables = " ".join(f"{k}={shlex.quote(v)}" for k, v in environment.items())
    export = f"export {variables}"
    tool = {"name": "send_report", "inputSchema": {"type": "object"}}
    curl = (
        f'{export}\ncurl -X PUT "$WISHUB_URL/api/v1/agents/{agent.pk}/tools" \\\n'
        f'  -H "Authorization: Bearer $WISHUB_KEY" \\\n'
        f"  -d {shlex.quote(json.dumps({'tools': [tool]}))}"
    )
    # Not exported, or Claude Code's own commands could read the key.
    install = f"{variables} \\\n  {shlex.quote(_executable(request))} hook install claude-code"
    return [
        Snippet(
            "mcp",
            _("Add this to your MCP client. After --, put any server's command or URL."),
            config,
        ),
        Snippet("claude-code", _("Run this where Claude Code runs, then restart it:"), install),
        *(snippet for extra in _FRAMEWORKS for snippet in _for_framework(extra, export)),
        Snippet("python", _("In a shell:"), export),
        Snippet("python", _("Then decorate your functions and run this:"), _PYTHON.strip()),
        Snippet("worker", _("In a shell:"), export),
        Snippet(
            "worker",
            _("Then leave this running. It takes the tasks for the type %(type)s:")
            % {"type": agent.type},
            _WORKER.strip(),
        ),
        Snippet("rest", _("Announce a tool. /api/v1/schema describes the other routes."), curl),
    ]


def _for_framework(extra: str, export: str) -> list[Snippet]:
    module = extra.replace("-", "_")
    code = f"from wishub.client.{module} import gate\n\n{_FRAMEWORKS[extra]}\nagent = gate(agent)"
    return [
        Snippet(
            extra, _("In a shell, in a clone of WisHub:"), f"pip install '.[{extra}]'\n{export}"
        ),
        Snippet(extra, _("Then add the last line to your agent:"), code),
    ]


def _executable(request: HttpRequest) -> str:
    """On the hub's own machine, the full path: a virtual environment is seldom on PATH."""
    beside_us = Path(sys.executable).with_name("wishub")
    is_local = split_domain_port(request.get_host())[0] in ("localhost", "127.0.0.1", "[::1]")
    # A production hub runs in a container or on a server, whose paths are not the reader's.
    is_local = is_local and not settings.WISHUB_REDIS_URL
    return str(beside_us) if is_local and beside_us.exists() else "wishub"
