"""A gRPC caller for tests. Requests are keywords, and replies are protobuf's JSON as a dict."""

import json

import grpc
import pytest
from google.protobuf import json_format

from apps.gateway.rpc import contract

EVERY_METHOD = [
    method
    for name in contract.OPERATIONS
    for method in contract.POOL.FindServiceByName(name).methods
]
METHODS = {method.name: method for method in EVERY_METHOD}


def encode(name, **fields):
    message = contract.message_class(METHODS[name].input_type)()
    return json_format.ParseDict(fields, message).SerializeToString()


class Client:
    def __init__(self, channel, key):
        self._channel, self._metadata = channel, [("authorization", f"Bearer {key}")]

    def __call__(self, name, /, **fields):
        return self.begin(name, **fields).result()

    def begin(self, name, /, *, raw=None, deadline=90, **fields):
        """A future, or the iterator of a stream."""
        method = METHODS[name]

        def decode(reply):
            message = contract.message_class(method.output_type).FromString(reply)
            return json_format.MessageToDict(message, preserving_proto_field_name=True)

        path = f"/{method.containing_service.full_name}/{name}"
        if method.server_streaming:
            start = self._channel.unary_stream(path, response_deserializer=decode)
        else:
            start = self._channel.unary_unary(path, response_deserializer=decode).future
        request = encode(name, **fields) if raw is None else raw
        return start(request, timeout=deadline, metadata=self._metadata)

    def refusal(self, name, /, **fields):
        return failure_of(self.begin(name, **fields))


def failure_of(call):
    """The status's name, the hub's code, and the error as REST has it."""
    with pytest.raises(grpc.RpcError) as raised:
        call.result()
    trailers = dict(raised.value.trailing_metadata() or ())
    code = trailers.get("wishub-error-code")
    error = {"code": code, "message": raised.value.details().removeprefix(f"{code}: ")}
    if details := trailers.get("wishub-error-details"):
        error["details"] = json.loads(details)
    return raised.value.code().name, code, error
