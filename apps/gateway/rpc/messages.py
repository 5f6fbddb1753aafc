"""Between protobuf messages and the JSON of REST, by the names of their fields."""

import json
import re
from datetime import datetime
from functools import cache
from typing import Any

from google.protobuf.message import DecodeError, Message
from google.protobuf.unknown_fields import UnknownFieldSet

from apps.core import limits, payloads
from apps.core.errors import Invalid
from apps.gateway.rpc import contract

JSON = "_json"
# It takes the keys of a reply that have no field of their own.
EXTRA = "extra_json"
TIMESTAMP = "google.protobuf.Timestamp"

# REST requires these lists, and protobuf sends nothing for an empty one.
_REQUIRED_LISTS = {
    "AnnounceToolsRequest": "tools",
    "ConfirmPlanRequest": "steps",
    "AcknowledgeMessagesRequest": "message_ids",
}
_INVALID = "GRPC_001"
_SURROGATE = re.compile("[\ud800-\udfff]")


def read(descriptor: Any, raw: bytes) -> dict[str, Any]:
    """A request, as the payload of its operation."""
    if len(raw) > limits.BODY_BYTES:
        raise limits.body_too_large()
    try:
        message = contract.message_class(descriptor).FromString(raw)
    except DecodeError:
        raise Invalid(f"That is not a {descriptor.full_name}.", code=_INVALID) from None
    payload = _from_message(message)
    if name := _REQUIRED_LISTS.get(descriptor.name):
        payload.setdefault(name, [])
    return payload


def write(descriptor: Any, data: dict[str, Any]) -> bytes:
    message = contract.message_class(descriptor)()
    _fill(message, data)
    return message.SerializeToString()


def is_map(field: Any) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


@cache
def words(enum: Any) -> dict[int, str]:
    """REST's word for each value: RUN_STATUS_TAKEN_OVER is taken_over."""
    prefix = enum.values_by_number[0].name.removesuffix("UNSPECIFIED")
    return {v.number: v.name.removeprefix(prefix).lower() for v in enum.values if v.number}


def _from_message(message: Message) -> dict[str, Any]:
    # As over REST. The field may hold a limit that its sender counts on.
    if unknown := UnknownFieldSet(message):
        raise Invalid(
            f"{message.DESCRIPTOR.full_name} has no field {unknown[0].field_number} of that type. "
            "`wishub proto` prints this hub's .proto.",
            code=_INVALID,
        )
    data: dict[str, Any] = {}
    for field, value in message.ListFields():
        name = field.name.removesuffix(JSON)
        if is_map(field):
            data[name] = dict(value)
        elif field.is_repeated:
            data[name] = [_from_value(field, item) for item in value]
        else:
            data[name] = _from_value(field, value)
    return data


def _from_value(field: Any, value: Any) -> Any:
    if field.message_type:
        return _from_message(value)
    if field.enum_type:
        return words(field.enum_type).get(value, value)
    if not field.name.endswith(JSON):
        return value
    try:
        return payloads.loads(value)
    except Invalid as error:
        message = f"{field.name}: {error.message}"
        raise Invalid(message, code=error.code, details=error.details) from None


@cache
def _fields(descriptor: Any) -> dict[str, Any]:
    return {f.name.removesuffix(JSON): f for f in descriptor.fields if f.name != EXTRA}


def _fill(message: Any, data: dict[str, Any]) -> None:
    fields = _fields(message.DESCRIPTOR)
    for name, field in fields.items():
        if (value := data.get(name)) is None:
            continue
        if is_map(field):
            getattr(message, field.name).update(value)
        elif field.is_repeated:
            getattr(message, field.name).extend(_to_value(field, item) for item in value)
        elif field.message_type:
            getattr(message, field.name).CopyFrom(_to_value(field, value))
        else:
            setattr(message, field.name, _to_value(field, value))
    if EXTRA in message.DESCRIPTOR.fields_by_name:
        setattr(message, EXTRA, _json({k: v for k, v in data.items() if k not in fields}))


def _to_value(field: Any, value: Any) -> Any:
    if field.message_type:
        inner: Any = contract.message_class(field.message_type)()
        if field.message_type.full_name == TIMESTAMP:
            inner.FromDatetime(datetime.fromisoformat(value))
        else:
            _fill(inner, value)
        return inner
    if field.enum_type:
        return next((n for n, word in words(field.enum_type).items() if word == value), 0)
    if field.name.endswith(JSON):
        return _json(value)
    if field.type == field.TYPE_STRING:
        # A string of protobuf is UTF-8, which has no lone surrogates.
        return _SURROGATE.sub("\ufffd", value if isinstance(value, str) else _json(value))
    return value


def _json(value: Any) -> str:
    text = json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    return _SURROGATE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
