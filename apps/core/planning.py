"""Steering SQLite's choice of an index. Unlike PostgreSQL, it has no statistics to choose by."""

from django.db import connection
from django.db.models import Case, Q, When


def unindexed(condition: Q) -> Q:
    """The same condition, tested on the rows that another one has found."""
    if condition and connection.vendor == "sqlite":
        return Q(Case(When(condition, then=True), default=False))
    return condition
