"""Transactions and look-ups.

Locks are taken in one order: workflow, user, agent type, agent, run, budget, the registry of
units, standing, approval. A run's lock also guards its actions, its messages and its task; a task
that has no run yet is guarded by its agent type's. The sealer alone locks the audit chain's head.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any, TypeVar

from django.db import connection, models, transaction
from django.utils.translation import gettext as _

from apps.core import rows as quick
from apps.core.errors import NotFound

M = TypeVar("M", bound=models.Model)

_sqlite_writer = threading.RLock()


@contextmanager
def atomic() -> Iterator[None]:
    """A transaction. SQLite's writers queue here, because its own wait polls and starves some."""
    queue = has_one_writer() and not connection.in_atomic_block
    with _sqlite_writer if queue else nullcontext(), transaction.atomic(), quick.gathered():
        yield


@contextmanager
def impatient() -> Iterator[None]:
    """A transaction for several requests, which cannot keep to the order of locks.

    It gives up on a lock well before PostgreSQL would look for a deadlock, so it is the one that
    fails in any. Its caller then serves the requests one by one.
    """
    with atomic():
        if not has_one_writer():
            with connection.cursor() as cursor:
                cursor.execute("SET LOCAL lock_timeout = '250ms'")
        yield


@cache
def has_one_writer() -> bool:
    """Whether a transaction holds up every other."""
    return connection.vendor == "sqlite"


def locked(rows: models.QuerySet[M]) -> models.QuerySet[M]:
    # no_key leaves rows that merely point at the locked one free to be inserted.
    return rows.select_for_update(of=["self"], no_key=True)


def find(rows: models.QuerySet[M], **lookup: Any) -> M:
    try:
        return rows.get(**lookup)
    except rows.model.DoesNotExist:  # type: ignore[attr-defined]
        raise no_such(rows.model) from None


def no_such(model: type[models.Model]) -> NotFound:
    return NotFound(_("There is no such %(thing)s.") % {"thing": model._meta.verbose_name})


def change(row: models.Model, **values: Any) -> None:
    """Set these fields and write them alone."""
    for name, value in values.items():
        setattr(row, name, value)
    quick.update(row, *values)
