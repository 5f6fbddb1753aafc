"""Any model's rows as JSON values that both databases read back exactly."""

import base64
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any
from uuid import UUID

from django.apps.registry import Apps
from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import Model, TextField
from django.db.models.functions import Cast

from apps.core.fields import ExactJSONField

Convert = Callable[[Any], Any]

# A restored copy would let someone in who has signed out, or has used their link, since.
_LEFT_EMPTY = {"sessions.Session", "accounts.OneTimeLink"}
_FETCHED = 100


def _same(value: Any) -> Any:
    return value


def _only(*kinds: type) -> Convert:
    def check(value: Any) -> Any:
        if type(value) not in kinds:
            raise TypeError(f"a {kinds[0].__name__} is expected")
        return value

    return check


def _isoformat(value: Any) -> Any:
    return value.isoformat()


_MICROSECOND = timedelta(microseconds=1)
_TEXT, _WHOLE = (_same, _only(str)), (_same, _only(int))
# By the type of a field: how its value is written, and how that is read.
_CODECS: dict[str, tuple[Convert, Convert]] = {
    "BinaryField": (lambda v: base64.b64encode(v).decode(), base64.b64decode),
    "BooleanField": (_same, _only(bool)),
    "CharField": _TEXT,
    "DateField": (_isoformat, date.fromisoformat),
    "DateTimeField": (_isoformat, datetime.fromisoformat),
    "DecimalField": (str, Decimal),
    "DurationField": (lambda v: v // _MICROSECOND, lambda v: v * _MICROSECOND),
    "FloatField": (_same, _only(float, int)),
    "GenericIPAddressField": _TEXT,
    "JSONField": _TEXT,
    "SlugField": _TEXT,
    "TextField": _TEXT,
    "TimeField": (_isoformat, time.fromisoformat),
    "UUIDField": (str, UUID),
}


class Table:
    def __init__(self, model: type[Model]) -> None:
        self.model, self.name = model, model._meta.db_table
        fields: list[Any] = list(model._meta.local_concrete_fields)
        self._fields = sorted(fields, key=lambda field: field.column)
        self.columns: list[str] = [field.column for field in self._fields]
        self._codecs = [_codec(field) for field in self._fields]

    def rows(self) -> Iterator[list[Any]]:
        if self.model._meta.label in _LEFT_EMPTY:
            return
        # JSON is never parsed on its way: the audit chain hashes the very text.
        wanted = [Cast(f.attname, TextField()) if _is_json(f) else f.attname for f in self._fields]
        writers = [write for write, _read in self._codecs]
        for row in self.model._base_manager.order_by("pk").values_list(*wanted).iterator(_FETCHED):
            yield [v if v is None else write(v) for write, v in zip(writers, row, strict=True)]

    def read(self, row: list[Any]) -> list[Any]:
        """The parameters that insert a row of the archive. It raises if they do not fit."""
        values = []
        for (field, read, is_as_stored), value in zip(self._readers, row, strict=True):
            if value is None and not field.null:
                raise ValueError(f"{field.column} is null")
            if value is not None:
                value = read(value)
                value = value if is_as_stored else field.get_db_prep_save(value, self._connection)
            values.append(value)
        return values

    def insert(self, rows: Sequence[list[Any]]) -> None:
        quote = connection.ops.quote_name
        into = f"INSERT INTO {quote(self.name)} ({', '.join(map(quote, self.columns))}) VALUES "
        marks = f"({', '.join(['%s'] * len(self.columns))})"
        with connection.cursor() as cursor:
            if connection.vendor == "sqlite":
                cursor.executemany(into + marks, rows)
            else:
                cursor.execute(into + ", ".join([marks] * len(rows)), [v for r in rows for v in r])

    def last_number(self) -> int:
        """The last id handed out. It may be a deleted row's, which the search index remembers."""
        if (key := self.model._meta.auto_field) is None:
            return 0
        with connection.cursor() as cursor:
            if connection.vendor == "sqlite":
                cursor.execute("SELECT seq FROM sqlite_sequence WHERE name = %s", [self.name])
            else:
                sql = "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s)::regclass)"
                cursor.execute(sql, [self._quoted, key.column])
            return int((cursor.fetchone() or [0])[0] or 0)

    def number_from(self, last: int) -> None:
        if (key := self.model._meta.auto_field) is None:
            return
        highest = self.model._base_manager.order_by("-pk").values_list("pk", flat=True).first()
        last = max(last, highest or 0)
        with connection.cursor() as cursor:
            if connection.vendor == "sqlite":
                cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [self.name])
                cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [self.name, last])
            else:
                sql = "SELECT setval(pg_get_serial_sequence(%s, %s), %s, %s)"
                cursor.execute(sql, [self._quoted, key.column, max(last, 1), last > 0])

    @property
    def _quoted(self) -> str:
        return str(connection.ops.quote_name(self.name))

    @cached_property
    def _connection(self) -> Any:
        return connections[DEFAULT_DB_ALIAS]

    @cached_property
    def _readers(self) -> list[tuple[Any, Convert, bool]]:
        pairs = zip(self._fields, self._codecs, strict=True)
        return [(field, read, write is _same) for field, (write, read) in pairs]


def of(registry: Apps) -> dict[str, Table]:
    """By name, the tables of the present models or of an earlier state's."""
    models = registry.get_models(include_auto_created=True)
    tables = [Table(model) for model in models if model._meta.managed and not model._meta.proxy]
    return {table.name: table for table in sorted(tables, key=lambda table: table.name)}


def _is_json(field: Any) -> bool:
    return isinstance(field, ExactJSONField) or field.get_internal_type() == "JSONField"


def _codec(field: Any) -> tuple[Convert, Convert]:
    while field.is_relation:
        field = field.target_field
    kind = field.get_internal_type()
    return _WHOLE if kind.endswith(("IntegerField", "AutoField")) else _CODECS[kind]
