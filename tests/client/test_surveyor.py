"""The demo's worker."""

import hashlib
import subprocess
import sys

import pytest

from tests.support.tasks import COMPLEX
from wishub.client import Hub
from wishub.demo import scratch, surveyor

pytestmark = pytest.mark.once


def test_it_does_its_one_job_once_across_workers_and_refuses_others(hub, desk, spawn):
    scratch.fill(desk.workspace)
    hub.admin.post("/wisunits", **surveyor.SKILL)
    with Hub(desk.url, desk.key) as client:
        client.announce(surveyor.definitions(desk.workspace))
    desk.verify()
    command = sys.executable, "-m", surveyor.__name__, desk.workspace, "--attached", "--pace"
    first = spawn(*command, "1", stdin=subprocess.PIPE)
    task = desk.submit({"prompt": surveyor.EXAMPLE}, risk=COMPLEX)

    desk.wait_for_actions("succeeded", "succeeded")
    first.communicate()
    assert first.returncode == 0
    spawn(*command, "0", stdin=subprocess.PIPE)
    task = desk.ended(task)

    assert (task["status"], task["attempts"], task["evidence"]["level"]) == ("completed", 2, 4)
    tools = [action["tool"] for action in desk.actions()]
    assert tools == ["checksum_files", "create_file", "verify_inventory"]
    [inventory] = (desk.workspace / "inventories").iterdir()
    checksum = hashlib.sha256(scratch.PRICES.encode()).hexdigest()
    assert f"| data/prices.csv | {checksum} |" in inventory.read_text()

    other = desk.ended(desk.submit({"prompt": "Delete the old logs"}))
    assert (other["status"], other["attempts"], desk.actions()) == ("failed", 1, [])
    assert surveyor.EXAMPLE in other["error"]
