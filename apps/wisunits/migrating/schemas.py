"""Whether one schema accepts all the data that another does. In doubt, it does not."""

import operator
from collections.abc import Iterator
from typing import Any

from apps.core.payloads import canonical

Schema = dict[str, Any]

_NOTES = {"title", "description", "examples", "default", "deprecated", "$comment", "version"}
_BOUNDS = {
    **dict.fromkeys(["minimum", "exclusiveMinimum", "minLength", "minItems"], operator.le),
    **dict.fromkeys(["maximum", "exclusiveMaximum", "maxLength", "maxItems"], operator.ge),
}
# Dropping one of these lets more through. Two different ones cannot be compared.
_DEMANDS = ("pattern", "format", "multipleOf", "uniqueItems")
_KNOWN = {"type", "enum", "const", "items", "properties", "required", "additionalProperties"}
_KNOWN |= {*_BOUNDS, *_DEMANDS}
# What these mean depends on the keywords beside them.
_ENTANGLED = {"patternProperties", "unevaluatedProperties", "unevaluatedItems"}
_TYPES = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    list: "array",
    dict: "object",
    type(None): "null",
}
_FIELD_TYPES = {kind.__name__: name for kind, name in _TYPES.items()}
_FIELD_TYPES |= {name: name for name in _TYPES.values()} | {"text": "string", "double": "number"}


class _Doubt(Exception):
    """The schema is not of a form that is understood."""


def accepts(reader: Schema, writer: Schema) -> bool:
    """Both are JSON Schema or have `fields`. Data is taken to hold only declared properties."""
    if canonical(reader) == canonical(writer):
        return True
    try:
        if "fields" in reader or "fields" in writer:
            reader, writer = _from_fields(reader), _from_fields(writer)
        # Definitions must be equal, but any other target of a reference may have changed.
        references = [*_references(reader), *_references(writer)]
        if not all(each.startswith(("#/$defs/", "#/definitions/")) for each in references):
            return False
        return _accepts(reader, writer)
    except _Doubt:
        return False


def _from_fields(schema: Schema) -> Schema:
    if not schema.keys().isdisjoint({"properties", "required"}):
        if "fields" in schema:
            raise _Doubt
        return schema
    properties, required = {}, []
    for field in _member(schema, "fields", list, []):
        name = _member(field, "name", str, None)
        if name in properties:
            raise _Doubt
        required += [name] if _member(field, "required", bool, False) else []
        properties[name] = _from_field(field)
    rest = {key: value for key, value in schema.items() if key != "fields"}
    return {"type": "object"} | rest | {"properties": properties, "required": required}


def _from_field(field: Schema) -> Schema:
    """What JSON Schema has no word for, such as `unit`, stays as an unknown keyword."""
    schema = {k: v for k, v in field.items() if k not in ("name", "required", "type", "values")}
    if "values" in field:
        schema["enum"] = field["values"]
    kind = _member(field, "type", str, "")
    if kind in _FIELD_TYPES:
        schema["type"] = _FIELD_TYPES[kind]
    elif kind and (kind != "enum" or "enum" not in schema):
        schema["field type"] = kind
    return schema


def _accepts(reader: Any, writer: Any) -> bool:
    if writer is False or reader is True or reader == {}:
        return True
    if reader is False:
        return False
    reader, writer = _plain(reader), _plain(writer)
    if canonical(reader) == canonical(writer):
        return True
    unknown = _unknown(writer)
    if canonical(_unknown(reader)) != canonical(unknown) or unknown.keys() & _ENTANGLED:
        return False
    return (
        _accepts_values(reader, writer)
        and all(_is_looser(name, reader, writer) for name in _BOUNDS if name in reader)
        and all(canonical(reader[n]) == canonical(writer.get(n)) for n in _DEMANDS if n in reader)
        and ("items" not in reader or _accepts(reader["items"], writer.get("items", True)))
        and _accepts_members(reader, writer)
    )


def _accepts_values(reader: Schema, writer: Schema) -> bool:
    allowed, sent = _values(reader), _values(writer)
    if allowed is not None and (sent is None or not sent.keys() <= allowed.keys()):
        return False
    types = _types(writer) if sent is None else {_TYPES[type(value)] for value in sent.values()}
    return types <= _types(reader)


def _accepts_members(reader: Schema, writer: Schema) -> bool:
    if not _names(reader, "required") <= _names(writer, "required"):
        return False
    read, written = (_member(each, "properties", dict, {}) for each in (reader, writer))
    # Keywords that are not understood may declare properties too.
    is_open = "properties" not in writer or bool(_unknown(writer).keys() - {"$schema", "$id"})
    tolerated = reader.get("additionalProperties", True)
    extra = writer.get("additionalProperties", is_open)
    undeclared = dict.fromkeys(_names(writer, "required"), True)
    written = undeclared | written
    return _accepts(tolerated, extra) and all(
        _accepts(read.get(name, tolerated), written.get(name, extra)) for name in read | written
    )


def _is_looser(bound: str, reader: Schema, writer: Schema) -> bool:
    pair: list[Any] = [reader[bound], writer.get(bound)]
    return all(type(each) in (int, float) for each in pair) and bool(_BOUNDS[bound](*pair))


def _plain(schema: Any) -> Schema:
    if schema is True:
        return {}
    if not isinstance(schema, dict):
        raise _Doubt
    return {key: value for key, value in schema.items() if key not in _NOTES}


def _unknown(schema: Schema) -> Schema:
    return {key: value for key, value in schema.items() if key not in _KNOWN}


def _values(schema: Schema) -> dict[str, Any] | None:
    if "const" in schema and "enum" in schema:
        raise _Doubt
    if "const" in schema:
        return {canonical(schema["const"]): schema["const"]}
    return (
        {canonical(v): v for v in _member(schema, "enum", list, [])} if "enum" in schema else None
    )


def _types(schema: Schema) -> set[str]:
    if "type" not in schema:
        return set(_TYPES.values())
    types = {schema["type"]} if isinstance(schema["type"], str) else _names(schema, "type")
    if not types <= set(_TYPES.values()):
        raise _Doubt
    return types | {"integer"} if "number" in types else types


def _names(schema: Schema, keyword: str) -> set[str]:
    names = _member(schema, keyword, list, [])
    if not all(isinstance(name, str) for name in names):
        raise _Doubt
    return set(names)


def _member(schema: Any, name: str, kind: type, default: Any) -> Any:
    if not isinstance(schema, dict) or not isinstance(value := schema.get(name, default), kind):
        raise _Doubt
    return value


def _references(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            if key in ("$ref", "$dynamicRef", "$recursiveRef") and isinstance(item, str):
                yield item
            yield from _references(item)
    elif isinstance(value, list):
        for item in value:
            yield from _references(item)
