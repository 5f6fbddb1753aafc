"""Finding units by what they say."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from apps.core.access import AGENT, Caller, Role
from apps.inference import embeddings
from apps.search import hooks, selectors, sql
from apps.search.models import Entry
from apps.wisunits import namespaces
from apps.wisunits.models import Unit

LONGEST_QUERY = 2000

By = Literal["hybrid", "fulltext", "vector"]


@dataclass(frozen=True)
class Hit:
    unit: Unit
    # From 0 to 1.
    score: float


@dataclass(frozen=True)
class Results:
    total: int
    hits: list[Hit]
    # Whether meaning took part.
    semantic: bool


@dataclass(frozen=True)
class Status:
    state: Literal["off", "loading", "ready", "failing"]
    model: str
    # Units that are not embedded yet.
    waiting: int


def search(
    reader: Caller, query: str, *, limit: int, offset: int = 0, by: By = "hybrid", **filters: Any
) -> Results:
    """The published units that the reader may read, the best first.

    `filters` are `namespace`, `kind`, `domain`, `tags` and `created_by`; an empty one is ignored.
    """
    # numpy is loaded by the first search or write, not by every start.
    from apps.search import meaning, words

    reader.require(Role.VIEWER, AGENT)
    if not (query := query[:LONGEST_QUERY].strip()):
        return Results(0, [], semantic=False)
    filters = {name: value for name, value in filters.items() if value}
    hidden = namespaces.hidden_from(reader)
    for _attempt in range(3):
        scores = words.score(query, hidden, filters)
        sense = None if by == "fulltext" else meaning.score(query, scores.allowed)
        if sense is None:
            values = scores.values
        else:
            values = meaning.alone(sense) if by == "vector" else meaning.fuse(scores.values, sense)
        total, numbers = words.best(values, offset + limit)
        found = _units(numbers[offset:], hidden)
        # Otherwise one changed while it was being ranked, and now has another number.
        if len(found) == len(numbers[offset:]):
            break
    hits = [Hit(unit, float(f"{values[number]:.4g}")) for number, unit in found]
    for hook in () if filters else hooks.searched:
        hook(reader, query, total > 0)
    return Results(total, hits, semantic=sense is not None)


def status() -> Status:
    if (embedder := embeddings.configured()) is None:
        return Status("off", "", 0)
    model = embedder.model
    waiting = selectors.not_embedded(model).count()
    if embedder.is_failing():
        return Status("failing", model, waiting)
    if not Entry.objects.exists():
        return Status("ready", model, 0)
    is_ready = bool(selectors.last_embedded(model)) and embedder.warm_up()
    return Status("ready" if is_ready else "loading", model, waiting)


def index(units: Sequence[Unit]) -> None:
    # numpy is loaded by the first write or search, not by every start.
    from apps.search import indexing

    indexing.update(units)


def _units(numbers: list[int], hidden: list[str]) -> list[tuple[int, Unit]]:
    rows = Unit.objects.raw(
        "SELECT wisunits_unit.*, number FROM search_entry JOIN wisunits_unit ON id = unit_id"
        f" WHERE number {sql.among(numbers)}"
    )
    found = {vars(unit)["number"]: unit for unit in rows if unit.namespace_id not in hidden}
    return [(number, found[number]) for number in numbers if number in found]
