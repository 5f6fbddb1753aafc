"""``AsyncHub`` against a real hub. The logic it shares with ``Hub`` is tested there."""

import asyncio

import pytest

from tests.support.api import eventually
from wishub.client import AsyncHub, Rejected

pytestmark = pytest.mark.anyio


@pytest.fixture
def agent(desk):
    client = AsyncHub(desk.url, desk.key)
    ran = []

    @client.tool(open_world=False)
    async def erase(name: str) -> str:
        ran.append((name, asyncio.get_running_loop()))
        return name

    asyncio.run(client.announce())
    desk.verify()
    yield client, erase, ran
    asyncio.run(client.close())


async def test_parallel_calls_get_their_own_answers(agent, desk):
    client, erase, ran = agent
    async with client.run("Erase three") as run:
        await run.plan(["Erase"])
        await run.step("Erasing", progress=0)
        calls = asyncio.gather(*(erase(name) for name in "abc"), return_exceptions=True)
        approvals = await asyncio.to_thread(desk.pending_by, "name", 3)

        desk.decide(approvals["c"], "approve")
        desk.decide(approvals["b"], "reject", comment="Not b")
        desk.decide(approvals["a"], "modify", arguments={"name": "z"})
        a, b, c = await calls

    assert (a, type(b), c) == ("z", Rejected, "c")
    assert sorted(name for name, _ in ran) == ["c", "z"]
    assert desk.run()["status"] == "succeeded"


async def test_concurrent_runs_keep_their_own_calls(agent, desk):
    client, erase, _ = agent

    async def job(name):
        async with client.run(name) as run:
            await erase(name)
        return run.run_id

    jobs = asyncio.gather(job("a"), job("b"))
    for approval in (await asyncio.to_thread(desk.pending_by, "name", 2)).values():
        desk.decide(approval, "approve")

    for name, run_id in zip("ab", await jobs, strict=True):
        assert [each["arguments"] for each in desk.actions(run_id)] == [{"name": name}]


@pytest.mark.parametrize("moment", ["before the first reply", "while waiting"])
async def test_a_cancelled_call_is_withdrawn(agent, desk, moment):
    client, erase, ran = agent
    async with client.run("Cancel"):
        call = asyncio.create_task(erase("a"))
        await (asyncio.to_thread(desk.pending) if moment == "while waiting" else asyncio.sleep(0))

        call.cancel()
        with pytest.raises(asyncio.CancelledError):
            await call

        desk.wait_for_actions("cancelled")
    assert ran == []


async def test_a_call_by_hand_runs_on_the_agent_s_own_loop(agent, desk):
    client, _, ran = agent

    def person():
        eventually(lambda: desk.run()["status"] == "taken_over")
        desk.control("call", tool="erase", arguments={"name": "by hand"})
        desk.wait_for_actions("succeeded")
        desk.control("hand_back", message="Yours")

    async with client.run("Stuck") as run:
        note, _ = await asyncio.gather(run.hand_over("Help"), asyncio.to_thread(person))

    assert note == "Yours"
    assert ran == [("by hand", asyncio.get_running_loop())]


async def test_token_use_reaches_the_run(agent, desk):
    async with agent[0].run("Count") as run:
        await run.usage(input_tokens=5, output_tokens=2)

    assert (desk.run()["input_tokens"], desk.run()["output_tokens"]) == (5, 2)
