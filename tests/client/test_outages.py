"""The hub goes away: never there, killed while calls wait, or killed before their results."""

import asyncio
import threading

import pytest

from tests.client.desk import Desk
from tests.client.proxied import connect, text_of, verify
from tests.support.api import eventually
from wishub.client import Hub, HubUnreachable
from wishub.client._socket import Socket


def test_without_a_hub_the_tool_does_not_run(nowhere):
    with Hub(nowhere, "key", retry_seconds=0.2) as client:
        tool = client.tool(lambda: pytest.fail("ran"), name="anything")

        with pytest.raises(HubUnreachable, match=nowhere):
            tool()


@pytest.mark.anyio
async def test_every_kind_of_client_rides_out_two_kills(
    own_hub, server, later, tmp_path, monkeypatch
):
    """One story for the socket, REST and the proxy, because each restart takes seconds."""
    desks = {name: Desk(own_hub, tmp_path / name) for name in ("socket", "rest", "proxy")}
    real = Socket.open

    def barred_for_rest(url, key, **options):
        return real(url, "barred" if key == desks["rest"].key else key, **options)

    monkeypatch.setattr(Socket, "open", barred_for_rest)
    ran, returned = [], []
    started, hub_is_down = threading.Barrier(3, timeout=60), threading.Event()

    def erase(name: str) -> str:
        ran.append(name)
        started.wait()
        hub_is_down.wait()
        return "erased"

    def work(name):
        with Hub(own_hub.url, desks[name].key) as client, client.run("Through two restarts"):
            returned.append(client.tool(erase)(name))

    agents = [later(work, name) for name in ("socket", "rest")]
    async with connect(desks["proxy"], server.command, hold=120) as client:
        await verify(desks["proxy"])
        call = asyncio.ensure_future(client.call_tool("erase", {"what": "it"}))
        approvals = [await asyncio.to_thread(desk.pending) for desk in desks.values()]

        own_hub.kill()
        own_hub.start()
        assert ran == server.calls() == []
        for desk, approval in zip(desks.values(), approvals, strict=True):
            desk.decide(approval, "approve")
        assert text_of(await call) == '{"what": "it"}'

        started.wait()
        own_hub.kill()
        hub_is_down.set()
        eventually(lambda: returned == ["erased", "erased"])  # The callers need no hub for that.
        own_hub.start()

    for agent in agents:
        agent.result()
    assert sorted(ran) == ["rest", "socket"]
    assert server.calls() == [["erase", {"what": "it"}]]
    for desk in desks.values():
        assert [action["status"] for action in desk.actions()] == ["succeeded"]
        assert desk.run()["status"] == "succeeded"
