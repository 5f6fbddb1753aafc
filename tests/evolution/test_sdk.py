import asyncio

import pytest

from tests.support.evolving import FLAWED, RIGHT, Flawed, code
from wishub.client import AsyncHub, Hub, HubError, _transport


@pytest.mark.parametrize("over_rest", [False, True])
def test_an_agent_runs_a_unit_and_mends_it(hub, monkeypatch, over_rest):
    if over_rest:
        monkeypatch.setattr(_transport.Transport, "_open_socket", lambda self: asyncio.sleep(0))
    unit, agent = Flawed(hub.admin), hub.admin.new_agent()
    unit.case(30)
    with Hub(hub.url, agent.key) as client, client.run("Mend it") as run:
        assert client.execute_unit(unit.id, {"price": 3}) == {"amount": 3}
        with pytest.raises(HubError, match="KeyError"):
            run.execute_unit(unit.id, {})
        assert client.list_evolutions(unit.id) == []
        unit.trigger()
        (found,) = client.list_evolutions(unit.id, stage="awaiting_candidate")
        assert len(client.get_evolution(found["evolution_id"])["cases"]) == 2

        refused = client.submit_candidate(found["evolution_id"], code(f"{FLAWED}# Same.\n"))
        assert "fixes none" in refused["candidates"][-1]["refusal"]
        taken = client.submit_candidate(
            found["evolution_id"], code(RIGHT), note="Less the discount."
        )
        assert taken["stage"] == "awaiting_approval"
    assert hub.admin.get(f"/runs/{run.run_id}/units")["total"] == 1
    assert unit.check()["success_rate"] == 0.5


def test_the_async_client_does_the_same(hub):
    unit, agent = Flawed(hub.admin), hub.admin.new_agent()
    unit.case(30)
    unit.trigger()

    async def mend():
        async with AsyncHub(hub.url, agent.key) as client:
            assert await client.execute_unit(unit.id, {"price": 3}) == {"amount": 3}
            (found,) = await client.list_evolutions(unit.id)
            await client.submit_candidate(found["evolution_id"], code(RIGHT))
            return await client.get_evolution(found["evolution_id"])

    assert asyncio.run(mend())["stage"] == "awaiting_approval"
