"""Real servers."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import redis

from tests.support.api import eventually
from tests.support.hub import free_port
from tests.support.units import publish

DOWN = (503, "cache_unavailable")


class OwnRedis:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url)

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(
            ["redis-server", *options], cwd=self.folder, stdout=subprocess.DEVNULL
        )

        def is_up():
            with suppress(redis.RedisError):
                return self.client.ping()

        eventually(is_up)

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def own_redis(tmp_path):
    server = OwnRedis(tmp_path)
    server.start()
    yield server
    server.kill()


def put(api, number, key="k", **fields):
    body = {"key": key, "value": {"n": number}, "level": "L2"} | fields
    return api.request("POST", "/cache/set", body)


def get(api, key="k", **fields):
    return api.request("POST", "/cache/get", {"key": key} | fields)


@pytest.mark.needs("postgres", "redis")
@pytest.mark.once
def test_two_servers_agree_across_an_outage_of_redis(make_hub, own_redis):
    hub, port = make_hub(production=True, WISHUB_REDIS_URL=own_redis.url), free_port()
    hub.add_admin()
    with ThreadPoolExecutor() as threads:
        list(threads.map(hub.serve, (hub.port, port)))
    one, two = hub.admin, hub.api(hub.admin.key, url=f"http://127.0.0.1:{port}")

    for number in range(3):
        put(one, number, strategy="write_through")
        found = [get(two).data for _time in range(2)]
        assert [(f["value"]["n"], f["level"]) for f in found] == [(number, "L2"), (number, "L1")]
    assert eventually(lambda: one.get("/cache/stats")["levels"][0]["hits"] == 3)
    put(one, 7, "deferred", strategy="write_back")
    assert eventually(lambda: get(two, "deferred", level="L3").status == 200)
    unit = publish(one)
    assert two.get(f"/wisunits/{unit}")["version"] == "1.0.0"

    # It will come back with what it held before the writes below.
    own_redis.client.save()
    own_redis.kill()
    for strategy in None, "write_through", "write_back", "refresh_ahead":
        assert put(one, 8, strategy=strategy).refusal == DOWN
    assert get(two, level="L2").refusal == DOWN
    warming = {"keys": [f"wisunit:{unit}"], "level": "L2"}
    assert two.request("POST", "/cache/prewarm", warming).refusal == DOWN
    assert get(two).data["value"] == {"n": 2}
    assert two.get("/cache/stats")["available"] is False
    assert put(one, 9, level="L1").status == 200
    assert get(two).refusal == DOWN
    one.post("/cache/invalidate", key="deferred")
    one.put(f"/wisunits/{unit}", updates={"tags": ["new"]})
    assert two.get(f"/wisunits/{unit}")["tags"] == ["new"]

    own_redis.start()
    assert eventually(lambda: all(api.get("/cache/stats")["available"] for api in (one, two)))
    assert own_redis.client.keys("*:wiscache:L2:*")
    for key in "k", "deferred":
        assert get(two, key).refusal == (404, "CACHE_001")
    assert get(one, f"wisunit:{unit}").refusal == (404, "CACHE_001")
    assert put(two, 10).status == 200
    assert get(one).data["value"] == {"n": 10}
    assert "apps/cache" not in hub.log.read_text()
