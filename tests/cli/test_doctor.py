import subprocess
import sys

import pytest

from tests.cli.wire import Wire, without_websockets
from tests.support.tools import tool
from wishub.cli._drill import WRONG_KEY
from wishub.client import _base

pytestmark = pytest.mark.once


def outcomes(report):
    failed = [check for check in report["checks"] if check["status"] == "failed"]
    assert all(check["hint"] for check in failed)
    return {c["name"]: c["status"] for c in report["checks"] if c["status"] != "passed"}


def test_an_agent_learns_its_standing_and_nothing_is_left_behind(wishub, hub, agent):
    agent.put(f"/agents/{agent.name}/tools", tools=[tool("novel", {})])
    before = hub.admin.get(f"/approvals?agent_id={agent.name}")

    report = wishub.json("doctor", WISHUB_KEY=agent.key)

    assert (report["ok"], len(report["checks"]), outcomes(report)) == (True, 5, {})
    expected = {"name": agent.name, "level": "confirm", "workspaces": ["/work"]}
    assert report["identity"].items() >= (expected | {"unverified_tools": ["novel"]}).items()
    assert hub.admin.get(f"/approvals?agent_id={agent.name}") == before
    assert agent.get("/runs")["total"] == 0


def test_the_commands_load_no_django(hub):
    program = (
        "import sys; from wishub.cli import main, approvals, runs\n"
        "try: main()\n"
        "finally: assert 'django' not in sys.modules"
    )
    env = hub.client_env(hub.admin)
    done = subprocess.run(
        [sys.executable, "-c", program, "doctor"], env=env, capture_output=True, text=True
    )

    assert (done.returncode, done.stderr) == (0, "")
    assert "the person admin" in done.stdout


@pytest.mark.parametrize("key", ["", "wrong", "clé"])
def test_a_bad_key(wishub, key):
    report = wishub.json("doctor", status=1, WISHUB_KEY=key)
    assert outcomes(report) == {"key": "failed", "socket": "skipped"}


def test_a_bad_address(wishub, hub, nowhere):
    skipped = dict.fromkeys(["key", "socket", "wrong_key"], "skipped")
    for url in (nowhere, "no address", f"{hub.url}/elsewhere"):
        report = wishub.json("doctor", status=1, WISHUB_URL=url)
        assert outcomes(report) == {"address": "failed"} | skipped


def test_a_barred_socket(wishub, hub):
    with Wire(hub, without_websockets) as wire:
        report = wishub.json("doctor", status=1, WISHUB_URL=wire.url)
    assert outcomes(report) == {"socket": "failed"}


def test_a_gateway_that_adds_a_key_is_found_without_asking_anyone(wishub, hub, agent):
    with Wire(hub, lambda data: data.replace(WRONG_KEY.encode(), agent.key.encode())) as wire:
        report = wishub.json("doctor", status=1, WISHUB_URL=wire.url)

    assert outcomes(report) == {"wrong_key": "failed"}
    assert hub.admin.get(f"/approvals?status=pending&agent_id={agent.name}")["total"] == 0


def test_a_client_that_does_not_ask_is_found(wishub, monkeypatch):
    monkeypatch.setattr(_base, "gate", lambda core, tool: tool.function)
    assert outcomes(wishub.json("doctor", status=1)) == {"no_hub": "failed", "wrong_key": "failed"}
