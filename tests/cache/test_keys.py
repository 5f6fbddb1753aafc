"""Callers' own keys."""

import json
import random
from unittest import mock

import pytest
import redis

from apps.cache import levels, services, tasks, write_back
from apps.cache.errors import Down
from apps.cache.models import Entry, Source
from apps.cache.stores.copies import Copy, now
from apps.cache.stores.disk import Disk
from apps.cache.stores.memory import Memory
from apps.cache.stores.remote import Link, Remote
from apps.core import access
from apps.gateway import topics
from tests.support.clock import later

LEVELS = ["L1", "L2", "L3"]


def put(api, level="L2", key="k", value=None, **fields):
    body = {"key": key, "value": {"n": 1} if value is None else value, "level": level} | fields
    return api.request("POST", "/cache/set", body)


def get(api, level=None, key="k"):
    reply = api.request("POST", "/cache/get", {"key": key, "level": level})
    if reply.status == 200:
        return reply.data
    assert reply.refusal == (404, "CACHE_001")
    return None


def held(api):
    return [level for level in LEVELS if get(api, level)]


@pytest.mark.parametrize(
    ("level", "strategy", "expected"),
    [
        *((level, None, [level]) for level in LEVELS),
        ("L2", "write_through", LEVELS),
        ("L3", "write_back", ["L1"]),
        ("L1", "refresh_ahead", ["L1", "L2"]),
    ],
)
def test_a_value_goes_where_its_strategy_says(admin, level, strategy, expected):
    reply = put(admin, level, strategy=strategy)
    assert reply.data == {"key": "k", "level": level}
    assert json.loads(reply.content)["message"]
    assert held(admin) == expected
    assert get(admin) == {"key": "k", "value": {"n": 1}, "level": expected[0]}


@pytest.mark.parametrize("value", [{}, {"z": [1.0, True, 10**30], "a": "缓存\x00\ud800\n"}])
def test_a_value_comes_back_exactly(admin, value):
    put(admin, value=value, key=" 键 /../*", strategy="write_through")
    for level in LEVELS:
        assert json.dumps(get(admin, level, " 键 /../*")["value"]) == json.dumps(value)


def test_mistakes_have_their_codes(admin):
    for level in "L4", "l1", "", 1, ["L1"]:
        assert put(admin, level).refusal == (400, "CACHE_002")
        for path, body in ("get", {"key": "k"}), ("invalidate", {"key": "k"}), ("prewarm", {}):
            body |= {"level": level} | ({} if body else {"keys": []})
            assert admin.request("POST", f"/cache/{path}", body).refusal == (400, "CACHE_002")
    for ttl in 0, -1, 1.5, "5", True, 10**400:
        assert put(admin, ttl=ttl).refusal == (400, "CACHE_003")
    for fields in {"value": [1]}, {"key": ""}, {"key": "a\x00"}, {"strategy": "x"}, {"x": 1}:
        assert put(admin, **fields).refusal == (400, "invalid_request")


def test_the_hubs_own_failure_has_its_code(admin, monkeypatch):
    monkeypatch.setattr(services, "get", lambda **_: 1 / 0)
    assert admin.request("POST", "/cache/get", {"key": "k"}).refusal == (500, "CACHE_999")


def test_keys_are_private(admin):
    agent = admin.new_agent(name="admin")
    put(admin, value={"of": "person"})
    assert get(agent) is None
    put(agent, value={"of": "agent"})
    assert agent.post("/cache/invalidate", key="k") == {"key": "k"}
    assert agent.post("/cache/prewarm", keys=["k"], level="L1")["count"] == 0
    assert get(admin)["value"] == {"of": "person"}


def test_each_cache_level_has_its_default_ttl(admin):
    put(admin, strategy="write_through")
    for seconds, expected in (290, LEVELS), (301, LEVELS[1:]), (1801, ["L3"]), (3601, []):
        with later(seconds=seconds):
            assert held(admin) == expected


def test_a_backfill_never_outlives_its_source(admin):
    put(admin, "L3", ttl=100)
    with later(seconds=90):
        assert [get(admin)["level"], get(admin)["level"]] == ["L3", "L1"]
        assert held(admin) == LEVELS
    with later(seconds=101):
        assert held(admin) == []
    put(admin, "L3")
    get(admin)
    admin.post("/cache/invalidate", key="k", level="L3")
    assert held(admin) == []


def test_invalidating_one_cache_level_leaves_the_others(admin, servers):
    put(admin, strategy="write_through")
    servers(1)
    admin.post("/cache/invalidate", key="k", level="L1")
    servers(0)
    assert held(admin) == ["L2", "L3"]
    assert put(admin, strategy="invalidate").data == {"key": "k", "action": "invalidate"}
    assert held(admin) == []


def test_write_back_flushes_only_what_still_counts(admin, servers):
    put(admin, key="gone", strategy="write_back")
    put(admin, value={"n": 0}, strategy="write_back")
    put(admin, strategy="write_back", ttl=50)
    servers(1)
    admin.post("/cache/invalidate", key="gone")
    with later(seconds=4):
        write_back.flush()
    assert [get(admin, level)["value"] for level in ("L2", "L3")] == [{"n": 1}] * 2
    assert get(admin, key="gone") is None
    with later(seconds=51):
        assert held(admin) == []


