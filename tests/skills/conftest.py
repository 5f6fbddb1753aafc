import json
import uuid

import pytest
from click.testing import CliRunner

from wishub.cli.skill import skill


class Shell:
    """Runs `wishub skill` in this process."""

    def __init__(self, **environment):
        self.environment = environment

    def __call__(self, *arguments, status=0):
        words = list(map(str, arguments))
        result = CliRunner().invoke(skill, words, env=self.environment, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    def json(self, *arguments, status=0):
        return json.loads(self(*arguments, "--json", status=status).splitlines()[-1])


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def offline():
    return Shell()


@pytest.fixture
def wishub(hub):
    return Shell(WISHUB_URL=hub.url, WISHUB_KEY=hub.admin.key)


@pytest.fixture
def space():
    """The name of a namespace that no other test uses."""
    return f"n{uuid.uuid4().hex[:8]}"
