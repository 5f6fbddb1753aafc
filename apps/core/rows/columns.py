"""Between a model's fields and a table's values, with the conversions worked out once."""

import json
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import cache
from typing import Any, Generic, TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connection, connections, models
from django.db.models.base import ModelState

from apps.core.fields import ExactJSONField

M = TypeVar("M", bound=models.Model)

# Values of just these types need no conversion for these fields.
_AS_THEY_ARE: dict[type, type] = {
    models.CharField: str,
    models.TextField: str,
    models.BooleanField: bool,
    models.FloatField: float,
    models.BigAutoField: int,
    models.PositiveIntegerField: int,
    models.PositiveBigIntegerField: int,
    models.PositiveSmallIntegerField: int,
}


class Columns(Generic[M]):
    def __init__(self, model: type[M], only: Sequence[str] = ()) -> None:
        self.model, self.table = model, model._meta.db_table
        self.fields: Sequence[Any] = [
            field for field in model._meta.concrete_fields if field.attname in only or not only
        ]
        self.key: str = model._meta.pk.attname
        self._names = [field.attname for field in self.fields]
        self._writers = {field.attname: _writer(field) for field in self.fields}
        made = [field for field in self.fields if callable(field.default) and field.has_default()]
        self._made_defaults = [(field.attname, field.default) for field in made]
        self._fixed_defaults = {f.attname: f.get_default() for f in self.fields if f not in made}
        database: Any = connections[DEFAULT_DB_ALIAS]
        self._conversions = [
            (field.attname, column, convert)
            for field in self.fields
            for column in [field.get_col(self.table)]
            for convert in database.ops.get_db_converters(column)
            + column.get_db_converters(database)
        ]

    def instance(self, values: Iterable[Any]) -> M:
        row = object.__new__(self.model)
        held = row.__dict__
        held.update(zip(self._names, values, strict=True))
        for name, column, convert in self._conversions:
            if (value := held[name]) is not None:
                held[name] = convert(value, column, connection)
        row._state = ModelState()
        mark_stored(row)
        return row

    def new(self, given: dict[str, Any]) -> M:
        row = object.__new__(self.model)
        row._state = ModelState()
        held = row.__dict__
        held.update(self._fixed_defaults)
        for name, make in self._made_defaults:
            if name not in given:
                held[name] = make()
        for name, value in given.items():
            if name in self._writers:
                held[name] = value
            else:
                # A related object, whose descriptor sets its id. This refuses any other name.
                self.model._meta.get_field(name)
                setattr(row, name, value)
        return row

    def values(self, row: models.Model, names: Iterable[str]) -> dict[str, Any]:
        """These fields as the database takes them. A foreign key goes by its `_id` name."""
        values, held, writers = {}, row.__dict__, self._writers
        for name in names:
            value = held[name] if name in held else getattr(row, name)
            plain, convert = writers[name]
            values[name] = value if value is None or type(value) is plain else convert(value)
        return values

    def quoted(self, names: Iterable[str] | None = None) -> list[str]:
        by_name = {field.attname: f'"{field.column}"' for field in self.fields}
        return [by_name[name] for name in names or by_name]


@cache
def of(model: type[Any]) -> Columns[Any]:
    return Columns(model)


def new(model: type[M], /, **values: Any) -> M:
    """As `model(**values)`, which takes several times as long for a model with many fields."""
    row: M = of(model).new(values)
    return row


def mark_stored(row: models.Model) -> None:
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def parameter(value: Any) -> Any:
    # Both databases read a UUID from its bare hex digits.
    if isinstance(value, UUID):
        return value.hex
    return connection.ops.adapt_datetimefield_value(value) if isinstance(value, datetime) else value


def _writer(field: Any) -> tuple[type | None, Callable[[Any], Any]]:
    def convert(value: Any) -> Any:
        if type(value) is UUID:
            return value.hex
        if isinstance(value, models.TextChoices):
            return str(value)
        return field.get_db_prep_save(value, connection)

    kind = type(field.target_field if field.is_relation else field)
    if kind is ExactJSONField:
        return None, field.get_prep_value
    if kind is models.JSONField:
        return None, json.dumps
    if kind is models.DateTimeField and connection.vendor == "postgresql":
        return datetime, convert
    return _AS_THEY_ARE.get(kind), convert
