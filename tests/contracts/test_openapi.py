import json
from copy import deepcopy

import pytest

from tests.support import openapi

GONE = object()
TEXT = {"type": "string"}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def carrying(schema):
    return {"content": {"application/json": {"schema": schema}}}


SMALL = {
    "paths": {
        "/jobs": {
            "get": {
                "operationId": "jobs.list",
                "parameters": [
                    {"in": "query", "name": "limit", "schema": {"type": "integer", "maximum": 9}}
                ],
                "responses": {"200": carrying({"type": "array", "items": ref("Job")})},
            },
            "post": {
                "operationId": "jobs.add",
                "security": [{"bearer": []}, {"header": []}],
                "requestBody": carrying(ref("Ask")),
                "responses": {"201": carrying(ref("Job")), "default": carrying(TEXT)},
            },
        }
    },
    "components": {
        "schemas": {
            "Ask": {
                "type": "object",
                "required": ["title"],
                "properties": {
                    "title": {"type": "string", "maxLength": 9},
                    "kind": {"type": "string", "enum": ["a", "b"], "default": "a"},
                    "note": {"type": "string", "nullable": True},
                    "tags": {"type": "array", "items": {"type": "string"}},
                    "link": {"oneOf": [{"type": "string"}, {"type": "integer"}]},
                    "data": {},
                },
            },
            "Job": {
                "type": "object",
                "required": ["id", "state"],
                "properties": {
                    "id": {"type": "string", "format": "uuid"},
                    "state": {"type": "string", "enum": ["open"]},
                    "sums": {"type": "object", "additionalProperties": {"type": "integer"}},
                    "parent": {"allOf": [ref("Job")], "nullable": True},
                    "more": {},
                },
            },
        }
    },
}
LIST, ADD = "paths /jobs get", "paths /jobs post"
ASK, JOB = "components schemas Ask", "components schemas Job"


def changed(place, value):
    node = schema = deepcopy(SMALL)
    *parents, last = [int(step) if step == "0" else step for step in place.split()]
    for step in parents:
        node = node[step]
    if value is GONE:
        del node[last]
    else:
        node[last] = value
    return schema


def breaks(schema):
    return openapi.breaks(openapi.promises(SMALL), openapi.promises(schema))


def test_the_schema_only_grows():
    baseline = json.loads(openapi.BASELINE.read_text("utf-8"))
    assert len(baseline["operations"]) > 150
    assert openapi.breaks(baseline, openapi.promises(openapi.current())) == []


@pytest.mark.parametrize(
    ("place", "value", "said"),
    [
        ("paths /jobs", GONE, "GET /jobs: it is gone"),
        (ADD, GONE, "POST /jobs: it is gone"),
        (f"{ADD} operationId", "jobs.create", "its id was jobs.add"),
        (f"{ADD} security", [{"bearer": []}], "the key header is gone"),
        (f"{LIST} security", [{"bearer": []}], "it now needs a key"),
        (f"{LIST} parameters", [], "query limit is gone"),
        (f"{LIST} parameters 0 in", "header", "query limit is gone"),
        (f"{LIST} parameters 0 required", True, "query limit is now required"),
        (f"{LIST} parameters 0 schema maximum", 8, "query limit has a lower maximum"),
        (f"{LIST} parameters 0 schema minimum", 1, "query limit has a higher minimum"),
        (f"{LIST} parameters 0 schema type", "string", "was integer, and is string"),
        (f"{ADD} requestBody", GONE, "body as application/json is gone"),
        (f"{ADD} requestBody required", True, "body is now required"),
        (f"{ASK} properties note", GONE, "body.note is gone"),
        (f"{ASK} required", ["title", "note"], "body.note is now required"),
        (f"{ASK} additionalProperties", False, "body has another closed"),
        (f"{ASK} properties title maxLength", 8, "body.title has a lower maxLength"),
        (f"{ASK} properties title pattern", "^a", "body.title has another pattern"),
        (f"{ASK} properties title format", "uri", "body.title has another format"),
        (f"{ASK} properties title enum", ["a"], "body.title takes fewer values"),
        (f"{ASK} properties kind enum", ["a", "c"], "body.kind takes fewer values"),
        (f"{ASK} properties kind default", "b", "body.kind has another default"),
        (f"{ASK} properties note nullable", GONE, "body.note may no longer be null"),
        (f"{ASK} properties tags maxItems", 9, "body.tags has a lower maxItems"),
        (f"{ASK} properties tags items minLength", 1, "body.tags[] has a higher minLength"),
        (f"{ASK} properties link", TEXT, "body.link has other alternatives"),
        (f"{ASK} properties data", TEXT, "body.data was anything, and is string"),
        (f"{ADD} responses 201", GONE, "reply 201 is gone"),
        (f"{ADD} responses default content", {}, "reply default as application/json is gone"),
        (f"{JOB} properties sums", GONE, "reply 200[].sums is gone"),
        (f"{JOB} required", ["id"], "reply 201.state may now be missing"),
        (f"{JOB} properties id nullable", True, "reply 201.id may now be null"),
        (f"{JOB} properties id format", GONE, "reply 201.id has another format"),
        (f"{JOB} properties id", {}, "reply 201.id was string, and is anything"),
        (f"{JOB} properties parent", ref("Ask"), "reply 201.parent.id is gone"),
        (f"{JOB} properties sums additionalProperties", TEXT, "sums[] was integer, and is string"),
    ],
)
def test_each_kind_of_break_is_caught(place, value, said):
    assert said in "\n".join(breaks(changed(place, value)))


def test_a_new_field_may_be_required_of_the_hub_but_not_of_a_client():
    schema = deepcopy(SMALL)
    for shape in schema["components"]["schemas"].values():
        shape["properties"]["new"] = TEXT
        shape["required"].append("new")
    assert breaks(schema) == ["POST /jobs: body.new is now required"]


@pytest.mark.parametrize(
    ("place", "value"),
    [
        ("paths /more", SMALL["paths"]["/jobs"]),
        (f"{ADD} responses 202", carrying(TEXT)),
        (f"{ADD} requestBody", carrying(SMALL["components"]["schemas"]["Ask"])),
        (f"{LIST} parameters 0 schema maximum", 10),
        (f"{ASK} required", []),
        (f"{ASK} properties new", TEXT),
        (f"{ASK} properties title", {"description": "Anything at all."}),
        (f"{ASK} properties title", {"oneOf": [TEXT, {"type": "integer"}]}),
        (f"{ASK} properties kind enum", ["a", "b", "c"]),
        (f"{JOB} properties state enum", ["open", "done"]),
        (f"{JOB} properties parent nullable", GONE),
        (f"{JOB} properties more", TEXT),
    ],
)
def test_growth_is_no_break(place, value):
    assert breaks(changed(place, value)) == []


def test_the_baseline_shrinks_only_by_force(tmp_path):
    path, smaller = tmp_path / "baseline.json", changed(ADD, GONE)
    assert openapi.renew(path, smaller) == openapi.renew(path, SMALL) == []
    assert openapi.renew(path, smaller) == ["POST /jobs: it is gone"]
    assert json.loads(path.read_text()) == openapi.promises(SMALL)
    openapi.renew(path, smaller, force=True)
    assert json.loads(path.read_text()) == openapi.promises(smaller)
