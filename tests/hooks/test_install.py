import codecs
import json
import os
import stat
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.hooks.events import event, read
from tests.support.hub import WISHUB
from wishub.cli.hook import hook

THEIRS = {
    "zeta": "größer 中文 \ud83d",
    "hooks": {
        "Notification": [],
        "PreToolUse": [
            {"matcher": "Bash", "hooks": [{"type": "command", "command": "lint 'it"}]},
            {"hooks": [{"type": "command", "command": "log && wishub hook claude-code"}]},
        ],
    },
    "alpha": 1.5,
}


@pytest.fixture
def agent(hub, monkeypatch, tmp_path):
    agent = hub.admin.new_agent(level="confirm")
    monkeypatch.setenv("WISHUB_URL", hub.url)
    monkeypatch.setenv("WISHUB_KEY", agent.key)
    monkeypatch.chdir(tmp_path)
    return agent


def wishub_hook(verb, *options, status=0):
    done = CliRunner().invoke(hook, [verb, "claude-code", *map(str, options)])
    assert done.exit_code == status, (done.output, done.exception)
    return done.output


def handler(path, name):
    return json.loads(path.read_bytes())["hooks"][name][-1]["hooks"][0]


def test_the_installed_command_works_alone_and_blocks_once_its_program_is_gone(
    hub, agent, home, tmp_path, monkeypatch
):
    program = tmp_path / "Ana's $tools" / "wishub"
    program.parent.mkdir()
    program.symlink_to(WISHUB)
    subprocess.run([program, "hook", "install", "claude-code", "--hold", "100"], check=True)
    settings = home / ".claude" / "settings.json"
    gate = handler(settings, "PreToolUse")
    assert (gate["timeout"] > 105, gate["onFailure"]) == (True, "block")
    assert agent.key not in settings.read_text()
    (config,) = (tmp_path / "config" / "wishub").iterdir()
    assert stat.S_IMODE(config.stat().st_mode) == 0o600
    assert agent.get("/runs")["total"] == 0
    hub.admin.post(f"/agents/{agent.name}/tools/verify", names=["Read", "Bash"])
    monkeypatch.setenv("WISHUB_KEY", "wha_of_some_project")

    def run(sent):
        command = handler(settings, sent["hook_event_name"])["command"]
        done = subprocess.run(
            command, shell=True, input=json.dumps(sent), text=True, capture_output=True
        )
        return done.returncode, done.stdout

    assert run(read()) == (0, "{}\n")
    program.unlink()
    assert run(read()) == (2, "")
    assert run(event("UserPromptSubmit", prompt="Hi")) == (1, "")
    wishub_hook("uninstall")
    assert (settings.read_text(), config.exists()) == ("{}\n", False)


def test_installing_and_uninstalling_lose_nothing(agent, tmp_path, monkeypatch):
    text = json.dumps(THEIRS, indent="\t", ensure_ascii=False).replace("\n", "\r\n") + "\r\n"
    before = codecs.BOM_UTF8 + text.encode(errors="backslashreplace")
    target, link = tmp_path / "dotfiles.json", tmp_path / "settings.json"
    target.write_bytes(before)
    target.chmod(0o640)
    link.symlink_to(target)

    wishub_hook("install", "--settings", link)
    once = target.read_bytes()
    assert json.loads(once)["hooks"]["PreToolUse"][:2] == THEIRS["hooks"]["PreToolUse"]
    monkeypatch.delenv("WISHUB_KEY")
    assert "up to date" in wishub_hook("install", "--settings", link)
    assert target.read_bytes() == once
    wishub_hook("install", "--settings", link, "--hold", 5)
    assert len(json.loads(target.read_bytes())["hooks"]["PreToolUse"]) == 3
    assert "--hold 5 " in handler(target, "PreToolUse")["command"]

    wishub_hook("uninstall", "--settings", link)
    assert target.read_bytes() == before
    assert (link.is_symlink(), stat.S_IMODE(target.stat().st_mode)) == (True, 0o640)


@pytest.mark.parametrize(
    ("options", "path"),
    [
        ([], "elsewhere/settings.json"),
        (["--scope", "project"], ".claude/settings.json"),
        (["--scope", "local"], ".claude/settings.local.json"),
    ],
)
def test_each_scope_has_its_file(agent, tmp_path, monkeypatch, options, path):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "elsewhere"))
    assert "is not in" in wishub_hook("uninstall", *options)
    assert not Path(path).exists()
    wishub_hook("install", *options)
    assert "hook claude-code" in handler(Path(path), "SessionEnd")["command"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{\n  "a": 1,\n  // a comment\n}', "line 3"),
        (b'{\n"a": "\xff"}', "line 2"),
        (b'{"a": 1, "a": 2}', '"a" twice'),
        (b'{"a": 1e999}', "1e999"),
        (b"[]", "JSON object"),
        (b'{"hooks": {"Stop": {}}}', "hooks.Stop"),
    ],
)
def test_settings_that_cannot_be_kept_are_left_alone(tmp_path, content, cause):
    settings = tmp_path / "settings.json"
    settings.write_bytes(content)
    assert cause in wishub_hook("install", "--settings", settings, status=1)
    assert (settings.read_bytes(), os.listdir(tmp_path)) == (content, ["settings.json"])


def test_a_key_that_is_no_agents_installs_nothing(hub, agent, tmp_path, monkeypatch):
    for key, cause in ("wha_wrong", "unknown"), (hub.admin.key, "agent's key"):
        monkeypatch.setenv("WISHUB_KEY", key)
        assert cause in wishub_hook("install", status=1)
    assert os.listdir(tmp_path) == []
