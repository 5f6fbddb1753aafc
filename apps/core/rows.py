"""Single-row reads and writes for the gate, with SQL that is written once.

The ORM builds each query anew, which takes several times longer than the database needs to run
it. These give the same model instances, but send no signals and do not call `save`.
"""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any, Generic, TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections, models

M = TypeVar("M", bound=models.Model)


class Lookup(Generic[M]):
    """The rows that match a fixed WHERE clause, whose parameters are texts, numbers or UUIDs."""

    def __init__(self, model: type[M], where: str, *, lock: bool = False) -> None:
        self._model, self._where, self._lock = model, where, lock

    def first(self, *parameters: Any) -> M | None:
        return next(iter(self.all(*parameters)), None)

    def all(self, *parameters: Any) -> list[M]:
        connection = connections[DEFAULT_DB_ALIAS]
        sql, names, conversions = self._plan
        with connection.cursor() as cursor:
            # Both databases read a UUID from its bare hex digits.
            cursor.execute(sql, [p.hex if isinstance(p, UUID) else p for p in parameters])
            found = [list(row) for row in cursor.fetchall()]
        for values in found:
            for index, column, convert in conversions:
                values[index] = convert(values[index], column, connection)
        return [self._model.from_db(DEFAULT_DB_ALIAS, names, values) for values in found]

    @cached_property
    def _plan(self) -> tuple[str, list[str], list[tuple[int, Any, Callable[..., Any]]]]:
        connection: Any = connections[DEFAULT_DB_ALIAS]
        table, fields = self._model._meta.db_table, self._model._meta.concrete_fields
        sql = f"SELECT {_columns(fields)} FROM {table} WHERE {self._where}"
        if self._lock and connection.features.has_select_for_update:
            sql += " FOR NO KEY UPDATE"
        columns = [field.get_col(table) for field in fields]
        conversions = [
            (index, column, convert)
            for index, column in enumerate(columns)
            for convert in connection.ops.get_db_converters(column)
            + column.get_db_converters(connection)
        ]
        return sql, [field.attname for field in fields], conversions


def insert(row: M) -> M:
    sql, fields = _insertion(type(row))
    connection = connections[DEFAULT_DB_ALIAS]
    with connection.cursor() as cursor:
        cursor.execute(
            sql, [f.get_db_prep_save(getattr(row, f.attname), connection) for f in fields]
        )
        if row.pk is None:
            row.pk = cursor.fetchall()[0][0]
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


def update(row: models.Model, *names: str) -> None:
    """Write these fields of the row."""
    sql, fields = _update(type(row), names)
    connection = connections[DEFAULT_DB_ALIAS]
    with connection.cursor() as cursor:
        cursor.execute(
            sql, [f.get_db_prep_save(getattr(row, f.attname), connection) for f in fields]
        )


@cache
def _insertion(model: type[models.Model]) -> tuple[str, list[Any]]:
    meta = model._meta
    fields = [field for field in meta.concrete_fields if field is not meta.auto_field]
    marks = ", ".join("%s" for _ in fields)
    returning = f" RETURNING {_columns([meta.pk])}" if meta.auto_field else ""
    return f"INSERT INTO {meta.db_table} ({_columns(fields)}) VALUES ({marks}){returning}", fields


@cache
def _update(model: type[models.Model], names: tuple[str, ...]) -> tuple[str, list[Any]]:
    meta = model._meta
    fields = [*map(meta.get_field, names), meta.pk]
    *changes, which = (f"{_columns([field])} = %s" for field in fields)
    return f"UPDATE {meta.db_table} SET {', '.join(changes)} WHERE {which}", fields


def _columns(fields: Any) -> str:
    return ", ".join(f'"{field.column}"' for field in fields)
