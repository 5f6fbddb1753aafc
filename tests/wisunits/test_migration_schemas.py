"""Compatibility, without a database."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from apps.wisunits.migrating.compatibility import of_schemas
from apps.wisunits.migrating.schemas import accepts

BACK, FORWARD, NONE = "backward_compatible", "forward_compatible", "incompatible"
A = {"name": "a", "type": "float", "required": True, "unit": "mm"}
B = {"name": "b", "type": "string"}
TEXT, WHOLE = {"type": "string"}, {"type": "integer"}


def fields(*each, **rest):
    return {"fields": list(each)} | rest


def record(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def unit(schema=None, **api):
    return {"layer_1": {"agent_api": api}, "layer_2": {"schema": schema or {}}}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (fields(A, B, version="1"), fields(B | {"description": "B"}, A, version="2"), BACK),
        ({}, fields(B), BACK),
        ({}, fields(A), FORWARD),
        (fields(A), fields(A, B), BACK),
        (fields(B), fields(A, B), FORWARD),
        (fields(A, B), fields(B), BACK),
        (fields(B), fields(B | {"required": True}), FORWARD),
        (fields(A), fields(A | {"name": "c"}), NONE),
        (fields(A), fields(A | {"type": "string"}), NONE),
        (fields(A), fields(A | {"type": "int"}), FORWARD),
        (fields(A), fields(A | {"unit": "inch"}), NONE),
        (fields(A | {"type": "date"}), fields(A | {"type": "time"}), NONE),
        (
            fields(B | {"type": "enum", "values": [1]}),
            fields(B | {"type": "enum", "values": [1, 2]}),
            BACK,
        ),
        (fields(B), fields(B, B), NONE),
        (fields(B), {"fields": "b"}, NONE),
        (fields(B), record(b=TEXT), BACK),
        (record(a=TEXT), record(a=TEXT, b=WHOLE), BACK),
        (record(a=TEXT), record("b", a=TEXT, b=WHOLE), FORWARD),
        (record(a=TEXT), record() | {"additionalProperties": False}, FORWARD),
        ({"type": "object"}, record(a=TEXT), FORWARD),
        (record(title=TEXT), record(title=WHOLE), NONE),
        (record(a={"items": WHOLE}), record(a={"items": {"type": "number"}}), BACK),
        (record(a={"maximum": 5}), record(a={"maximum": 4}), FORWARD),
        (record(a={"pattern": "a"}), record(a={"pattern": "b"}), NONE),
        (record(a={"const": 1}), record(a={"const": True}), NONE),
        ({"oneOf": [TEXT]}, {"oneOf": [TEXT, WHOLE]}, NONE),
        (
            {"$ref": "#/$defs/a", "$defs": {"a": TEXT}},
            {"$ref": "#/$defs/a", "$defs": {"a": WHOLE}},
            NONE,
        ),
        (record("a", b={"not": {"$ref": "#"}}), record(b={"not": {"$ref": "#"}}), NONE),
        ({"weight": "float"}, {"weight": "string"}, NONE),
        ({"type": 1}, {"type": [[]]}, NONE),
    ],
)
def test_a_units_schema(old, new, expected):
    assert of_schemas(unit(old), unit(new)) == expected


def test_an_api_may_ask_for_less_and_promise_more():
    less, more = record(a=TEXT), record("a", a=TEXT)
    assert of_schemas(unit(input_schema=more), unit(input_schema=less)) == BACK
    assert of_schemas(unit(output_schema=more), unit(output_schema=less)) == FORWARD
    both = [unit(input_schema=each, output_schema=each) for each in (less, more)]
    assert of_schemas(*both) == NONE


SCALARS = [None, True, 0, 1, 2.5, "", "ab"]
DATA = [*SCALARS, *([x] for x in SCALARS), *({k: x} for k in "ab" for x in SCALARS), {}, []]


def schemas(inner):
    parts = {
        "type": st.sampled_from(["integer", "number", "string", "object", ["array", "null"]]),
        "enum": st.lists(st.sampled_from(SCALARS), max_size=3),
        "minimum": st.integers(0, 2),
        "maxLength": st.integers(0, 2),
        "required": st.sampled_from([[], ["a"]]),
        "items": inner,
        "properties": st.dictionaries(st.sampled_from("ab"), inner),
    }
    names = st.lists(st.sampled_from(list(parts)), max_size=2)
    return st.builds(
        lambda some, extra: some | {"additionalProperties": extra},
        names.flatmap(lambda chosen: st.fixed_dictionaries({n: parts[n] for n in chosen})),
        inner,
    )


SCHEMAS = schemas(st.booleans() | schemas(st.booleans()))


@settings(max_examples=150)
@given(SCHEMAS, SCHEMAS)
def test_what_is_called_compatible_is_so_for_a_validator(one, other):
    for reader, writer in (one, other), (one, one | other), (one | other, one):
        reads, writes = (Draft202012Validator(each).is_valid for each in (reader, writer))
        refused = [value for value in DATA if writes(value) and not reads(value)]
        assert not (refused and accepts(reader, writer))
