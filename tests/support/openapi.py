"""What the OpenAPI schema promises to clients, and whether a later one keeps it.

`python -m tests.support.openapi` renews the baseline.
"""

import argparse
import json
import os
import sys
from functools import cache
from pathlib import Path

BASELINE = Path(__file__).parent.parent / "contracts" / "openapi.json"

_PROSE = {"description", "title", "example", "deprecated", "readOnly", "writeOnly"}
_NESTED = {"$ref", "properties", "required", "items", "additionalProperties", "allOf", "oneOf"}
_LEAST, _MOST = ("minimum", "minLength", "minItems"), ("maximum", "maxLength", "maxItems")
_COMPARED = {"type", "nullable", "enum", "fields", "items", "values", "oneOf", "ref", "default"}


@cache
def current():
    from drf_spectacular.generators import SchemaGenerator
    from drf_spectacular.renderers import OpenApiJsonRenderer

    return json.loads(
        OpenApiJsonRenderer().render(SchemaGenerator().get_schema(public=True), {}, {})
    )


def promises(schema):
    """The schema without its prose. A shape is `#Name`, a bare type, or a dict."""
    operations = {
        f"{verb.upper()} {path}": _operation(operation)
        for path, verbs in schema["paths"].items()
        for verb, operation in verbs.items()
    }
    shapes = {name: _shape(each) for name, each in schema["components"]["schemas"].items()}
    return {"operations": operations, "shapes": shapes}


def _operation(operation):
    def media(holder):
        return {kind: _shape(each["schema"]) for kind, each in holder.get("content", {}).items()}

    body = operation.get("requestBody", {})
    parameters = {
        _field(f"{each['in']} {each['name']}", each.get("required")): _shape(each["schema"])
        for each in operation.get("parameters", ())
    }
    parts = {
        # It is also the operation's topic on the socket.
        "id": operation["operationId"],
        "keys": sorted(name for way in operation.get("security", ()) for name in way),
        "parameters": parameters,
        "body": media(body),
        "needs_body": body.get("required"),
        "replies": {status: media(reply) for status, reply in operation["responses"].items()},
    }
    return {name: part for name, part in parts.items() if part}


def _field(name, is_required):
    return name if is_required else f"{name}?"


def _shape(schema):
    shape = {k: v for k, v in schema.items() if k not in _PROSE | _NESTED and k[:2] != "x-"}
    if "allOf" in schema:
        (inner,) = schema["allOf"]
        schema = schema | inner
    if "$ref" in schema:
        shape["ref"] = schema["$ref"].rpartition("/")[2]
    if "properties" in schema:
        required = schema.get("required", ())
        fields = schema["properties"].items()
        shape["fields"] = {_field(name, name in required): _shape(each) for name, each in fields}
    if schema.get("items"):
        shape["items"] = _shape(schema["items"])
    if (values := schema.get("additionalProperties")) is False:
        shape["closed"] = True
    elif isinstance(values, dict) and values:
        shape["values"] = _shape(values)
    if "oneOf" in schema:
        shape["oneOf"] = [_shape(each) for each in schema["oneOf"]]
    if shape.keys() == {"ref"}:
        return f"#{shape['ref']}"
    return shape["type"] if shape.keys() == {"type"} else shape


def breaks(old, new):
    """What a client of `old` would trip over in `new`, in sentences."""
    comparison, found = _Comparison(old["shapes"], new["shapes"]), []
    for route, was in old["operations"].items():
        now = new["operations"].get(route)
        problems = comparison.operation(was, now) if now else ["it is gone"]
        found += [f"{route}: {problem}" for problem in problems]
    return found


