import json
import socket

import pytest
from click.testing import CliRunner

from tests.support.tools import TOOLS
from wishub.cli.approvals import approvals
from wishub.cli.doctor import doctor
from wishub.cli.runs import runs

COMMANDS = {command.name: command for command in (approvals, doctor, runs)}


class Shell:
    """Runs `wishub` in this process, by default as the admin."""

    def __init__(self, hub):
        self.environment = {"WISHUB_URL": hub.url, "WISHUB_KEY": hub.admin.key}

    def __call__(self, command, *arguments, **environment):
        env = self.environment | environment
        return CliRunner().invoke(COMMANDS[command], arguments, env=env, catch_exceptions=False)

    def json(self, *arguments, status=0, **environment):
        result = self(*arguments, "--json", **environment)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout)


@pytest.fixture
def wishub(hub):
    return Shell(hub)


@pytest.fixture
def agent(hub):
    return hub.admin.new_agent(TOOLS, level="confirm", workspaces=["/work"])


@pytest.fixture
def nowhere():
    """The address of a port that is ours and refuses connections."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"
