"""The .proto against REST's shapes, and messages against JSON."""

import inspect
import json
import random

import pytest
from click.testing import CliRunner
from django.urls import get_resolver
from google.protobuf.descriptor import FieldDescriptor
from rest_framework import serializers

from apps.core.api import operations
from apps.core.errors import Conflict, HubError, Invalid
from apps.core.serializers import Anything
from apps.gateway.rpc import contract, messages, statuses
from apps.runs.serializers import RunEventOutput
from tests.grpc_api import compiling
from tests.grpc_api.client import EVERY_METHOD, METHODS, encode
from wishub.cli.proto import proto

ROUTES = {
    operation.name: (pattern, operation, getattr(pattern.callback.cls, verb.lower()))
    for verb, pattern, operation in operations(get_resolver().url_patterns)
}
_TRACE = {"inputs", "args", "stdin", "requests", "seed", "clock", "replay_of", "same"}
# Fields of REST that a message leaves out on purpose.
ONLY_REST = {
    "Assignments": {"task"},
    "ExecuteUnitRequest": {"async"},
    "Execution": _TRACE | {"differences"},
    "WatchRunRequest": {"limit", "offset"},
}
# Fields that only some of the calls that share a message fill.
SOMETIMES = {
    "Run": {"run_status", "messages"},
    "Unit": {"run_status", "messages"},
    "UnitSummary": {"score"},
}
# REST takes any JSON here, and stores its text.
TEXT_FOR_ANY = {"ReportResultRequest.error", "FailTaskRequest.error"}
_SCALARS = {
    FieldDescriptor.CPPTYPE_STRING: (
        serializers.CharField,
        serializers.ChoiceField,
        serializers.UUIDField,
    ),
    FieldDescriptor.CPPTYPE_BOOL: serializers.BooleanField,
    FieldDescriptor.CPPTYPE_INT32: serializers.IntegerField,
    FieldDescriptor.CPPTYPE_INT64: serializers.IntegerField,
    FieldDescriptor.CPPTYPE_DOUBLE: serializers.FloatField,
}


def differences(message, fields, *, is_request):
    ours = {f.name.removesuffix("_json"): f for f in message.fields if f.name != messages.EXTRA}
    for name in fields.keys() - ours.keys() - ONLY_REST.get(message.name, set()):
        yield f"{message.name} lacks {name}"
    for name in ours.keys() - fields.keys() - SOMETIMES.get(message.name, set()):
        yield f"REST lacks {message.name}.{name}"
    for name in ours.keys() & fields.keys():
        yield from field_differences(ours[name], fields[name], is_request=is_request)


def field_differences(ours, theirs, *, is_request):
    name = f"{ours.containing_type.name}.{ours.name}"
    # Its type is whatever its method returns, which the live tests see.
    if isinstance(theirs, serializers.SerializerMethodField) or name in TEXT_FOR_ANY:
        return
    is_list = isinstance(theirs, serializers.ListField | serializers.ListSerializer)
    theirs = theirs.child if is_list else theirs
    if messages.is_map(ours):
        fits = isinstance(theirs, serializers.DictField)
    elif ours.is_repeated != is_list and ours.name != "tags":
        fits = False
    elif ours.name.endswith("_json"):
        fits = isinstance(theirs, Anything | serializers.DictField)
    elif ours.enum_type:
        fits = set(messages.words(ours.enum_type).values()) == set(getattr(theirs, "choices", ()))
    elif ours.message_type and ours.message_type.full_name == messages.TIMESTAMP:
        fits = isinstance(theirs, serializers.DateTimeField)
    elif ours.message_type:
        fits = True
        yield from differences(ours.message_type, theirs.fields, is_request=is_request)
    else:
        fits = isinstance(theirs, _SCALARS[ours.cpp_type])
        can_be_absent = is_request or theirs.allow_null
        is_number = ours.cpp_type != ours.CPPTYPE_STRING and not ours.is_repeated
        if can_be_absent and is_number and not ours.has_presence:
            yield f"{name} cannot tell 0 from nothing"
    if not fits:
        yield f"{name} does not fit {type(theirs).__name__}"


def reply_shape(handler):
    """What the route declares for the OpenAPI schema."""
    declared = inspect.getclosurevars(handler.kwargs["schema"].get_response_serializers)
    (shape,) = declared.nonlocals["responses"].values()
    return shape


def test_the_compiled_proto_is_current(tmp_path):
    compiling.compile_to(tmp_path / "fresh")

    assert (tmp_path / "fresh").read_bytes() == compiling.COMPILED.read_bytes(), compiling.__doc__


