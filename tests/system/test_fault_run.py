"""The short form of the fault test, which docs/faults.md describes."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

PRODUCTION = ["kill server-1", "kill worker-1", "kill agent-1", "kill nginx", "kill postgres"]
PRODUCTION += ["kill redis", "freeze redis"]
PARTS = pytest.mark.needs("postgres", "redis", "nginx")


@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    ("options", "faults"),
    [pytest.param([], PRODUCTION, marks=PARTS), (["--embedded"], ["kill server-1"])],
    ids=["production", "embedded"],
)
def test_nothing_is_lost_or_repeated_and_the_checker_would_notice(options, faults):
    command = [sys.executable, "-m", "benchmarks.faults", "--short", "--json", *options]
    ended = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)

    assert ended.returncode == 0, ended.stderr + ended.stdout
    report = json.loads(ended.stdout)
    assert report["problems"] == []
    assert set(report["faults"]) == {"none", "fill the disk", *faults}
    assert min(report["receipts"].values()) >= 3
    assert list(report["planted"].values()) == [True] * 16
