"""Runs REST operations for the socket and for gRPC. A topic is an operation's id."""

from functools import cache
from typing import Any

from django.urls import URLPattern, get_resolver

from apps.core import payloads
from apps.core.access import AGENT, Caller
from apps.core.api import Operation, View, operations
from apps.core.errors import Invalid, NotFound
from apps.core.serializers import field_names
from apps.core.waiting import Answer, Hold

# Beside all that an agent may do: what a person's program does many times a second.
_FOR_PEOPLE = frozenset(
    {"tasks.submit", "tasks.submit_many", "tasks.cancel"}
    | {"approvals.list", "approvals.get", "approvals.decide"}
)


@cache
def _routes() -> dict[str, tuple[URLPattern, Operation]]:
    return {
        operation.name: (pattern, operation)
        for _verb, pattern, operation in operations(get_resolver().url_patterns)
    }


def exists(topic: str) -> bool:
    if topic not in _routes():
        return False
    operation = _routes()[topic][1]
    return operation.is_json and (AGENT in operation.roles or topic in _FOR_PEOPLE)


def perform(topic: str, caller: Caller, payload: dict[str, Any]) -> tuple[Any, Hold | None]:
    if not exists(topic):
        raise NotFound(f"There is no topic {payloads.shorten(topic, 80)}.", code="unknown_topic")
    return run(topic, caller, payload)


def run(operation_id: str, caller: Caller, payload: dict[str, Any]) -> tuple[Any, Hold | None]:
    """The payload is the route's body, with the ids of its path and its query beside it."""
    operation = _routes()[operation_id][1]
    result = operation.method(View(), caller, **_arguments(operation_id, caller, payload))
    return (result.data, result.hold) if isinstance(result, Answer) else (result, None)


def goes_together(topic: str, payload: dict[str, Any]) -> bool:
    # A submission is safe to repeat only if it names its task.
    is_named = bool(payload.get("task_id"))
    return is_named and exists(topic) and _routes()[topic][1].together is not None


def perform_together(topic: str, caller: Caller, given: list[dict[str, Any]]) -> list[Any]:
    if len(given) == 1:
        return [perform(topic, caller, given[0])[0]]
    together = _routes()[topic][1].together
    assert together
    return together(caller, [_arguments(topic, caller, payload) for payload in given])


def _arguments(operation_id: str, caller: Caller, payload: dict[str, Any]) -> dict[str, Any]:
    pattern, operation = _routes()[operation_id]
    caller.require(*operation.roles, code=operation.forbidden)
    body = dict(payload)
    path = {}
    for name, converter in pattern.pattern.converters.items():
        value = body.pop(name, caller.name if name == "agent_id" else None)
        try:
            if not isinstance(value, str) or not payloads.is_storable(value):
                raise ValueError
            path[name] = converter.to_python(value)
        except ValueError:
            raise Invalid(f"{name}: A valid id is required.") from None
    query = {name: body.pop(name) for name in field_names(operation.query) if name in body}
    return path | operation.arguments(caller, query, body)
