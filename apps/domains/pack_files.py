"""Reading a pack's YAML. A mistake is reported with its line. No database is needed."""

import json
import math
import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import regex
from jsonschema import Draft202012Validator, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.events import AliasEvent

from apps.agents import schemas
from apps.core import limits, payloads
from apps.core.errors import Invalid
from apps.domains import files
from apps.domains.pack_format import SCHEMA, Pack, PackRule, UnitTerms
from apps.policy import yaml_lines
from apps.policy.conditions import Condition
from apps.safety import Category, Kind, registry
from apps.safety.described import Described, Description

LONGEST = 100_000

_FOLDER = Path(__file__).parent / "packs"
_MAY_BE_NAMED = (Category.payment, Category.government_id, Category.personal)
_TESTS = ("tool", "outside", "writes", "finds", "large", "listed", "condition")
_MOST_REPEATS = 10**6


class _Wrong(Exception):
    def __init__(self, cause: str, *path: str | int) -> None:
        self.cause, self.path = cause, path


@cache
def shipped_names() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.yaml"))


@cache
def shipped(name: str) -> Pack:
    return load((_FOLDER / f"{name}.yaml").read_text(encoding="utf-8"), f"{name}.yaml")


@lru_cache(maxsize=128)
def load(text: str, file: str) -> Pack:
    text = text.removeprefix("\ufeff")
    tree = _parsed(text, file)
    try:
        return _pack(_plain(tree), text)
    except _Wrong as wrong:
        where = ".".join(step for step in wrong.path if isinstance(step, str))
        cause = f"{where}: {wrong.cause}" if where else wrong.cause
        raise files.mistake(file, yaml_lines.of_path(tree, wrong.path), cause) from None


def _parsed(text: str, file: str) -> Any:
    if len(text) > LONGEST:
        raise files.mistake(file, 1, f"A pack has {LONGEST:,} characters at most.")
    yaml, line = YAML(), 0
    yaml.max_depth = limits.NESTING
    try:
        for event in YAML().parse(text):
            line = event.start_mark.line
            # A few aliases can stand for a billion values.
            if isinstance(event, AliasEvent) or getattr(event, "tag", None):
                raise files.mistake(file, line + 1, "A pack has no aliases or tags.")
        line = 0
        return yaml.load(text)
    except YAMLError as error:
        raise files.mistake(file, *yaml_lines.of_error(error, text)) from None
    except Invalid:
        raise
    except Exception as error:
        # For a bad escape, date or directive the library raises whatever comes.
        raise files.mistake(file, line + 1, f"A value cannot be read: {error!r}") from None


def _plain(node: Any, *path: str | int) -> Any:
    if isinstance(node, dict):
        if not all(isinstance(key, str) and payloads.is_storable(key) for key in node):
            raise _Wrong("Every key must be text.", *path)
        return {str(key): _plain(value, *path, key) for key, value in node.items()}
    if isinstance(node, list):
        return [_plain(item, *path, index) for index, item in enumerate(node)]
    try:
        if payloads.is_storable(node):
            return json.loads(json.dumps(node, allow_nan=False))
    except (TypeError, ValueError):
        pass
    raise _Wrong("It must be text, a number, true or false. Put a date in quotes.", *path)


def _pack(given: Any, source: str) -> Pack:
    if not isinstance(given, dict):
        raise _Wrong("A pack starts with `name:` and `title:`.")
    errors = Draft202012Validator(SCHEMA).iter_errors(given)
    # A misspelt key is also a missing one, and its own line is the one to show.
    if error := min(errors, key=lambda each: each.validator == "required", default=None):
        raise _explained(error)
    labels: dict[str, str] = {}
    detectors = list(_detectors(given.get("detectors", ()), labels))
    rules = [_rule(index, given, labels) for index in range(len(given.get("rules", ())))]
    if "amount" in given and not any(rule.large for rule in rules):
        raise _Wrong("No rule uses it. Give one `large: true`.", "amount")
    if not (labels or rules or "units" in given):
        raise _Wrong("A pack needs detectors, rules or units.")
    read: dict[str, Any] = {"detectors": detectors, "labels": labels}
    read |= {"rules": rules, "units": _units(given)}
    read |= {name: int(given[name]) for name in given.keys() & {"access_minutes", "retention_days"}}
    if "amount" in given:
        read["amount"] = Decimal(str(given["amount"]))
    return Pack(**given | read, source=source)


