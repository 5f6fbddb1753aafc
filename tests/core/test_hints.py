import asyncio
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from channels_redis.pubsub import RedisPubSubChannelLayer

from apps.core import relay
from apps.core.bus import Bus
from tests.support.api import eventually


def test_onlookers_hear_everything_but_after_an_agent():
    async def listen():
        bus, heard = Bus(), []

        async def wait(topic, wanted, **how):
            with bus.listen([topic], **how) as listener:
                hints = []
                while len(hints) < wanted:
                    hints += await listener.wait(30)
                heard.append(hints)

        async with asyncio.TaskGroup() as group:
            for _ in range(30):
                group.create_task(wait("approval", 2, as_onlooker=True))
            group.create_task(wait("action", 1))
            await asyncio.sleep(0)
            for hint, topic in ("1", "approval"), ("2", "action"), ("3", "approval"):
                bus.deliver(hint, [topic])
        return heard

    with ThreadPoolExecutor(1) as elsewhere:
        assert elsewhere.submit(asyncio.run, listen()).result() == [["2"]] + [["1", "3"]] * 30


@pytest.mark.needs("redis")
def test_a_server_sends_hints_once_it_has_company(monkeypatch, settings):
    settings.WISHUB_NAMESPACE = f"test-{os.getpid()}"
    hosts, delivered = [os.environ["WISHUB_TEST_REDIS_URL"]], []
    monkeypatch.setattr(relay, "get_channel_layer", lambda: RedisPubSubChannelLayer(hosts))
    monkeypatch.setattr(relay.bus, "deliver", lambda hint, topics: delivered.append(hint))
    first, second, worker = relay._Relay(), relay._Relay(), relay._Relay()
    try:
        first.listen()
        first.send("alone", [])
        second.listen()
        eventually(lambda: first._others and second._others)
        first.send("in company", [])
        worker.send("from a worker", [])
        eventually(lambda: len(delivered) == 3)
        assert sorted(delivered) == ["from a worker", "from a worker", "in company"]
    finally:
        for each in first, second, worker:
            for task in each._tasks:
                task.cancel()
