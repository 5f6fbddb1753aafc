"""Plain SQL that both databases read. The ORM would take longer to build it than they to run it."""

from collections.abc import Collection, Iterable, Sequence
from itertools import islice
from typing import Any

from django.db import connection


def fetch(statement: str, *values: Any) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(statement, values)
        return list(cursor.fetchall())


def among(numbers: Collection[int]) -> str:
    return f"IN ({', '.join(f'{number:d}' for number in numbers) or 'NULL'})"


def insert(into: str, rows: Iterable[Sequence[Any]], on_conflict: str = "") -> None:
    rows = iter(rows)
    with connection.cursor() as cursor:
        while batch := list(islice(rows, 300)):
            marks = ", ".join([f"({', '.join(['%s'] * len(batch[0]))})"] * len(batch))
            values = [value for row in batch for value in row]
            cursor.execute(f"INSERT INTO {into} VALUES {marks} {on_conflict}", values)
