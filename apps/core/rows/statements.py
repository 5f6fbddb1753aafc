"""Running SQL whose text recurs. PostgreSQL plans it once, and takes several in one round trip."""

import hashlib
import itertools
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from django.db import DEFAULT_DB_ALIAS, DatabaseError, OperationalError, connections

from apps.core.rows import columns

logger = logging.getLogger(__name__)

# A plan that was made for a small table would otherwise stay until the next ANALYZE.
_PLAN_AGAIN_AFTER = 1000
_MOST_PREPARED = 500
_CHANGED_SHAPE = "0A000"
# A prepared statement is missing, or is there already: the session is not this connection's own.
_POOLED = ("26000", "42P05")


class Statement(NamedTuple):
    sql: str
    parameters: Sequence[Any]
    recurs: bool = True


@dataclass
class _Session:
    prepared: set[str] = field(default_factory=set)
    uses: int = 0


_sessions: WeakKeyDictionary[Any, _Session] = WeakKeyDictionary()
_may_prepare = True


def fetch(sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
    """For a fixed text, whose parameters are texts, numbers, times or UUIDs."""
    return run([Statement(sql, [columns.parameter(value) for value in parameters])])


def run(statements: Sequence[Statement]) -> list[tuple[Any, ...]]:
    """The rows that the last one gives."""
    connection: Any = connections[DEFAULT_DB_ALIAS]
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            _run_together(connection, cursor, statements)
        else:
            for statement in statements:
                cursor.execute(statement.sql, statement.parameters)
        return list(cursor.fetchall()) if cursor.description else []


def _run_together(connection: Any, cursor: Any, statements: Sequence[Statement]) -> None:
    global _may_prepare
    if (session := _sessions.get(connection.connection)) is None:
        session = _sessions[connection.connection] = _Session()
    session.uses += 1
    try:
        if session.uses % _PLAN_AGAIN_AFTER == 0:
            _aside(connection, "DISCARD PLANS")
        texts = [_shortened(connection, session, each) for each in statements]
        cursor.execute("; ".join(texts), [v for each in statements for v in each.parameters])
    except DatabaseError as error:
        code = getattr(error.__cause__, "pgcode", None)
        if not _may_prepare or code not in (_CHANGED_SHAPE, *_POOLED):
            raise
        if code in _POOLED:
            logger.warning("A pooler shares the database's sessions, so no statement is prepared.")
            _may_prepare = False
        # The next connection starts afresh, and the caller is told to try again.
        connection.close()
        raise OperationalError("The prepared statements no longer hold.") from error


def _shortened(connection: Any, session: _Session, statement: Statement) -> str:
    if not (statement.recurs and _may_prepare):
        return statement.sql
    preparing, executing = _prepared(statement.sql)
    if executing not in session.prepared:
        if len(session.prepared) >= _MOST_PREPARED:
            return statement.sql
        # On its own, since it outlasts a rollback and must be known to have happened.
        _aside(connection, preparing)
        session.prepared.add(executing)
    return executing


def _aside(connection: Any, sql: str) -> None:
    with connection.wrap_database_errors, connection.connection.cursor() as bare:
        bare.execute(sql)


@lru_cache(maxsize=_MOST_PREPARED)
def _prepared(sql: str) -> tuple[str, str]:
    # The table is in the name, so that the database's log and activity still say what runs.
    table = re.findall(r"(?:FROM|INTO|UPDATE) ([a-z_]+)", sql)[:1]
    name = "_".join([sql.split()[0].lower(), *table, hashlib.sha256(sql.encode()).hexdigest()[:12]])
    numbers = itertools.count(1)
    numbered, count = re.subn("%s", lambda _mark: f"${next(numbers)}", sql)
    marks = f" ({', '.join(['%s'] * count)})" if count else ""
    return f"PREPARE {name} AS {numbered}", f"EXECUTE {name}{marks}"
