"""Where ciphertexts are stored: in every column called `sealed` or `sealed_*`, of any app."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.apps import apps
from django.db.models import Count, Model, QuerySet
from django.db.models.functions import Substr

from apps.core import crypto

# The first format does not carry its context. Other models that wrote it have a `context`.
_FIRST_CONTEXTS = {
    "agents.Tool": "tool",
    "approvals.Approval": "approval/{}",
    "notifications.Channel": "channel/{}",
    "runner.McpServer": "mcp_server/{}",
    "runs.Run": "run/{}",
}


@dataclass(frozen=True)
class Column:
    model: type[Model]
    field: str

    def __str__(self) -> str:
        return f"{self.model._meta.label}.{self.field}"

    @property
    def rows(self) -> QuerySet[Any]:
        return self.model._base_manager.order_by("pk")

    @property
    def head(self) -> Substr:
        """Enough of a value to tell its key."""
        return Substr(self.field, 1, 16)

    def context_of(self, pk: Any, text: str) -> str | None:
        """None for a value that carries its own."""
        if not text.startswith("v1:"):
            return None
        if pattern := _FIRST_CONTEXTS.get(self.model._meta.label):
            return pattern.format(pk)
        return str(getattr(self.rows.filter(pk=pk).first(), "context", ""))


def every() -> list[Column]:
    found = [
        Column(model, field.name)
        for model in apps.get_models()
        for field in model._meta.local_concrete_fields
        if field.name.partition("_")[0] == "sealed" and field.get_internal_type() == "TextField"
    ]
    return sorted(found, key=str)


def usage() -> Counter[int | None]:
    """How many values each key has. It reads every table that has a sealed column."""
    counts: Counter[int | None] = Counter()
    for column in every():
        filled = column.rows.filter(**{f"{column.field}__gt": ""}).order_by()
        for head, count in filled.values_list(column.head).annotate(Count("pk")):
            counts[crypto.key_of(head)] += count
    return counts


def samples() -> Iterator[tuple[str, str | None]]:
    """A few values of each column, each with its context."""
    for column in every():
        filled = column.rows.filter(**{f"{column.field}__startswith": "v"}).reverse()
        for pk, text in filled.values_list("pk", column.field)[:3]:
            yield text, column.context_of(pk, text)
