"""The demo agent and the examples, run as a user runs them."""

import sys
from pathlib import Path

import pytest

from tests.support.api import eventually
from wishub.client import Hub
from wishub.demo import scratch
from wishub.demo.agent import Folder, definitions

pytestmark = pytest.mark.once

EXAMPLES = Path(__file__).parents[2] / "examples"


def files(folder):
    return {path for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def demo(desk, spawn):
    """The agent, waiting at its delete."""
    scratch.fill(desk.workspace)
    with Hub(desk.url, desk.key) as client:
        client.announce(definitions(desk.workspace))
    desk.verify()
    agent = spawn(sys.executable, "-m", "wishub.demo.agent", desk.workspace, "--pace", "0")
    approval = desk.pending()
    return agent, approval, desk.actions()[-1]["arguments"]["paths"]


def test_only_the_delete_waits_and_the_summary_follows_the_edit(demo, desk):
    agent, approval, paths = demo
    assert [(each["tool"], each["status"]) for each in desk.actions()] == [
        ("list_files", "succeeded"),
        ("find_duplicates", "succeeded"),
        ("move_file", "succeeded"),
        ("move_file", "succeeded"),
        ("delete_files", "pending"),
    ]

    desk.decide(approval, "modify", arguments={"paths": paths[:2]})
    summary, _ = agent.communicate()

    assert [Path(path).exists() for path in paths] == [False, False, True]
    assert len(files(desk.workspace / "archive")) == 2
    assert "2 archived, 2 deleted" in summary
    assert Path(paths[2]).name in summary
    assert desk.run()["status"] == "succeeded"


def test_after_a_take_over_and_a_rejection_the_summary_is_still_true(demo, desk):
    agent, approval, paths = demo
    desk.control("take_over", message="I will do it")
    desk.control("call", tool="delete_files", arguments={"paths": paths[:1]})
    eventually(lambda: desk.actions()[-1]["status"] == "succeeded")
    desk.control("hand_back", message="One is enough")
    desk.control("feedback", message="Thanks")

    desk.decide(approval, "reject", comment="Keep the rest")
    summary, _ = agent.communicate()

    assert "2 archived, 1 deleted" in summary
    reasoning = str([event for event in desk.events() if event["kind"] == "reasoning"])
    assert all(said in reasoning for said in ("One is enough", "Thanks", "Keep the rest"))


def test_an_edit_cannot_reach_outside_the_folder(demo, desk, tmp_path):
    agent, approval, paths = demo
    outside = tmp_path / "outside.txt"
    outside.touch()

    desk.decide(approval, "modify", arguments={"paths": [paths[0], str(outside)]})
    if again := desk.open_approvals():  # The edit is riskier, so it may be asked about again.
        desk.decide(again[0], "approve")
    summary, _ = agent.communicate()

    assert outside.exists()
    assert "0 deleted" in summary
    assert desk.run()["status"] == "failed"


def test_a_stop_ends_the_agent_quietly(demo, desk):
    agent, _, paths = demo

    desk.control("stop")
    output, _ = agent.communicate()

    assert (agent.returncode, output) == (0, "The run was stopped by a person.\n")
    assert all(Path(path).exists() for path in paths)


def test_a_rollback_brings_the_logs_back(demo, desk):
    agent, _, _ = demo

    desk.control("rollback", message="Wrong folder")
    output, _ = agent.communicate()

    assert "Wrong folder" in output
    assert (len(files(desk.workspace / "logs")), files(desk.workspace / "archive")) == (3, set())


def test_the_tools_follow_no_link_or_dots_out_of_the_folder(tmp_path):
    root = tmp_path / "shared"
    scratch.fill(root)
    (root / "link").symlink_to(tmp_path)

    for destination in (root / "link" / "x", root / ".." / "x", "../x"):
        with pytest.raises(PermissionError):
            Folder(root).move_file(str(root / "README.md"), str(destination))
    with pytest.raises(PermissionError):
        Folder(root).delete_files([str(root / scratch.MARKER)])


def test_fill_restores_its_own_folder_and_wipes_no_other(tmp_path):
    own, foreign = tmp_path / "own", tmp_path / "foreign"
    foreign.mkdir()
    (foreign / "thesis.txt").touch()
    scratch.fill(own)
    fresh = {path.name for path in files(own) if path.suffix != ".log"}
    (own / "README.md").rename(own / "moved.md")
    (own / "link").symlink_to(foreign)

    scratch.fill(own)
    with pytest.raises(FileExistsError):
        scratch.fill(foreign)

    assert {path.name for path in files(own) if path.suffix != ".log"} == fresh
    assert files(foreign) == {foreign / "thesis.txt"}


def test_the_notes_example(desk, spawn):
    example = spawn(sys.executable, EXAMPLES / "tidy_notes.py")
    for _ in range(3):  # Two reads and a delete, none of them verified.
        desk.decide(desk.pending(), "approve")

    assert example.communicate()[0] == "Deleted untitled.txt.\n"


def test_the_refunds_example(desk, spawn):
    example = spawn(sys.executable, EXAMPLES / "parallel_refunds.py")
    approvals = desk.pending_by("order", 3)

    desk.decide(approvals["A-101"], "approve")
    desk.decide(approvals["A-102"], "modify", arguments={"order": "A-102", "amount": "50.00"})
    desk.decide(approvals["A-103"], "reject", comment="Never shipped")
    output, _ = example.communicate()

    assert "Never shipped" in output
    assert output.endswith("Total: 62.50\n")