class _Comparison:
    def __init__(self, old_shapes, new_shapes):
        self._old, self._new = old_shapes, new_shapes

    def operation(self, was, now):
        if was["id"] != now["id"]:
            yield f"its id was {was['id']}"
        if "keys" in now and "keys" not in was:
            yield "it now needs a key"
        elif "keys" in now:
            yield from (f"the key {k} is gone" for k in was["keys"] if k not in now["keys"])
        if now.get("needs_body") and not was.get("needs_body"):
            yield "body is now required"
        yield from self._fields(was.get("parameters", {}), now.get("parameters", {}), "", True, ())
        yield from self._media(was.get("body", {}), now.get("body", {}), "body", True)
        for status, media in was["replies"].items():
            if status in now["replies"]:
                yield from self._media(media, now["replies"][status], f"reply {status}", False)
            else:
                yield f"reply {status} is gone"

    def _media(self, was, now, where, is_input):
        for kind, shape in was.items():
            if kind in now:
                yield from self._shapes(shape, now[kind], where, is_input, ())
            else:
                yield f"{where} as {kind} is gone"

    def _fields(self, was, now, prefix, is_input, seen):
        was, now = (
            {k.removesuffix("?"): (k[-1] != "?", v) for k, v in d.items()} for d in (was, now)
        )
        for name, (was_required, shape) in was.items():
            if name not in now:
                yield f"{prefix}{name} is gone"
                continue
            if was_required and not now[name][0] and not is_input:
                yield f"{prefix}{name} may now be missing"
            yield from self._shapes(shape, now[name][1], prefix + name, is_input, seen)
        for name, (is_required, _) in now.items():
            if is_input and is_required and not (name in was and was[name][0]):
                yield f"{prefix}{name} is now required"

    def _shapes(self, was, now, where, is_input, seen):
        """Names of shapes are not on the wire, so they may change."""
        if (was, now) in seen:
            return
        seen = (*seen, (was, now))
        was, now = _whole(was, self._old), _whole(now, self._new)
        # What is sent must fit what reads it: the hub reads inputs, and the client replies.
        sent, read = (was, now) if is_input else (now, was)
        if "oneOf" in was or "oneOf" in now:
            for choice in sent.get("oneOf", [sent]):
                pairs = [(choice, each) for each in read.get("oneOf", [read])]
                pairs = pairs if is_input else [pair[::-1] for pair in pairs]
                if all(any(self._shapes(*pair, where, is_input, seen)) for pair in pairs):
                    yield f"{where} has other alternatives"
        elif read.get("type") not in (None, sent.get("type")):
            yield f"{where} was {was.get('type', 'anything')}, and is {now.get('type', 'anything')}"
            return
        if sent.get("nullable") and not read.get("nullable") and read.keys() & {"type", "oneOf"}:
            yield f"{where} {'may no longer' if is_input else 'may now'} be null"
        # So that a keyword which this does not know cannot change unnoticed.
        for keyword in read.keys() - {*_COMPARED, *_LEAST, *_MOST}:
            if read[keyword] != sent.get(keyword) and (is_input or keyword == "format"):
                yield f"{where} has another {keyword}"
        if is_input:
            yield from (f"{where} {problem}" for problem in _narrowing(was, now))
        if "oneOf" in was or "oneOf" in now:
            return
        if "fields" in read:
            fields = was.get("fields", {}), now.get("fields", {})
            yield from self._fields(*fields, f"{where}.", is_input, seen)
        for part in read.keys() & {"items", "values"}:
            yield from self._shapes(
                was.get(part, {}), now.get(part, {}), f"{where}[]", is_input, seen
            )


def _whole(shape, named):
    if isinstance(shape, str):
        shape = {"ref": shape[1:]} if shape[0] == "#" else {"type": shape}
    return _whole(named[shape["ref"]], named) | shape if "ref" in shape else shape


def _narrowing(was, now):
    for keyword in _LEAST:
        if keyword in now and now[keyword] > was.get(keyword, float("-inf")):
            yield f"has a higher {keyword}"
    for keyword in _MOST:
        if keyword in now and now[keyword] < was.get(keyword, float("inf")):
            yield f"has a lower {keyword}"
    if "enum" in now and ("enum" not in was or any(v not in now["enum"] for v in was["enum"])):
        yield "takes fewer values"
    if "default" in was and was["default"] != now.get("default"):
        yield "has another default"


def dumps(promised):
    """One line for each operation and shape, which keeps the file and its diffs short."""

    def lines(entries):
        text = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False).encode
        return ",\n".join(f"{text(name)}:{text(entries[name])}" for name in sorted(entries))

    parts = ",\n".join(f'"{name}":{{\n{lines(entries)}\n}}' for name, entries in promised.items())
    return f"{{\n{parts}\n}}\n"


def renew(path, schema, *, force=False):
    """Returns the breaks. With any, only `force` writes the file."""
    new = promises(schema)
    found = breaks(json.loads(path.read_text("utf-8")), new) if path.exists() else []
    if force or not found:
        path.write_text(dumps(new), "utf-8")
    return found


def main():
    import django

    parser = argparse.ArgumentParser(description="Renew the OpenAPI baseline.")
    parser.add_argument("--force", action="store_true", help="even if that breaks clients")
    force = parser.parse_args().force
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    found = renew(BASELINE, current(), force=force)
    print(*found, sep="\n", end="\n" if found else "")
    if found and not force:
        sys.exit("That would break clients, so the baseline is as it was. FORCE=1 overrules this.")
    print(f"Renewed {BASELINE.name}.")


if __name__ == "__main__":
    main()
