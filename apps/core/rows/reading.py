"""Look-ups with a fixed condition, one at a time or many in one query."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import Any, Generic, TypeVar

from django.db import connection, models

from apps.core.rows import columns
from apps.core.rows.statements import fetch
from apps.core.rows.writing import current

M = TypeVar("M", bound=models.Model)

# A `Lookup` of at most one row, and then its parameters.
Question = tuple[Any, ...]

_ONE_COLUMN = re.compile(r"(\w+) = %s(.*)")
_KEYS_AT_ONCE = 500


class Lookup(Generic[M]):
    """The rows that match a fixed WHERE clause, with parameters as `fetch` takes them."""

    def __init__(
        self, model: type[M], where: str, *, lock: bool = False, only: Sequence[str] = ()
    ) -> None:
        self.model, self.where, self._lock, self._only = model, where, lock, only
        self._words = frozenset(re.findall(r"\w+", where))

    def first(self, *parameters: Any) -> M | None:
        found = self.all(*parameters)
        return found[0] if found else None

    def all(self, *parameters: Any) -> list[M]:
        if (held := self.held(parameters)) is not None:
            return list(held)
        return [self.table.instance(values) for values in fetch(self.sql, *parameters)]

    def hold(self, *parameters: Any) -> list[M]:
        """As `all`, and the transaction gets the same instances when it asks again."""
        return self.keep(parameters, self.all(*parameters))

    def held(self, parameters: tuple[Any, ...]) -> list[M] | None:
        gathering = current.gathering
        return gathering.held.answer(self.model, (self, parameters)) if gathering else None

    def keep(self, parameters: tuple[Any, ...], rows: list[M]) -> list[M]:
        if (gathering := current.gathering) is None:
            return rows
        return list(gathering.held.keep(self.model, (self, parameters), rows, self._words))

    @cached_property
    def table(self) -> columns.Columns[M]:
        return columns.Columns(self.model, self._only)

    @cached_property
    def sql(self) -> str:
        return self.select(self.where)

    def select(self, where: str) -> str:
        head, tail = self._around
        return f"{head} WHERE {where}{tail}"

    @cached_property
    def _around(self) -> tuple[str, str]:
        locks = self._lock and connection.features.has_select_for_update
        head = f"SELECT {', '.join(self.table.quoted())} FROM {self.table.table}"
        return head, " FOR NO KEY UPDATE" if locks else ""


def read_ahead(*questions: Question) -> None:
    """Answer these look-ups in one query.

    The transaction then gets those answers without asking, until it writes what could change them.
    It does not see what others commit meanwhile, so the locks that matter are taken first.
    """
    if not (questions := tuple(q for q in questions if q[0].held(q[1:]) is None)):
        return
    lookups: list[Lookup[Any]] = [question[0] for question in questions]
    (values,) = fetch(_joined(*lookups), *(p for question in questions for p in question[1:]))
    start = 0
    for lookup, question in zip(lookups, questions, strict=True):
        own = values[start : (start := start + len(lookup.table.fields))]
        is_there = own.count(None) < len(own)
        lookup.keep(question[1:], [lookup.table.instance(own)] if is_there else [])


def read_ahead_for_each(lookup: Lookup[M], keys: Iterable[Any]) -> list[M]:
    """As `read_ahead`, for a look-up that starts `column = %s`, with each of these values."""
    parts = _ONE_COLUMN.fullmatch(lookup.where)
    assert parts
    name, rest = parts.groups()
    by_key: dict[Any, list[M]] = {key: [] for key in sorted(keys)}
    if len(by_key) == 1:
        return lookup.hold(*by_key)
    # In the order of the keys, which is then also the order of any locks.
    order = "" if "ORDER BY" in rest else f" ORDER BY {name}"
    for found in _fetch_among(lookup, name, f"{rest}{order}", list(by_key)):
        for values in found:
            row = lookup.table.instance(values)
            by_key[getattr(row, name)].append(row)
    return [row for key, found in by_key.items() for row in lookup.keep((key,), found)]


def _fetch_among(
    lookup: Lookup[Any], name: str, rest: str, keys: list[Any]
) -> Iterator[list[tuple[Any, ...]]]:
    for some in (keys[at : at + _KEYS_AT_ONCE] for at in range(0, len(keys), _KEYS_AT_ONCE)):
        if connection.vendor == "postgresql":
            # One text for any number of keys, which can then be prepared.
            yield fetch(lookup.select(f"{name} = ANY(%s){rest}"), some)
        else:
            yield fetch(lookup.select(f"{name} IN ({', '.join(['%s'] * len(some))}){rest}"), *some)


@cache
def _joined(*lookups: Lookup[Any]) -> str:
    joins = [f"LEFT JOIN ({each.sql}) AS t{number} ON TRUE" for number, each in enumerate(lookups)]
    wanted = ", ".join(f"t{number}.*" for number in range(len(lookups)))
    return f"SELECT {wanted} FROM (SELECT 1) AS one {' '.join(joins)}"
