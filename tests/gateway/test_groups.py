"""How requests are put into groups. What a group does is in tests/scheduling."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from apps.core.access import SYSTEM
from apps.gateway import groups, topics


@pytest.fixture
def served(monkeypatch):
    """The groups so far. One that holds `block` waits, and one that holds `bad` fails."""
    found, go_on = [], threading.Event()

    def perform(topic, caller, given):
        found.append(names := [payload["name"] for payload in given])
        if "block" in names:
            go_on.wait(30)
        if "bad" in names:
            raise ValueError
        return [name.upper() for name in names]

    monkeypatch.setattr(topics, "perform_together", perform)
    yield found
    go_on.set()


def ask(name):
    return asyncio.ensure_future(groups.perform("topic", SYSTEM, {"name": name}))


def within_a_loop(work):
    async def whole():
        await work()
        await asyncio.sleep(0.01)
        assert not groups._waiting

    with ThreadPoolExecutor(1) as elsewhere:
        elsewhere.submit(asyncio.run, whole()).result()


def test_those_behind_a_blocked_group_go_on_without_those_that_left(served):
    async def work():
        blocked = ask("block")
        while not served:  # noqa: ASYNC110
            await asyncio.sleep(0.001)
        first, gone, last = ask("a"), ask("gone"), ask("b")
        await asyncio.sleep(0)
        gone.cancel()
        assert (await first, await last, blocked.done()) == ("A", "B", False)

    within_a_loop(work)
    assert served == [["block"], ["a", "b"]]


def test_a_failure_sends_several_on_their_own_and_is_the_answer_to_one(served):
    async def work():
        assert await asyncio.gather(ask("a"), ask("bad")) == [None, None]
        with pytest.raises(ValueError):  # noqa: PT011
            await ask("bad")

    within_a_loop(work)


def test_a_submission_that_names_no_task_is_never_repeated():
    assert topics.goes_together("tasks.submit", {"task_id": "t"})
    assert not topics.goes_together("tasks.submit", {"task_id": None})