def _detectors(entries: list[dict[str, Any]], labels: dict[str, str]) -> Iterator[Description]:
    for index, entry in enumerate(entries):
        slug, at = entry["kind"], ("detectors", index)
        if slug in labels:
            raise _Wrong(f"The kind {slug} is listed twice.", *at, "kind")
        if own := registry.KINDS.get(slug):
            if len(entry) > 1:
                raise _Wrong(f"The hub detects {slug} itself. Give the kind alone.", *at, "kind")
            if own.category not in _MAY_BE_NAMED:
                raise _Wrong("Of the hub's kinds, only personal data can be named.", *at, "kind")
            labels[slug] = own.label
            continue
        if "label" not in entry or ("pattern" in entry) == ("fields" in entry):
            raise _Wrong("A new kind needs a label, and either a pattern or fields.", *at)
        if "fields" in entry and len(entry) > 3:
            raise _Wrong("With fields, give only a kind and a label.", *at)
        labels[slug] = entry["label"]
        is_masked = entry.get("mask", "pattern" in entry)
        described = Description(
            Kind(Category.regulated if is_masked else Category.noted, slug, entry["label"]),
            entry.get("pattern", ""),
            entry.get("captions", entry.get("fields", ())),
            entry.get("checksum", ""),
        )
        if described.pattern:
            _check_pattern(described, *at, "pattern")
        yield described


def _check_pattern(described: Description, *at: str | int) -> None:
    # Compiling unrolls nested counts, and no time limit covers that.
    nested = re.findall(r"\)[?+]?\{(\d+)", described.pattern)
    every = re.findall(r"\{(\d+)", described.pattern)
    if math.prod(max(1, int(n)) for n in nested) * max(map(int, every), default=1) > _MOST_REPEATS:
        raise _Wrong("Its counts are too large.", *at)
    try:
        is_empty = regex.fullmatch(described.pattern, "", timeout=1)
        Described([described])
    except Exception as error:
        raise _Wrong(f"It is not a regular expression: {error}.", *at) from None
    if is_empty:
        raise _Wrong("It matches empty text.", *at)


def _rule(index: int, given: dict[str, Any], labels: dict[str, str]) -> PackRule:
    entry, at = given["rules"][index], ("rules", index)
    rule = PackRule(**entry | {"quorum": int(entry.get("quorum", 1))})
    if any(earlier["name"] == rule.name for earlier in given["rules"][:index]):
        raise _Wrong(f"“{rule.name}” is used twice.", *at, "name")
    if not any(name in entry for name in _TESTS):
        raise _Wrong(f"It would match every call. Give it one of: {', '.join(_TESTS)}.", *at)
    for place, slug in enumerate(rule.finds):
        if slug not in labels:
            raise _Wrong(f"{slug} is not among this pack's detectors.", *at, "finds", place)
    if rule.large and not {"amount", "amount_fields"} <= given.keys():
        raise _Wrong("The pack needs `amount` and `amount_fields` for this.", *at, "large")
    try:
        if rule.condition:
            Condition(rule.condition)
    except Invalid as error:
        raise _Wrong(error.message, *at, "condition") from None
    return rule


def _units(given: dict[str, Any]) -> UnitTerms:
    terms = UnitTerms(**given.get("units", {}))
    if "units" in given and not (terms.domain or terms.tag):
        raise _Wrong("Say which units it covers, with `domain` or `tag`.", "units")
    if "L3" in terms.reviews and not terms.domain:
        raise _Wrong("L3 needs a `domain`, which says who the experts are.", "units", "reviews")
    errors = Draft202012Validator(Draft202012Validator.META_SCHEMA).iter_errors(terms.metadata)
    if error := next(errors, None):
        cause = f"It is not JSON Schema: {error.message}."
        raise _Wrong(cause, "units", "metadata", *error.absolute_path)
    _check_schema(terms.metadata, "units", "metadata")
    if flaw := schemas.flaw_in(terms.metadata):
        raise _Wrong(flaw, "units", "metadata")
    return terms


def _check_schema(node: Any, *at: str | int) -> None:
    """What the meta-schema lets through, and would then refuse every unit."""
    parts = enumerate(node) if isinstance(node, list) else ()
    for key, value in node.items() if isinstance(node, dict) else parts:
        if key == "$ref" and isinstance(value, str) and not value.startswith("#"):
            raise _Wrong("A reference must stay within this schema.", *at, key)
        is_pattern = key == "pattern" and isinstance(value, str)
        if is_pattern and schemas.check({"items": {key: value}}, [""]).unchecked:  # type: ignore[arg-type]
            raise _Wrong("It is not a regular expression.", *at, key)
        _check_schema(value, *at, key)


def _explained(error: ValidationError) -> _Wrong:
    path, schema = error.absolute_path, error.schema
    assert isinstance(schema, dict)
    value: Any = error.instance
    if error.validator == "additionalProperties":
        unknown = next(key for key in value if key not in schema["properties"])
        return _Wrong(f"Unknown field. Use: {', '.join(schema['properties'])}.", *path, unknown)
    if error.validator == "const":
        return _Wrong("Write true, or leave it out.", *path)
    shown = payloads.shorten(repr(value), 60)
    return _Wrong(f"{error.message.replace(repr(value), shown, 1)}.", *path)
