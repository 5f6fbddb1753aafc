import io
import json
import re

import networkx
import pytest

from tests.support.units import publish

AWKWARD = 'a "b" <c> & \\ `d` \x08 邮件'


@pytest.fixture
def ids(admin):
    """app → lib → base, secret → base, and notes cites app."""
    admin.post("/namespaces", name="closed", readers=["person:admin"])
    base = publish(admin, AWKWARD, name="base")
    lib = publish(admin, "Lib", dependencies=[base])
    app = publish(admin, "App", dependencies=[lib, "ku_20270101_404"])
    publish(admin, "Secret", dependencies=[base], namespace="closed")
    publish(admin, "Notes", relations=[{"type": "cites", "target": app, "weight": 0.5}])
    return base, lib, app


def names(steps):
    return [step["unit"]["name"] for step in steps]


def test_walks_see_only_what_their_reader_may(admin, agent, ids):
    assert names(admin.get("/wisunits/base/dependents")["items"]) == ["lib", "secret", "app"]
    steps = agent.get("/wisunits/base/dependents")["items"]
    assert [(step["unit"]["name"], step["depth"]) for step in steps] == [("lib", 1), ("app", 2)]
    assert names(agent.get("/wisunits/app/neighbours")["items"]) == ["lib", "notes"]
    assert names(agent.get("/wisunits/app/neighbours?direction=in")["items"]) == ["notes"]
    assert names(agent.get("/wisunits/app/neighbours?type=depends_on")["items"]) == ["lib"]


def test_paths(admin, ids):
    def path(query):
        found = admin.get(f"/graph/path?{query}")
        return names(found["steps"]) if found["found"] else None

    assert path("source_id=notes&target_id=secret") == ["app", "lib", "base", "secret"]
    assert path("source_id=notes&target_id=secret&direction=out") is None
    assert path("source_id=base&target_id=base") == []


def test_a_relation_is_added_reweighed_and_removed(admin, ids):
    ends = {"source_id": "notes", "target_id": "base", "association_type": "semantic"}
    admin.post("/graph/relations", **ends)
    relation = admin.post("/graph/relations", **ends, weight=3)
    admin.put("/wisunits/notes", updates={"tags": ["edited"]})
    first = admin.get("/wisunits/notes/neighbours")["items"][0]
    assert (first["relation"], relation["weight"]) == (relation, 3)
    for change, refusal in [
        ({"target_id": "nothing"}, (404, "KA_002")),
        ({"association_type": "depends_on"}, (400, "invalid_request")),
        ({"association_type": "a`b"}, (400, "invalid_request")),
    ]:
        assert admin.request("POST", "/graph/relations", ends | change).refusal == refusal
    admin.delete(f"/graph/relations/{relation['relation_id']}")
    assert names(admin.get("/wisunits/notes/neighbours")["items"]) == ["app"]


def test_graphml_opens_in_networkx(agent, ids):
    graph = networkx.read_graphml(io.BytesIO(agent.request("GET", "/graph/export").content))
    assert (len(graph.nodes), len(graph.edges)) == (4, 3)
    assert graph.nodes[ids[0]]["title"] == AWKWARD.replace("\x08", "\ufffd")
    assert [d["weight"] for *_, d in graph.edges(data=True) if d["type"] == "cites"] == [0.5]


def test_cypher_keeps_text_inside_its_strings(agent, ids):
    script = agent.request("GET", "/graph/export?format=cypher").content.decode()
    string = r'"(?:[^"\\]|\\.)*"'
    assert AWKWARD in map(json.loads, re.findall(string, script))
    shapes = {line.split()[0] for line in re.sub(string, "", script).split(";") if line.strip()}
    assert (shapes, script.count("`DEPENDS_ON`")) == ({"CREATE", "MERGE", "MATCH"}, 2)


def test_a_relations_type_may_be_in_any_language(admin):
    kinds, target = ["引用", "is part of"], publish(admin)
    unit = publish(admin, relations=[{"type": kind, "target": target} for kind in kinds])
    steps = admin.get(f"/wisunits/{unit}/neighbours")["items"]
    assert set(kinds) <= {step["relation"]["association_type"] for step in steps}
