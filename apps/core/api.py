"""What every REST route shares: keys, roles, parsing and the envelope."""

import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import IO, Any

from django.http import HttpResponseBase
from django.urls import URLPattern, URLResolver
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import authentication, negotiation, parsers, renderers, views
from rest_framework.request import Request
from rest_framework.response import Response

from apps.core import access, limits, payloads, scopes
from apps.core.failures import error_response, explain
from apps.core.serializers import Nothing, Shape, parse
from apps.core.waiting import Answer, Hold

_RAW = {"application/octet-stream": OpenApiTypes.BINARY}

# Serves several of a caller's requests in one commit, given the keywords of each. It answers None
# for one that has to go by itself, and if it raises they all do. So each must be safe to repeat.
Together = Callable[[access.Caller, list[dict[str, Any]]], list[Any]]


class KeyAuthentication(authentication.BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[None, access.Caller]:
        meta = request.META
        key = access.key_in(
            meta.get("HTTP_AUTHORIZATION", ""), meta.get("HTTP_X_WISHUB_API_KEY", "")
        )
        caller = access.authenticate(key)
        limits.requests.count(caller.key_id)
        return None, caller


class JSONParser(parsers.BaseParser):
    media_type = "application/json"

    def parse(
        self,
        stream: IO[Any],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> Any:
        body = stream.read(limits.BODY_BYTES + 1)
        if len(body) > limits.BODY_BYTES:
            raise limits.body_too_large()
        return payloads.loads(body)


class AlwaysJSON(negotiation.BaseContentNegotiation):
    """`curl -d` calls its JSON a form, and nothing else is spoken here, so headers are ignored."""

    def select_parser(self, request: Request, parsers: Any) -> Any:
        return parsers[0]

    def select_renderer(self, request: Request, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type


def handle_exception(exception: Exception, context: Any) -> HttpResponseBase:
    return error_response(explain(exception))


class Success(Response):
    """`beside` is for the few fields that a protocol puts next to `data`."""

    def __init__(
        self, data: Any, *, status: int = 200, hold: Hold | None = None, **beside: Any
    ) -> None:
        super().__init__({"status": "success", "data": data} | beside, status=status)
        self.hold = hold


class View(views.APIView):
    """A route. Each method is declared with `route`."""

    http_method_names = ["get", "post", "put", "patch", "delete", "head"]
    authentication_classes: Sequence[Any] = [KeyAuthentication]
    parser_classes = [JSONParser]
    renderer_classes = [renderers.JSONRenderer]
    content_negotiation_class: Any = AlwaysJSON


@dataclass(frozen=True)
class Operation:
    """One thing a caller can ask for, whether by REST, over the socket or by gRPC."""

    name: str
    roles: tuple[str, ...]
    query: Shape
    body: Shape
    method: Callable[..., Any]
    # It takes and gives JSON alone, so the socket can carry it.
    is_json: bool
    # The error code for a caller without the role, if the protocol has one.
    forbidden: str = ""
    together: Together | None = None

    def run(
        self, view: View, caller: access.Caller, path: dict[str, Any], query: Any, body: Any
    ) -> Any:
        return self.method(view, caller, **path, **self.arguments(caller, query, body))

    def arguments(self, caller: access.Caller, query: Any, body: Any) -> dict[str, Any]:
        caller.require_scope(self.name)
        return parse(self.query, query) | parse(self.body, body)


def route(
    name: str,
    *,
    who: tuple[str, ...] | str,
    returns: Any,
    body: Shape = Nothing,
    query: Shape = Nothing,
    status: int = 200,
    upload: bool = False,
    forbidden: str = "",
    together: Together | None = None,
) -> Callable[[Callable[..., Any]], Callable[..., HttpResponseBase]]:
    """Check the caller's role and input, and describe both in the OpenAPI schema.

    The method gets the caller, then the path, query and body as keywords. It returns the `data`
    of the envelope, or an `Answer`, or a whole response. With `upload` it gets the raw body, as a
    file of that name. `forbidden` is the error code for a caller without the role.
    """
    roles = (who,) if isinstance(who, str) else who

    def decorate(method: Callable[..., Any]) -> Callable[..., HttpResponseBase]:
        is_json = not (upload or isinstance(returns, dict))
        operation = Operation(name, roles, query, body, method, is_json, forbidden, together)

        def handle(self: View, request: Request, **path: Any) -> HttpResponseBase:
            caller: Any = request.auth
            caller.require(*roles, code=forbidden)
            # A repeated key is a list, which a field that takes one value then refuses.
            lists = request.query_params.lists()
            given = {name: v[0] if len(v) == 1 else v for name, v in lists if v != [""]}
            if upload:
                with _spooled(request) as file:
                    result = operation.run(self, caller, path | {"upload": file}, given, {})
            else:
                data = request.data if request.stream is not None else {}
                result = operation.run(self, caller, path, given, data)
            if isinstance(result, HttpResponseBase):
                return result
            answer = result if isinstance(result, Answer) else Answer(result)
            return Success(answer.data, status=status, hold=answer.hold, **answer.beside)

        handle.operation = operation  # type: ignore[attr-defined]
        return extend_schema(
            operation_id=name,
            summary=(method.__doc__ or "").partition("\n")[0],
            description=f"Who may call it: {', '.join(roles)}.{_scope_note(name)}",
            parameters=[] if query is Nothing else [query],
            request=_RAW if upload else None if body is Nothing else body,
            responses=returns if isinstance(returns, dict) else {status: returns},
        )(handle)

    return decorate


def _scope_note(name: str) -> str:
    return f" Scope: {scope}." if (scope := scopes.OF_OPERATION.get(name)) else ""


def _spooled(request: Request) -> IO[bytes]:
    """A zip is read from its end, and a request's stream cannot seek."""
    file = tempfile.SpooledTemporaryFile(limits.BODY_BYTES)  # noqa: SIM115
    if request.stream is not None:
        shutil.copyfileobj(request.stream, file)
    file.seek(0)
    return file


def operations(patterns: Iterable[Any]) -> Iterator[tuple[str, URLPattern, Operation]]:
    """Every operation under these URL patterns, with its HTTP method and its pattern."""
    for pattern in patterns:
        if isinstance(pattern, URLResolver):
            yield from operations(pattern.url_patterns)
            continue
        view = getattr(pattern.callback, "cls", None)
        for verb in View.http_method_names:
            if operation := getattr(getattr(view, verb, None), "operation", None):
                yield verb.upper(), pattern, operation
