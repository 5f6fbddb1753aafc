"""Reporting undos and serving a rollback, against a real hub."""

import asyncio
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.api import eventually
from wishub.client import AsyncHub, Hub, RunEnded

both_transports = pytest.mark.parametrize("client", ["socket", "rest"], indirect=True)


def equip(client):
    """``add`` runs alone and is undone by ``drop``, which waits for a person if called directly."""
    tools = SimpleNamespace(ran=[], during=lambda name: None)

    @client.tool(
        destructive=False,
        open_world=False,
        undo=lambda result, name, size: {"tool": "drop", "arguments": {"name": Path(result)}},
        cost=lambda result, size, **_: 0.25 / size,
        estimated_cost=lambda size, **_: 0.5 + size,
    )
    def add(name: str, size: int = 1) -> str:
        tools.during(name)
        tools.ran.append(f"+{name}")
        return name

    @client.tool(open_world=False)
    def drop(name: str) -> None:
        tools.during(f"-{name}")
        if name == "stuck":
            raise OSError("It is stuck.")
        tools.ran.append(f"-{name}")

    tools.add, tools.drop = add, drop
    return tools


@pytest.fixture
def tools(client, desk):
    tools = equip(client)
    client.announce()
    desk.verify()
    return tools


def test_a_tool_reports_its_undo_and_cost_and_survives_a_broken_one(client, desk, tools, caplog):
    with client.run("Add"):
        assert (tools.add("a"), tools.add("b", size=0)) == ("a", "b")

    first, second = desk.actions()
    assert (first["undo"], first["cost"]) == ({"tool": "drop", "arguments": {"name": "a"}}, 0.25)
    assert (second["status"], second["cost"]) == ("succeeded", None)
    assert (first["estimated_cost"], second["estimated_cost"]) == (1.5, 0.5)
    assert second["undo"]["arguments"] == {"name": "b"}
    assert "ZeroDivisionError" in caplog.text


@both_transports
def test_a_rollback_ends_a_wait_and_is_served_before_the_block_is_left(client, desk, tools, later):
    def work():
        with client.run("Add three"):
            for name in ("a", "stuck", "c"):
                tools.add(name)
            tools.drop("other")

    working = later(work)
    desk.pending()
    desk.control("rollback", message="Wrong list")

    with pytest.raises(RunEnded, match="Wrong list") as ended:
        working.result()
    assert ended.value.comment == "Wrong list"
    assert tools.ran == ["+a", "+stuck", "+c", "-c", "-a"]
    assert [each["error"] for each in desk.actions() if each["error"]] == ["OSError: It is stuck."]
    assert client.serve_undos() == 0


def test_a_rollback_just_before_the_block_ends_is_served(client, desk, tools):
    with client.run("Add") as run:
        tools.add("a")
        desk.control("rollback")

    assert (run.status, tools.ran) == ("stopped", ["+a", "-a"])


def test_a_rollback_is_served_when_the_block_fails_for_its_own_reasons(client, desk, tools):
    def work():
        with client.run("Add"):
            tools.add("a")
            desk.control("rollback")
            raise LookupError

    with pytest.raises(LookupError):
        work()
    assert tools.ran == ["+a", "-a"]


def test_a_rollback_during_a_call_asks_about_that_calls_undo(client, desk, tools, later):
    tools.during = lambda name: name == "b" and desk.control("rollback")

    def work():
        with client.run("Add"):
            tools.add("a")
            tools.add("b")

    working = later(work)
    eventually(lambda: tools.ran == ["+a", "+b", "-a"])
    desk.decide(desk.pending(), "approve")
    working.result(60)

    assert tools.ran == ["+a", "+b", "-a", "-b"]


def test_calls_outside_any_run_are_rolled_back_by_the_next_one(client, desk, tools):
    tools.add("a")
    desk.control("rollback", message="Enough")

    with pytest.raises(RunEnded, match="Enough"):
        tools.add("b")
    assert tools.ran == ["+a", "-a"]


@both_transports
def test_ended_runs_are_served_later_and_open_ones_keep_their_messages(client, desk, tools):
    for name in "ab":
        with client.run("Add"):
            tools.add(name)
        desk.control("rollback")

    with client.run("Still open") as run, Hub(desk.url, desk.key) as other:
        desk.control("feedback", message="For this run")
        theirs = equip(other)
        assert (other.serve_undos(), other.serve_undos()) == (2, 0)
        run.log("Anything new?")
        assert [message.text for message in run.take_messages()] == ["For this run"]
    assert theirs.ran == ["-b", "-a"]


def test_a_second_process_does_not_overtake_the_first(client, desk, tools, later):
    with client.run("Add"):
        tools.add("a")
        tools.add("b")
    desk.control("rollback")
    started, go_on = threading.Event(), threading.Event()
    tools.during = lambda name: (started.set(), go_on.wait())

    first = later(client.serve_undos)
    started.wait()
    with Hub(desk.url, desk.key) as other:
        equip(other)
        assert other.serve_undos() == 0
    go_on.set()

    assert first.result() == 2
    assert tools.ran == ["+a", "+b", "-b", "-a"]


@pytest.mark.anyio
async def test_an_undo_waits_for_a_person_and_outlives_a_cancelled_wait(desk, caplog):
    async with AsyncHub(desk.url, desk.key) as client:
        tools = equip(client)
        await client.announce()
        desk.verify()
        async with client.run("Add"):
            await asyncio.to_thread(tools.add, "a")
        desk.control("rollback", action_ids=[])  # None confirmed, so the undo asks.

        interrupted = asyncio.create_task(client.serve_undos())
        await asyncio.to_thread(eventually, lambda: caplog.text.count("The undo by drop") == 1)
        interrupted.cancel()
        await asyncio.wait([interrupted])
        serving = asyncio.create_task(client.serve_undos())
        await asyncio.to_thread(eventually, lambda: caplog.text.count("The undo by drop") == 2)
        assert tools.ran == ["+a"]
        desk.decide(desk.pending(), "approve")

        assert (await serving, tools.ran) == (1, ["+a", "-a"])


@pytest.mark.parametrize(
    "reports", [[{"vulnerability": "SQL injection"}], [{"coverage": 90}, {"coverage": 80}]]
)
def test_a_reported_vulnerability_or_loss_of_coverage_pauses_the_run(client, tools, reports):
    with client.run("Check") as run:
        for facts in reports:
            run.report(run.propose("add", {"name": "a"}), "a", **facts)

        assert eventually(lambda: run.status == "paused")
