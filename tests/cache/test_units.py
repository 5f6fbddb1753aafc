"""The hub's own keys."""

from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.wisunits import cached
from apps.wisunits.models import Unit
from tests.support.units import document, publish

MISSING = (404, "CACHE_001")


def ask(api, operation, unit, **fields):
    return api.request("POST", f"/cache/{operation}", {"key": f"wisunit:{unit}"} | fields)


def warm(api, unit, level="L2"):
    return api.post("/cache/prewarm", keys=[f"wisunit:{unit}"], level=level)["count"]


def test_a_read_fills_the_cache_and_the_next_one_uses_it(admin):
    unit = publish(admin)
    assert ask(admin, "get", unit).refusal == MISSING
    first = admin.get(f"/wisunits/{unit}")
    with CaptureQueriesContext(connection) as queries:
        assert admin.get(f"/wisunits/{unit}") == first
    assert not [query for query in queries if "wisunits_version" in query["sql"]]
    for level in "L1", "L2", "L3":
        assert ask(admin.new_agent(), "get", unit, level=level).data["value"] == first


def test_a_reader_cannot_change_the_copy(admin):
    unit = Unit.objects.get(pk=publish(admin))
    for _time in range(2):
        cached.current(unit)["layer_3"]["title"] = "Changed"
    assert cached.current(unit)["layer_3"]["title"] == "Inch to mm"


def test_a_stale_unit_is_never_served_though_nothing_was_forgotten(admin, servers, monkeypatch):
    monkeypatch.setattr(cached, "forget", lambda units: None)
    unit = publish(admin)
    path = f"/wisunits/{unit}"
    writes = [
        (lambda: admin.put(path, updates={"tags": ["a"]}), "version", "1.0.1"),
        (lambda: admin.post(f"{path}/rollback", version="1.0.0"), "version", "1.0.0"),
        (lambda: admin.put(path, updates={"namespace": "other"}), "namespace", "other"),
    ]
    for write, field, expected in writes:
        admin.get(path)
        servers(1)
        write()
        servers(0)
        assert ask(admin, "get", unit).refusal == MISSING
        assert admin.get(path)[field] == expected
    admin.delete(path)
    assert ask(admin, "get", unit).refusal == MISSING


def test_readers_prewarm_and_invalidate_on_every_server_but_nobody_sets(admin, servers):
    unit, agent = publish(admin), admin.new_agent()
    assert warm(agent, unit, "L1") == warm(agent, unit, "L3") == 1
    servers(1)
    assert ask(agent, "invalidate", unit, level="L1").status == 200
    servers(0)
    assert ask(agent, "get", unit).data["level"] == "L3"
    servers(1)
    ask(agent, "invalidate", unit)
    servers(0)
    assert ask(agent, "get", unit).refusal == MISSING
    assert warm(agent, unit) == 1
    assert ask(agent, "get", unit).data["value"]["id"] == unit
    for which in unit, "nothing":
        assert ask(admin, "set", which, value={}, level="L1").status == 403


def test_a_hidden_or_unpublished_unit_looks_like_none(admin):
    admin.post("/namespaces", name="closed", readers=["person:admin"])
    hidden = publish(admin, namespace="closed")
    draft = admin.post("/wisunits", wisunit=document(), draft=True)["wisunit_id"]
    agent = admin.new_agent()
    assert warm(admin, hidden) == warm(admin, draft) == 1
    for unit in hidden, draft, "ku_20000101_001", "inch-to-mm":
        assert warm(agent, unit) == 0
        assert ask(agent, "get", unit).refusal == ask(agent, "invalidate", unit).refusal == MISSING
    assert ask(admin.new_person("operator"), "get", hidden).refusal == MISSING
