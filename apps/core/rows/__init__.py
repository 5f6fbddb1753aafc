"""Reads and writes for the gate and the scheduler, with SQL that is written once.

The ORM builds each query anew, which takes several times longer than the database needs to run
it. These give the same model instances, but send no signals and do not call `save`.

Within `db.atomic`, `add` and `update` wait until the next statement of any kind or the commit, and
then go together. So every query sees them, and only a constraint's error comes later.
"""

from apps.core.rows.columns import new
from apps.core.rows.reading import Lookup, Question, read_ahead, read_ahead_for_each
from apps.core.rows.statements import fetch
from apps.core.rows.writing import add, flush, gathered, insert, update

__all__ = [
    "Lookup",
    "Question",
    "add",
    "fetch",
    "flush",
    "gathered",
    "insert",
    "new",
    "read_ahead",
    "read_ahead_for_each",
    "update",
]
