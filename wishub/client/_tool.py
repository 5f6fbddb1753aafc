"""A Python function seen as a tool: its definition, and its arguments to and from JSON."""

import inspect
import sys
from collections.abc import Callable, Iterator
from functools import partial
from inspect import BoundArguments, Parameter
from types import SimpleNamespace
from typing import Any, get_type_hints

from pydantic import PydanticUserError, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import core_schema, to_jsonable_python

from ._errors import AlreadyStarted, HubError
from ._records import CallOptions, Json
from ._transport import log
from ._values import canonical, describe, encode


class Tool:
    def __init__(
        self, function: Callable[..., Any], name: str | None, description: str | None, hints: Json
    ) -> None:
        self.function = function
        self.name: str = name or function.__name__
        self._signature = inspect.signature(function)
        self._parameters = self._signature.parameters
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError(f"{self.name} is a generator, so it would run after its own result.")
        if next(iter(self._parameters), None) in ("self", "cls"):
            raise TypeError(f"Gate the bound method instead: hub.tool(instance.{self.name}).")
        self._adapters = {key: self._adapter(each) for key, each in self._parameters.items()}
        self._defaults = dict(self._showable_defaults())
        self._derived: dict[str, Callable[..., Any]] = {}
        self.estimated_cost: float | Callable[..., float] | None = None
        self.definition: Json = {
            "name": self.name,
            "description": description or inspect.getdoc(function) or "",
            "inputSchema": self._schema(),
        }
        if hints:
            self.definition["annotations"] = hints

    def derive(self, fact: str, function: Callable[..., Any] | None) -> None:
        """Have ``function`` work out one part of each result's report."""
        if function is None:
            return
        try:
            inspect.signature(function).bind(None, **dict.fromkeys(self._parameters))
        except TypeError as error:
            raise TypeError(
                f"The {fact} of {self.name} must take its result, then its arguments by name: "
                f"{error}."
            ) from None
        if inspect.iscoroutinefunction(function):
            raise TypeError(f"The {fact} of {self.name} must not be async.")
        self._derived[fact] = function

    def facts(self, call: "partial[Any]", output: Any) -> Json:
        """The undo and the cost of a call that succeeded."""
        bound = self._signature.bind(*call.args, **call.keywords)
        bound.apply_defaults()
        facts = {}
        for fact, function in self._derived.items():
            try:
                facts[fact] = to_jsonable_python(function(output, **bound.arguments))
            except Exception as error:
                # The tool has run, so its caller and the hub must still get the result.
                log.warning("Could not work out the %s of %s: %s", fact, self.name, describe(error))
        return facts

    def declared(self, given: BoundArguments) -> CallOptions:
        """What the tool says of a call before it is made."""
        if (estimate := self.estimated_cost) is None:
            return {}
        if callable(estimate):
            bound = self._signature.bind(*given.args, **given.kwargs)
            bound.apply_defaults()
            estimate = estimate(**bound.arguments)
        return {"estimated_cost": float(estimate)}

    def bind(self, args: tuple[Any, ...], kwargs: Json) -> BoundArguments:
        bound = self._signature.bind(*args, **kwargs)
        for name, value in bound.arguments.items():
            if isinstance(value, Iterator):
                # Showing an iterator to the hub would use it up.
                bound.arguments[name] = list(value)
        return bound

    def to_json(self, bound: BoundArguments) -> Json:
        """Defaults are included: a reviewer should see the ``force=True`` that nobody typed."""
        given = {name: self._dump(name, value) for name, value in bound.arguments.items()}
        merged = self._defaults | given
        return {name: merged[name] for name in self._parameters if name in merged}

    def prepare(self, arguments: Json, given: BoundArguments | None = None) -> "partial[Any]":
        """The call with exactly ``arguments``, keeping the caller's objects where they match."""
        if unknown := arguments.keys() - self._parameters.keys():
            raise HubError(f"{self.name} takes no argument {min(unknown)!r}.", code="invalid")
        bound = self._signature.bind_partial()
        bound.apply_defaults()
        own = bound.arguments | (given.arguments if given else {})
        for name, value in arguments.items():
            if name in own and self._matches(name, own[name], value):
                bound.arguments[name] = own[name]
                continue
            try:
                bound.arguments[name] = self._adapters[name].validate_json(encode(value))
            except ValueError as error:
                reason = " ".join(str(error).split())
                raise HubError(
                    f"The argument {name!r} does not fit {self.name}: {reason}", code="invalid"
                ) from error
        if missing := self._parameters.keys() - bound.arguments.keys():
            raise HubError(f"{self.name} needs the argument {min(missing)!r}.", code="invalid")
        return partial(self.function, *bound.args, **bound.kwargs)

    def replay(self, output: Any) -> Any:
        """A stored output as the type that the function returns."""
        if output is None:
            # All that is left of a call whose agent died, once a person says that it happened.
            return None
        try:
            adapter = TypeAdapter[Any](self._hint(self._signature.return_annotation))
            return adapter.validate_json(encode(output))
        except (ValueError, NameError, PydanticUserError) as error:
            raise AlreadyStarted(
                f"An earlier call to {self.name} succeeded, but its stored output "
                "cannot be turned back into the function's return type."
            ) from error

    def _hint(self, annotation: Any) -> Any:
        if annotation is Parameter.empty:
            return Any
        # One at a time, so that a return type imported only for type checkers does no harm.
        holder = SimpleNamespace(__annotations__={"hint": annotation})
        module = sys.modules.get(self.function.__module__)
        scope = getattr(inspect.unwrap(self.function), "__globals__", module and vars(module))
        return get_type_hints(holder, scope or {}, include_extras=True)["hint"]

    def _adapter(self, parameter: Parameter) -> TypeAdapter[Any]:
        try:
            hint = self._hint(parameter.annotation)
            if parameter.kind is Parameter.VAR_POSITIONAL:
                hint = tuple[hint, ...]  # type: ignore[valid-type]
            elif parameter.kind is Parameter.VAR_KEYWORD:
                hint = dict[str, hint]  # type: ignore[valid-type]
            adapter = TypeAdapter[Any](hint)
            adapter.json_schema()
        except (NameError, PydanticUserError) as error:
            raise TypeError(
                f"The parameter {parameter.name!r} of {self.name} has a type that cannot be "
                f"shown to a reviewer as JSON: {parameter.annotation!r}."
            ) from error
        return adapter

    def _dump(self, name: str, value: Any) -> Any:
        try:
            return self._adapters[name].dump_python(
                value, mode="json", by_alias=True, round_trip=True, warnings=False
            )
        except ValueError as error:
            raise HubError(
                f"The argument {name!r} of {self.name} cannot be sent as JSON: {error}",
                code="invalid",
            ) from error

    def _matches(self, name: str, own: Any, agreed: Any) -> bool:
        try:
            return canonical(self._dump(name, own)) == canonical(agreed)
        except HubError:
            return False

    def _showable_defaults(self) -> Iterator[tuple[str, Any]]:
        for name, parameter in self._parameters.items():
            if parameter.default is Parameter.empty:
                continue
            try:
                value = self._dump(name, parameter.default)
                self._adapters[name].validate_json(encode(value))
            except (HubError, ValueError):
                continue  # A sentinel, or `limit: int = None`: it would break the tool's schema.
            yield name, value

    def _schema(self) -> Json:
        schemas, shared = TypeAdapter.json_schemas(
            [(name, "validation", adapter) for name, adapter in self._adapters.items()],
            schema_generator=_WithoutTextDefaults,
        )
        properties = {name: dict(schema) for (name, _), schema in schemas.items()}
        for name, default in self._defaults.items():
            if not _holds_text(default):
                properties[name]["default"] = default
        required = [
            name
            for name, each in self._parameters.items()
            if each.default is Parameter.empty
            and each.kind not in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
        ]
        return {
            "type": "object",
            "properties": properties,
            "required": required,
            "additionalProperties": False,
            **shared,
        }


class _WithoutTextDefaults(GenerateJsonSchema):
    def default_schema(self, schema: core_schema.WithDefaultSchema) -> Json:
        generated = super().default_schema(schema)
        if _holds_text(generated.get("default")):
            del generated["default"]
        return generated


def _holds_text(default: Any) -> bool:
    """Text may be a token, and the hub shows a schema unmasked."""
    if isinstance(default, dict):
        default = list(default.values())
    return any(map(_holds_text, default)) if isinstance(default, list) else isinstance(default, str)