def test_every_call_has_an_operation_and_no_operation_is_left_over():
    services = contract.POOL.FindFileByName("wishub.proto").services_by_name.values()

    calls = {service.full_name: set(service.methods_by_name) for service in services}

    assert calls == {name: set(methods) for name, methods in contract.OPERATIONS.items()}


def test_messages_have_the_fields_of_rest():
    found = set()
    for method in EVERY_METHOD:
        pattern, operation, handler = ROUTES[contract.operation_of(method)]
        path = dict.fromkeys(pattern.pattern.converters, serializers.CharField())
        given = {**path, **operation.query().fields, **operation.body().fields}
        found.update(differences(method.input_type, given, is_request=True))
        if operation.is_json:
            shape = RunEventOutput if method.server_streaming else reply_shape(handler)
            found.update(differences(method.output_type, shape().fields, is_request=False))

    assert sorted(found) == []


def test_no_field_of_v1_changes():
    """Compiling adds lines to v1.txt and removes none, so a changed field leaves one over."""
    released = set(compiling.RELEASED.read_text().splitlines())

    assert set(compiling.outline(contract.POOL.FindFileByName("wishub.proto"))) == released


def test_the_command_prints_or_saves_the_proto(tmp_path):
    source = (compiling.FOLDER / "wishub.proto").read_bytes()

    assert CliRunner().invoke(proto).stdout_bytes == source
    assert CliRunner().invoke(proto, ["-o", str(tmp_path / "a.proto")]).exit_code == 0
    assert (tmp_path / "a.proto").read_bytes() == source
    nowhere = CliRunner().invoke(proto, ["-o", str(tmp_path / "no" / "a.proto")])
    assert (nowhere.exit_code, "No such file" in nowhere.output) == (1, True)


def test_a_zero_is_given_and_an_empty_text_is_not():
    raw = encode("ProposeAction", confidence=0, risk={"scope": 0}, cwd="", arguments_json="{}")

    payload = messages.read(METHODS["ProposeAction"].input_type, raw)

    assert payload == {"confidence": 0, "risk": {"scope": 0}, "arguments": {}}


def test_a_list_that_rest_requires_may_be_empty():
    for method in EVERY_METHOD:
        fields = ROUTES[contract.operation_of(method)][1].body().fields
        lists = {name for name, f in fields.items() if isinstance(f, serializers.ListField)}

        payload = messages.read(method.input_type, b"")

        assert payload == {name: [] for name in lists if fields[name].required}, method.name


def test_text_that_utf8_cannot_hold_still_arrives():
    action = METHODS["ProposeAction"].output_type
    output = {"a": "\ud800 é \x00", "n": 2**80}

    raw = messages.write(action, {"output": output, "error": "\udfff!", "status": "novel"})

    reply = contract.message_class(action).FromString(raw)
    assert (json.loads(reply.output_json), reply.error, reply.status) == (output, "\ufffd!", 0)


def test_a_large_error_fits_in_trailers_and_keeps_its_ids():
    details = {"logs": "日" * 9000, "execution_id": "e-1", "odd": "\x7f"}
    error = Conflict("日" * 9000, details=details)

    trailers = dict(statuses.trailers_of(error))

    kept = {"truncated": True, "execution_id": "e-1", "odd": "\x7f"}
    assert json.loads(trailers["wishub-error-details"]) == kept
    assert trailers["wishub-error-details"].isprintable()
    assert len(statuses.message_of(error).encode()) < 1300
    assert statuses.code_of(HubError("")).name == "INTERNAL"


def test_damaged_requests_are_read_or_refused():
    chance, outcomes = random.Random(9), set()
    whole = encode(
        "ProposeAction",
        key="k",
        arguments_json='{"a": [1, 2.5, "é"]}',
        confidence=0.5,
        risk={"scope": 1},
        resolved_paths={"a": "b"},
    )
    for _ in range(3000):
        raw = bytearray(whole[: chance.randint(1, 2 * len(whole))])
        raw[chance.randrange(len(raw))] = chance.randrange(256)
        try:
            json.dumps(messages.read(METHODS["ProposeAction"].input_type, bytes(raw)))
            outcomes.add("read")
        except Invalid as error:
            outcomes.add(error.code)

    assert outcomes == {"read", "GRPC_001", "invalid_json"}


@pytest.mark.parametrize("raw", [b"\xf8\x07\x01", b"\x5a\x03\xf8\x07\x01"])
def test_a_field_from_a_newer_proto_is_refused(raw):
    with pytest.raises(Invalid, match="has no field 127"):
        messages.read(METHODS["ProposeAction"].input_type, raw)
