"""A Python function seen as a tool: its definition, and its arguments to and from JSON."""

import inspect
import sys
from collections.abc import Callable, Iterator
from functools import partial
from inspect import BoundArguments, Parameter
from types import SimpleNamespace
from typing import Any, get_type_hints

from pydantic import PydanticUserError, TypeAdapter

from ._errors import AlreadyStarted, HubError
from ._records import Json
from ._values import canonical, encode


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
        self.definition: Json = {
            "name": self.name,
            "description": description or inspect.getdoc(function) or "",
            "inputSchema": self._schema(),
        }
        if hints:
            self.definition["annotations"] = hints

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
        try:
            adapter = TypeAdapter[Any](self._hint(self._signature.return_annotation))
            return adapter.validate_json(encode(output))
        except (ValueError, NameError, PydanticUserError) as error:
            raise AlreadyStarted(
                f"An earlier call to {self.name} with this key succeeded, but its stored output "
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
            [(name, "validation", adapter) for name, adapter in self._adapters.items()]
        )
        properties = {name: dict(schema) for (name, _), schema in schemas.items()}
        for name, default in self._defaults.items():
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
