"""The hub's errors as gRPC statuses."""

from typing import Any

from grpc import StatusCode

from apps.core import payloads
from apps.core.errors import HubError

_OF_HTTP = {
    400: StatusCode.INVALID_ARGUMENT,
    401: StatusCode.UNAUTHENTICATED,
    403: StatusCode.PERMISSION_DENIED,
    404: StatusCode.NOT_FOUND,
    413: StatusCode.RESOURCE_EXHAUSTED,
    429: StatusCode.RESOURCE_EXHAUSTED,
    503: StatusCode.UNAVAILABLE,
    504: StatusCode.DEADLINE_EXCEEDED,
    507: StatusCode.UNAVAILABLE,
}
# Clients drop trailers of over 8 KiB, and the error with them. A byte of the message may take 3.
_MESSAGE_BYTES = 1200
_DETAILS_BYTES = 3000


def code_of(error: HubError) -> StatusCode:
    other = StatusCode.FAILED_PRECONDITION if error.status < 500 else StatusCode.INTERNAL
    return _OF_HTTP.get(error.status, other)


def message_of(error: HubError) -> str:
    text = payloads.storable(f"{error.code}: {error.message}").encode()
    if len(text) <= _MESSAGE_BYTES:
        return str(text.decode())
    return f"{text[:_MESSAGE_BYTES].decode(errors='ignore')}…"


def trailers_of(error: HubError) -> tuple[tuple[str, str], ...]:
    trailers = [("wishub-error-code", error.code)]
    if error.details is not None and (details := _fitted(error.details)):
        trailers.append(("wishub-error-details", details))
    return tuple(trailers)


def _fitted(details: Any) -> str:
    """The longest entries are left out until the rest fits, so that an id outlasts a log."""
    if len(text := _printable(details)) <= _DETAILS_BYTES:
        return text
    if not isinstance(details, dict):
        return ""
    kept: dict[str, Any] = {"truncated": True}
    for name, value in sorted(details.items(), key=lambda entry: len(_printable(entry))):
        if len(_printable(kept | {name: value})) > _DETAILS_BYTES:
            break
        kept[name] = value
    return _printable(kept)


def _printable(value: Any) -> str:
    return payloads.dumps(value).replace("\x7f", "\\u007f")
