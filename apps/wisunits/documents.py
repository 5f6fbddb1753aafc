"""What a unit's document may hold. It is stored as it was given."""

import re
from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext as _
from jsonschema import Draft202012Validator, ValidationError
from jsonschema.exceptions import best_match

from apps import skills
from apps.core import limits, payloads
from apps.core.errors import Invalid, TooLarge
from apps.wisunits.models import DEPENDS_ON

Document = dict[str, Any]

DOMAINS = ("medical", "education", "research", "engineering", "legal", "finance", "game")
ID = re.compile(r"ku_[0-9]{8}_[0-9]{3,12}")
RELATION_TYPE = r"^\w[\w .:-]{0,63}\Z"

_TEXT: Document = {"type": "string"}
_OBJECT: Document = {"type": "object"}
_WORDS: Document = {"type": "string", "pattern": r"\S"}
_TARGET: Document = {"type": "string", "minLength": 1, "maxLength": 200}
_EGRESS: Document = {"enum": ["blocked", "restricted", "open"]}
_SANDBOX: Document = {"enum": ["monty", "bubblewrap"]}


def _object(*required: str, closed: bool = True, **properties: Document) -> Document:
    return _OBJECT | {
        "properties": properties,
        "required": list(required),
        "additionalProperties": not closed,
    }


def _list(items: Document, most: int = 1000) -> Document:
    return {"type": "array", "items": items, "maxItems": most}


_RELATION = _object(
    "type",
    "target",
    closed=False,
    type={"type": "string", "pattern": RELATION_TYPE, "maxLength": 64},
    target=_TARGET,
    weight={"type": "number", "minimum": 0, "maximum": 10**6},
)
_TRIGGER = _object(closed=False, window={"type": "string", "pattern": r"^[1-9][0-9]{0,3}[mhd]\Z"})
_LAYERS = {
    "layer_1": _object(
        type={"const": "executable"},
        code=_object(closed=False, language=_TEXT, content=_TEXT, sandbox=_SANDBOX),
        model=_OBJECT,
        workflow=_OBJECT,
        agent_api=_object(closed=False, input_schema=_OBJECT, output_schema=_OBJECT),
        egress_policy=_EGRESS,
        egress_hosts=_list(_TARGET, 100),
        custom_interfaces=_OBJECT,
    ),
    "layer_2": _object(
        type={"const": "structured"},
        metadata=_OBJECT,
        schema=_OBJECT,
        relations=_list(_RELATION),
        dependencies=_list(_TARGET),
        migrations=_list(_OBJECT),
        custom_metadata=_OBJECT,
    ),
    "layer_3": _object(
        "title",
        "description",
        type={"const": "natural_language"},
        title=_WORDS,
        description=_WORDS,
        title_i18n=_OBJECT | {"additionalProperties": _TEXT},
        description_i18n=_OBJECT | {"additionalProperties": _TEXT},
        explanation=_TEXT,
        examples=_list(_OBJECT, 10_000),
        references=_list(_OBJECT),
        custom_content=_OBJECT,
    ),
}
SCHEMA = _object(
    name=_TEXT,
    domain={"enum": list(DOMAINS)},
    tags=_list(_WORDS | {"maxLength": 100}, 100),
    skill=_object(license=_TEXT, compatibility=_TEXT, allowed_tools=_TEXT),
    egress_policy=_EGRESS,
    egress_hosts=_list(_TARGET, 100),
    agent_feedback=_object(closed=False, evolution_triggers=_list(_TRIGGER)),
    partition_key=_OBJECT,
    audit_log=_OBJECT,
    custom_fields=_OBJECT,
    restriction_conditions=_OBJECT,
    implementation_conditions=_OBJECT,
    layer_1=_LAYERS["layer_1"],
    layer_2=_LAYERS["layer_2"],
    layer_3=_LAYERS["layer_3"],
)

_CODES = {"domain": "WU_003", "layer_1": "WU_004", "layer_2": "WU_005", "layer_3": "WU_006"}
_VALIDATOR = Draft202012Validator(SCHEMA)


def checked(given: Any) -> Document:
    """The document without its null fields, or an error that names the first bad one."""
    if not isinstance(given, dict):
        raise Invalid(_("A unit is a JSON object."))
    document: Document = _without_nulls(given, SCHEMA)
    for layer in _LAYERS:
        if layer not in document:
            raise Invalid(f"{layer}: {_('This field is required.')}", code=_CODES[layer])
    if error := best_match(_VALIDATOR.iter_errors(document)):
        raise _explained(error)
    if not payloads.is_storable(document):
        raise Invalid(_("A unit may not hold NUL characters or lone surrogates."))
    if len(payloads.dumps(document)) > 3 * limits.BODY_BYTES:
        raise TooLarge(_("A unit's document is too large. Put long texts in files."))
    if (name := document.get("name")) is not None and (
        not name or name != skills.strict_name(name)
    ):
        message = _("A name has up to 64 lower-case letters, digits and single hyphens.")
        raise Invalid(f"name: {message}")
    for member in "metadata", "schema":
        document["layer_2"].setdefault(member, {})
    return document


def checked_id(given: object) -> str:
    if not isinstance(given, str) or not ID.fullmatch(given):
        raise Invalid(_("An id is written like ku_20270305_042."), code="WU_001")
    return given


def relations(document: Document) -> Iterator[tuple[str, str, float]]:
    """Each relation's type, target and weight. A dependency is one too."""
    for target in document["layer_2"].get("dependencies", ()):
        yield DEPENDS_ON, target, 1
    for relation in document["layer_2"].get("relations", ()):
        yield relation["type"], relation["target"], relation.get("weight", 1)


def _without_nulls(value: Any, schema: Document) -> Any:
    if isinstance(value, list) and "items" in schema:
        return [_without_nulls(item, schema["items"]) for item in value]
    if not isinstance(value, dict) or "properties" not in schema:
        return value
    known = schema["properties"]
    return {
        key: _without_nulls(item, known.get(key, {}))
        for key, item in value.items()
        if item is not None or key not in known
    }


def _explained(error: ValidationError) -> Invalid:
    path, schema = [str(part) for part in error.absolute_path], error.schema
    assert isinstance(schema, dict)
    value: Any = error.instance
    if error.validator == "additionalProperties":
        path.append(next(key for key in value if key not in schema["properties"]))
        cause = _("Unknown field.")
    elif error.validator == "required":
        path.append(next(key for key in schema["required"] if key not in value))
        cause = _("This field is required.")
    elif schema.get("pattern") == _WORDS["pattern"] and error.validator == "pattern":
        cause = _("This field may not be blank.")
    else:
        # The message starts with the value, which may be long.
        cause = error.message.replace(repr(value), payloads.shorten(repr(value), 60), 1) + "."
    where = payloads.shorten(payloads.storable(".".join(path)), 200)
    return Invalid(f"{where}: {cause}", code=_CODES.get(path[0], ""), details={where: cause})
