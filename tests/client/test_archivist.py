"""The second demo agent, run as the demo runs it."""

import re
import sys

import pytest

from tests.support.api import eventually
from wishub.client import Hub
from wishub.demo.archivist import definitions

pytestmark = pytest.mark.once


@pytest.fixture
def archivist(desk, spawn):
    with Hub(desk.url, desk.key) as client:
        client.announce(definitions(desk.workspace))
    desk.verify()
    command = [sys.executable, "-m", "wishub.demo.archivist", desk.workspace, "--pace", "0"]
    return lambda *options: spawn(*command, *options)


def invoices(desk):
    """Each invoice's folder, with the year that it is dated."""
    return [
        (path.parent.name, re.search(r"Date: (\d+)", path.read_text())[1])
        for path in desk.workspace.rglob("*.txt")
    ]


def test_two_starts_wait_as_look_alikes_and_file_by_year(archivist, desk):
    desk.change(level="approve")
    agents = [archivist("--runs", "3"), archivist("--runs", "2")]
    approvals = desk.pending_by("source", 5).values()

    assert len({approval["likeness"] for approval in approvals}) == 1
    for approval in approvals:
        desk.decide(approval, "approve")

    assert [agent.communicate()[0].count("Filed") for agent in agents] == [3, 2]
    assert [folder == year for folder, year in invoices(desk)] == [True] * 5
    assert {(run["task_type"], run["status"]) for run in desk.runs()} == {("filing", "succeeded")}


def test_sloppy_work_shows_and_the_next_start_rolls_it_back(archivist, desk):
    archivist("--sloppy").communicate()
    [(folder, year)] = invoices(desk)
    assert int(folder) != int(year)
    assert f"wrong year: it belongs under {year}" in desk.run()["output"]

    desk.control("rollback")

    assert archivist("--runs", "0").communicate()[0] == "Ran 1 undo call for earlier runs.\n"
    assert invoices(desk) == [("inbox", year)]


@pytest.mark.parametrize(("decision", "left"), [("approve", 0), ("reject", 1)])
def test_a_purge_waits_even_at_the_highest_level(archivist, desk, decision, left):
    desk.change(level="auto")
    agent = archivist("--purge")
    approval = desk.pending()

    desk.decide(approval, decision, comment="Seen")
    agent.communicate()

    assert (approval["title"], len(invoices(desk))) == ("delete_file", left)
    assert desk.run()["status"] == "succeeded"


def test_a_rejected_move_fails_its_run_and_sigterm_ends_the_others(archivist, desk):
    desk.change(level="approve")
    agent = archivist("--runs", "3")
    first, *_ = desk.pending_by("source", 3).values()

    desk.decide(first, "reject", comment="Not ours")
    eventually(lambda: any("Not ours" in (run["output"] or "") for run in desk.runs()))
    agent.terminate()
    agent.communicate()

    assert [run["status"] for run in desk.runs()] == ["failed"] * 3
    assert desk.open_approvals() == []
