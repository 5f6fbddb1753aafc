"""Inserts and updates, which a transaction gathers so that each row is written once."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, models

from apps.core.rows import columns, statements
from apps.core.rows.held import Held
from apps.core.rows.statements import Statement

M = TypeVar("M", bound=models.Model)
Values = dict[str, Any]

_ROWS_AT_ONCE = 500
# Each number of rows is another statement, and only the small ones recur.
_RECURRING_ROWS = 8


class _Update:
    def __init__(self, model: type[models.Model], key: Values) -> None:
        self.model, self.key = model, key
        self.values: Values = {}


class _Inserts:
    def __init__(self, model: type[models.Model]) -> None:
        self.model = model
        self.rows: dict[int, tuple[models.Model, Values]] = {}


class Gathering:
    """One transaction's writes that are still to be sent, and the rows that it has read ahead."""

    def __init__(self) -> None:
        self.held = Held()
        self._updates: dict[tuple[type, Any], _Update] = {}
        self._inserts: dict[type, _Inserts] = {}
        self._in_order: list[_Update | _Inserts] = []
        self._is_sending = False

    def add(self, row: models.Model) -> None:
        model = type(row)
        if (inserts := self._inserts.get(model)) is None:
            inserts = self._inserts[model] = _Inserts(model)
            self._in_order.append(inserts)
        inserts.rows[id(row)] = row, columns.of(model).values(row, _inserted(model))
        self.held.forget(model)

    def update(self, row: models.Model, names: tuple[str, ...]) -> None:
        model = type(row)
        table = columns.of(model)
        self.held.note_change(row, names)
        if inserts := self._inserts.get(model):
            if id(row) in inserts.rows:
                inserts.rows[id(row)][1].update(table.values(row, names))
                return
            # It may free a unique value for a later insert, which must then not overtake it.
            self.flush()
        if (update := self._updates.get((model, row.pk))) is None:
            update = self._updates[model, row.pk] = _Update(model, table.values(row, [table.key]))
            self._in_order.append(update)
        update.values |= table.values(row, names)

    def flush(self) -> None:
        if not (writes := self._in_order):
            return
        self._clear()
        self._is_sending = True
        try:
            _send(writes)
        finally:
            self._is_sending = False

    def before_statement(self, execute: Callable[..., Any], sql: Any, *rest: Any) -> Any:
        """Django calls it for every statement on the connection, whoever wrote that."""
        if not self._is_sending:
            text = str(sql).lstrip()
            if text.startswith("ROLLBACK"):
                # Making the savepoint was a statement too, so all that waits came after it.
                self._clear()
            self.flush()
            if not text.startswith(("SELECT", "EXECUTE select")):
                self.held = Held()
        return execute(sql, *rest)

    def _clear(self) -> None:
        self._updates, self._inserts, self._in_order = {}, {}, []


class _Current(threading.local):
    gathering: Gathering | None = None


current = _Current()


@contextmanager
def gathered() -> Iterator[None]:
    """For just inside a transaction. If the block fails, what waits is dropped."""
    if current.gathering:
        yield
        return
    current.gathering = gathering = Gathering()
    wrappers = connections[DEFAULT_DB_ALIAS].execute_wrappers
    wrappers.insert(0, gathering.before_statement)
    try:
        yield
        gathering.flush()
    finally:
        wrappers.remove(gathering.before_statement)
        current.gathering = None


def add(row: M) -> M:
    """Insert it with the transaction's other writes. An automatic id is set only then."""
    gathering = current.gathering or Gathering()
    gathering.add(row)
    if gathering is not current.gathering:
        gathering.flush()
    columns.mark_stored(row)
    return row


def insert(row: M) -> M:
    add(row)
    flush()
    return row


def update(row: models.Model, *names: str) -> None:
    """Write these fields of the row, as they are now."""
    gathering = current.gathering or Gathering()
    gathering.update(row, _attributes(type(row), names))
    if gathering is not current.gathering:
        gathering.flush()


def flush() -> None:
    if current.gathering:
        current.gathering.flush()


def _send(writes: list[_Update | _Inserts]) -> None:
    """A round trip gives the rows of its last statement only, so those that need ids go last."""
    together: list[Statement] = []
    numbered: list[tuple[Statement, list[models.Model]]] = []
    for write in writes:
        if isinstance(write, _Update):
            sql = _update_sql(write.model, tuple(write.values))
            together.append(Statement(sql, [*write.values.values(), *write.key.values()]))
            continue
        rows = list(write.rows.values())
        for some in (rows[at : at + _ROWS_AT_ONCE] for at in range(0, len(rows), _ROWS_AT_ONCE)):
            parameters = [value for _row, values in some for value in values.values()]
            sql = _insert_sql(write.model, len(some))
            statement = Statement(sql, parameters, len(some) <= _RECURRING_ROWS)
            if write.model._meta.auto_field:
                numbered.append((statement, [row for row, _values in some]))
            else:
                together.append(statement)
    for statement, new in numbered:
        for row, (pk,) in zip(new, sorted(statements.run([*together, statement])), strict=True):
            row.pk = pk
        together = []
    if together:
        statements.run(together)


@cache
def _attributes(model: type[models.Model], names: tuple[str, ...]) -> tuple[str, ...]:
    fields: list[Any] = [model._meta.get_field(name) for name in names]
    return tuple(field.attname for field in fields)


@cache
def _inserted(model: type[models.Model]) -> list[str]:
    return [f.attname for f in model._meta.concrete_fields if f is not model._meta.auto_field]


def _insert_sql(model: type[models.Model], count: int) -> str:
    head, marks, tail = _insert_parts(model)
    return f"{head} {', '.join([marks] * count)}{tail}"


@cache
def _insert_parts(model: type[models.Model]) -> tuple[str, str, str]:
    table = columns.of(model)
    names = table.quoted(_inserted(model))
    return (
        f"INSERT INTO {table.table} ({', '.join(names)}) VALUES",
        f"({', '.join(['%s'] * len(names))})",
        f" RETURNING {table.quoted([table.key])[0]}" if model._meta.auto_field else "",
    )


@cache
def _update_sql(model: type[models.Model], names: tuple[str, ...]) -> str:
    table = columns.of(model)
    *changes, which = (f"{name} = %s" for name in table.quoted([*names, table.key]))
    return f"UPDATE {table.table} SET {', '.join(changes)} WHERE {which}"
