"""Transactions and look-ups.

Locks are taken in one order: workflow, user, agent type, agent, run, budget, the registry of
units, standing, approval. A run's lock also guards its actions, its messages and its task; a task
that has no run yet is guarded by its agent type's. The sealer alone locks the audit chain's head.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, TypeVar

from django.db import connection, models, transaction
from django.utils.translation import gettext as _

from apps.core.errors import NotFound
from apps.core.rows import update

M = TypeVar("M", bound=models.Model)

_sqlite_writer = threading.RLock()


@contextmanager
def atomic() -> Iterator[None]:
    """A transaction. SQLite's writers queue here, because its own wait polls and starves some."""
    queue = connection.vendor == "sqlite" and not connection.in_atomic_block
    with _sqlite_writer if queue else nullcontext(), transaction.atomic():
        yield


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
    update(row, *values)
