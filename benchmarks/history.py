"""Gives a hub a long past, by copying in SQL the work that it has really done.

The copies of audit events get positions but keep their originals' hashes, so the chain of such a
hub does not verify.
"""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from benchmarks.hub import Hub

DAYS = 90
_SECONDS = DAYS * 86400

# Each table's rows that are copied, and its columns that name another copied row.
_TABLES = {
    "runs_run": ("TRUE", ("id",)),
    "approvals_approval": ("run_id IS NOT NULL", ("id", "run_id")),
    "runs_action": ("TRUE", ("id", "run_id", "approval_id")),
    "scheduling_task": ("TRUE", ("run_id",)),
    "trust_outcome": ("TRUE", ("run_id",)),
    "trust_reading": ("TRUE", ()),
    "audit_event": ("run_id IS NOT NULL OR subject_type = 'task'", ("run_id",)),
}
_NUMBERED = ("scheduling_task", "trust_reading", "audit_event")


def multiply(hub: Hub, actions: int, *, retired: tuple[str, str] = ("", "")) -> None:
    """Repeat the hub's finished work evenly over the last `DAYS`, until it has `actions` actions.

    In the oldest tenth of the copies, the second agent of `retired` does the work of the first.
    """
    while hub.get("/audit/verify")["unsealed"]:
        time.sleep(0.1)
    hub.stop()
    with closing(hub.connect()) as connection:
        (_Postgres if hub.postgres else _SQLite)(connection.cursor(), actions, retired).write()
        connection.commit()
        if hub.postgres:
            # Autovacuum would have done this over the days. A hub never analyses SQLite.
            connection.autocommit = True
            connection.cursor().execute("VACUUM ANALYZE")
    hub.resume()


class _Past:
    SETTINGS: str
    # Pairs of statements: one that removes an index or a foreign key, and one that restores it.
    INDEXES: str
    HEX: str
    LATER: str
    UUID: str
    # Copy after copy, so that rows lie in the order of their times, as they do in a real hub.
    EACH_COPY: str

    def __init__(self, cursor: Any, actions: int, retired: tuple[str, str]) -> None:
        self._cursor, self._retired = cursor, retired
        self._copies = actions // self._value("SELECT COUNT(*) FROM runs_action") - 1

    def write(self) -> None:
        run = self._cursor.execute
        run(self.SETTINGS)
        # Multiplying by an odd number scatters the ids, and gives no two copies the same.
        prefix = self.HEX.format("n * 2654435761 % 4294967296")
        run(
            "CREATE TEMP TABLE copies AS WITH RECURSIVE numbers(n) AS"
            f" (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {self._copies})"
            f" SELECT n, {prefix} AS prefix, n * {_SECONDS / self._copies} AS seconds FROM numbers"
        )
        for table in _TABLES:
            with self._unindexed(table):
                self._copy(table)
        run("UPDATE audit_chainhead SET position = (SELECT MAX(position) FROM audit_event)")
        # Without its bookmark, the count of verdicts starts near the end of the log.
        run("DELETE FROM monitoring_tally")

    def _copy(self, table: str) -> None:
        run, (copied, _uuids) = self._cursor.execute, _TABLES[table]
        run(f"SELECT * FROM {table} LIMIT 0")
        names = [column[0] for column in self._cursor.description]
        earlier = (f"{n} = {self.LATER.format(n, -_SECONDS)}" for n in filter(_is_time, names))
        run(f"UPDATE {table} SET {', '.join(earlier)}")
        order = "position" if table == "audit_event" else names[0]
        run(f"CREATE TEMP TABLE originals AS SELECT * FROM {table} WHERE {copied} ORDER BY {order}")
        if table in _NUMBERED:
            names.remove("id")
        columns = ", ".join(f'"{name}"' for name in names)
        values = ", ".join(self._copy_of(table, name) for name in names)
        run(f"INSERT INTO {table} ({columns}) SELECT {values} FROM {self.EACH_COPY}")
        run("DROP TABLE originals")

    def _copy_of(self, table: str, name: str) -> str:
        """The expression for a column of a copy."""
        renamed = f"prefix || SUBSTR(CAST({name} AS TEXT), 9)"
        if name in _TABLES[table][1]:
            return self.UUID.format(renamed)
        if name == "subject_id" and table == "audit_event":
            return f"CASE subject_type WHEN 'task' THEN prefix || {name} ELSE {renamed} END"
        if name == "subject_id":
            return renamed
        if name in ("task_id", "key"):
            return f"CASE {name} WHEN '' THEN '' ELSE prefix || {name} END"
        if name == "position":
            head = self._value("SELECT MAX(position) FROM audit_event")
            first = self._value("SELECT MIN(position) FROM originals")
            return f"position + n * {head - first + 1}"
        if name in ("agent_id", "actor"):
            theirs = f"{name} = '{self._retired[0]}' AND n <= {self._copies // 10}"
            return f"CASE WHEN {theirs} THEN '{self._retired[1]}' ELSE {name} END"
        return self.LATER.format(name, "seconds") if _is_time(name) else f'"{name}"'

    @contextmanager
    def _unindexed(self, table: str) -> Iterator[None]:
        """Building an index at the end takes a fraction of keeping it up row by row."""
        self._cursor.execute(self.INDEXES.format(table=table))
        statements = self._cursor.fetchall()
        for remove, _restore in statements:
            self._cursor.execute(remove)
        yield
        for _remove, restore in statements:
            self._cursor.execute(restore)

    def _value(self, query: str) -> Any:
        self._cursor.execute(query)
        return self._cursor.fetchone()[0]


class _SQLite(_Past):
    SETTINGS = "PRAGMA cache_size = -500000"
    INDEXES = """
        SELECT 'DROP INDEX ' || name, sql FROM sqlite_master
        WHERE type = 'index' AND tbl_name = '{table}' AND sql IS NOT NULL ORDER BY rowid"""
    HEX = "PRINTF('%08x', {})"
    LATER = "STRFTIME('%Y-%m-%d %H:%M:%f000', {}, {} || ' seconds')"
    UUID = "{}"
    EACH_COPY = "copies CROSS JOIN originals"


class _Postgres(_Past):
    SETTINGS = "SET maintenance_work_mem = '500MB'; SET jit = off"
    INDEXES = """
        SELECT 'DROP INDEX ' || indexname, indexdef FROM pg_indexes
        WHERE tablename = '{table}' AND indexname NOT IN (SELECT conname FROM pg_constraint)
        UNION ALL
        SELECT 'ALTER TABLE {table} DROP CONSTRAINT ' || conname,
            'ALTER TABLE {table} ADD CONSTRAINT ' || conname || ' ' || pg_get_constraintdef(oid)
        FROM pg_constraint WHERE conrelid = '{table}'::regclass AND contype IN ('f', 'u')"""
    HEX = "LPAD(TO_HEX({}), 8, '0')"
    LATER = "{} + MAKE_INTERVAL(secs => {})"
    UUID = "CAST({} AS UUID)"
    # Referring to `n` keeps the planner from turning the join around.
    EACH_COPY = "copies, LATERAL (SELECT * FROM originals WHERE n > 0 OFFSET 0) AS original"


def _is_time(column: str) -> bool:
    return column.endswith("_at") or column in ("deadline", "claim_by")