def test_refresh_ahead_keeps_a_key_that_is_read_and_reloads_a_lost_copy(admin, servers):
    for key in "k", "unread":
        put(admin, key=key, ttl=100, strategy="refresh_ahead")
    for seconds in 60, 120, 180:
        with later(seconds=seconds):
            assert get(admin, "L2")["value"] == {"n": 1}
    with later(seconds=200):
        assert get(admin, key="unread") is None
        levels.free([f"{entry.name}-{entry.stamp}" for entry in Entry.objects.all()])
        assert get(admin)["value"] == {"n": 1}
    with later(seconds=400):
        assert get(admin) is None
        tasks.prune()
    assert not Entry.objects.exists()
    assert not Source.objects.exists()


def test_prewarming_copies_a_key_of_ones_own(admin):
    put(admin, "L3", ttl=10)
    warmed = admin.post("/cache/prewarm", keys=["k", "none", "k"], level="L1")
    assert warmed == {"warmed_keys": ["k"], "count": 1}
    assert held(admin) == ["L1", "L3"]


def test_the_quota(admin, settings):
    settings.WISHUB_CACHE_QUOTA_KEYS, settings.WISHUB_CACHE_QUOTA_BYTES = 2, 100
    assert [put(admin, key=key, ttl=10).status for key in "kbb"] == [200] * 3
    assert put(admin, key="c").refusal == (507, "CACHE_004")
    assert put(admin, value={"x": "x" * 90}).refusal == (507, "CACHE_004")
    assert put(admin, value={"x": "x" * 200}).refusal == (413, "CACHE_004")
    assert get(admin)["value"] == {"n": 1}
    assert put(admin.new_person("viewer"), key="c").status == 200
    admin.post("/cache/invalidate", key="b")
    assert put(admin, key="c").status == 200
    with later(seconds=11):
        assert put(admin, key="d").status == 200


def test_a_write_that_fails_leaves_the_earlier_value(admin, servers, monkeypatch):
    def refuse(name, copy):
        raise Down("It is down.")

    put(admin, strategy="write_through")
    monkeypatch.setattr(servers(0).at["L3"], "put", refuse)
    assert put(admin, value={"n": 2}, strategy="write_through").refusal == (
        503,
        "cache_unavailable",
    )
    assert [get(admin, level)["value"] for level in LEVELS] == [{"n": 1}] * 3


def test_no_server_ever_gives_a_stale_value(admin, servers, monkeypatch):
    # As if every deletion were lost.
    monkeypatch.setattr(levels, "free", lambda *_: None)
    chance, latest, hits = random.Random(6), None, 0
    for turn in range(250):
        servers(chance.randrange(3))
        level, move = chance.choice([*LEVELS, None, None]), chance.random()
        if move < 0.2:
            strategy = chance.choice([None, "write_through", "write_back", "refresh_ahead"])
            latest = {"n": turn}
            assert put(admin, level or "L2", value=latest, strategy=strategy).status == 200
        elif move < 0.3:
            admin.post("/cache/invalidate", key="k", level=level)
            latest = latest if level else None
        elif move < 0.4:
            write_back.flush()
        elif found := get(admin, level):
            hits += 1
            assert found["value"] == latest
    assert hits > 40


def test_hit_rates(admin, signed_in):
    put(admin)
    for key in "k", "k", "k", "none":
        get(admin, key=key)
    stats = admin.get("/cache/stats")
    figures = [(each["hits"], each["misses"], each["hit_rate"]) for each in stats["levels"]]
    assert figures == [(2, 2, 0.5), (1, 1, 0.5), (0, 1, 0)]
    assert (stats["available"], stats["usage"]["keys"], stats["usage"]["bytes"]) == (True, 1, 7)
    assert signed_in.get("/cache").text.count("50%") == 2


def test_memory_is_bounded():
    memory = Memory(10_000)
    for name in "abcdef":
        memory.put(name, Copy("t", now() + 60, b"x" * 2000))
    assert [name for name in "abcdef" if memory.get(name)] == ["d", "e", "f"]


def test_the_disk_ignores_a_torn_file_and_prunes_an_expired_one(tmp_path):
    disk = Disk(tmp_path)
    for name, seconds in ("torn", 900), ("old", 10), ("kept", 900):
        disk.put(name, Copy("t", now() + seconds, b'{"n":1}'))
    (tmp_path / "torn").write_bytes((tmp_path / "torn").read_bytes()[:-1])
    with later(seconds=100):
        disk.prune()
    assert [name for name in ("torn", "old", "kept") if Disk(tmp_path).get(name)] == ["kept"]


def test_a_failed_redis_is_left_alone_until_a_probe_gets_through():
    client = mock.Mock(**{"get.side_effect": [redis.TimeoutError, None]})
    link = Link(client, "hub")
    for _time in range(3):
        with pytest.raises(Down):
            Remote(link, "L2").get("a")
    assert client.get.call_count == 1
    link.probe()
    assert Remote(link, "L2").get("a") is None


def test_the_socket_carries_the_data_alone(admin):
    caller = access.authenticate(admin.new_agent().key)
    data, _hold = topics.perform("cache.set", caller, {"key": "k", "value": {}, "level": "L1"})
    assert json.dumps(data) == '{"key": "k", "level": "L1"}'
