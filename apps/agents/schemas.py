"""Checks arguments against a tool's JSON Schema.

Agents supply both, so a check fetches nothing and gives up rather than run long.
"""

import json
import math
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import regex
from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry

from apps.core import payloads

_SECONDS = 1.0
_LARGEST_SCHEMA = 256 * 1024
_LARGEST_KEPT = 8 * 1024
_MOST_REPEATS = 100_000
_deadline: ContextVar[float] = ContextVar("deadline")


@dataclass(frozen=True)
class Fit:
    problem: str = ""
    # The schema could not be applied, so nothing is known about the arguments.
    unchecked: bool = False


def flaw_in(schema: dict[str, Any]) -> str:
    if len(payloads.dumps(schema)) > _LARGEST_SCHEMA:
        return "It may be 256 KiB at most."
    if _has_crowded_set(schema):
        return "`type` and `required` list names, not objects."
    try:
        # No format checker: it would refuse patterns that are valid in JavaScript alone.
        _dialect(schema).check_schema(schema, format_checker=None)
    except SchemaError as error:
        return payloads.shorten(f"{error.json_path}: {error.message}", 300)
    except ValueError as error:
        return f"$schema: {error}"
    except RecursionError:
        return "It is nested too deeply."
    return ""


def check(schema: dict[str, Any], arguments: dict[str, Any]) -> Fit:
    _deadline.set(time.monotonic() + _SECONDS)
    try:
        text = payloads.dumps(schema)
        build = _validator if len(text) <= _LARGEST_KEPT else _validator.__wrapped__
        if (validator := build(text)) is None:
            return Fit(unchecked=True)
        error = best_match(validator.iter_errors(arguments))
    except Exception:
        return Fit(unchecked=True)
    return Fit() if error is None else Fit(payloads.shorten(_describe(error), 400))


@lru_cache(maxsize=512)
def _validator(text: str) -> Any:
    schema = json.loads(text)
    if {"unevaluatedProperties", "patternProperties"} <= set(payloads.strings(schema)):
        # The library matches those patterns itself, where no time limit reaches.
        return None
    return _bounded(_dialect(schema))(_one_dialect(schema), registry=Registry())


def _describe(error: ValidationError) -> str:
    where = ".".join(map(str, error.absolute_path)) or "arguments"
    if error.validator in ("required", "additionalProperties"):
        return f"{where}: {error.message}"
    # The library's other messages quote the value, which may be a secret.
    return f"{where}: must fit {error.validator} {payloads.dumps(error.validator_value)}"


def _dialect(schema: dict[str, Any]) -> Any:
    if not isinstance(schema.get("$schema", ""), str):
        return Draft202012Validator
    return validators.validator_for(schema, default=Draft202012Validator)


def _has_crowded_set(schema: Any) -> bool:
    """The meta-schema would compare every pair in such a list before refusing it."""
    if isinstance(schema, dict):
        sets = [schema.get(keyword) for keyword in ("type", "required")]
        if any(isinstance(s, list) and sum(not isinstance(n, str) for n in s) > 20 for s in sets):
            return True
        schema = list(schema.values())
    return isinstance(schema, list) and any(map(_has_crowded_set, schema))


def _one_dialect(schema: Any) -> Any:
    """On meeting `$schema`, the library would switch back to its own, unbounded validator."""
    if isinstance(schema, list):
        return [_one_dialect(item) for item in schema]
    if isinstance(schema, dict):
        return {
            key: _one_dialect(value)
            for key, value in schema.items()
            if not (key == "$schema" and isinstance(value, str))
        }
    return schema


@cache
def _bounded(dialect: Any) -> Any:
    keywords = dialect.VALIDATORS | {
        "pattern": _pattern,
        "patternProperties": _pattern_properties,
        "additionalProperties": _additional_properties,
        "uniqueItems": _unique_items,
    }
    timed = {name: _timed(keyword) for name, keyword in keywords.items()}
    return validators.extend(dialect, timed)  # type: ignore[no-untyped-call]


def _time_left() -> float:
    if (left := _deadline.get() - time.monotonic()) <= 0:
        raise TimeoutError
    return left


def _timed(keyword: Callable[..., Any]) -> Callable[..., Any]:
    def apply(*args: Any) -> Any:
        _time_left()
        return keyword(*args)

    return apply


def _matches(pattern: str, text: str) -> bool:
    # Compiling unrolls nested counts, and the time limit does not cover that.
    counts = regex.findall(r"\)\??\{(\d+)", pattern), regex.findall(r"\{(\d+)", pattern)
    nested, every = ([max(1, int(count)) for count in found] for found in counts)
    if math.prod(nested) * max(every, default=1) > _MOST_REPEATS:
        raise TimeoutError
    return regex.search(pattern, text, timeout=_time_left(), concurrent=True) is not None


def _pattern(validator: Any, pattern: str, value: Any, schema: Any) -> Iterator[ValidationError]:
    if isinstance(value, str) and not _matches(pattern, value):
        yield ValidationError("does not match")


def _pattern_properties(
    validator: Any, patterns: dict[str, Any], value: Any, schema: Any
) -> Iterator[ValidationError]:
    for pattern, inner in patterns.items() if isinstance(value, dict) else ():
        for name in value:
            if _matches(pattern, name):
                yield from validator.descend(value[name], inner, path=name)


def _additional_properties(
    validator: Any, inner: Any, value: Any, schema: Any
) -> Iterator[ValidationError]:
    for name in value if isinstance(value, dict) else ():
        patterns = schema.get("patternProperties", ())
        if name in schema.get("properties", ()) or any(_matches(p, name) for p in patterns):
            continue
        if inner is False:
            yield ValidationError(f"{name!r} is not allowed")
        else:
            yield from validator.descend(value[name], inner, path=name)


def _unique_items(
    validator: Any, unique: bool, value: Any, schema: Any
) -> Iterator[ValidationError]:
    # The library compares every pair of objects.
    if unique and isinstance(value, list) and len(set(map(payloads.canonical, value))) < len(value):
        yield ValidationError("has repeated items")
