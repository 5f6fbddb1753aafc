"""The rows that a transaction has read ahead, for as long as its own writes leave them true."""

from collections import defaultdict
from collections.abc import Collection, Hashable
from typing import Any, TypeVar

from django.db import models

M = TypeVar("M", bound=models.Model)


class _OfModel:
    def __init__(self) -> None:
        self.answers: dict[Hashable, list[Any]] = {}
        self.by_key: dict[Any, Any] = {}
        # The words of the conditions that chose them.
        self.chosen_by: set[str] = set()


class Held:
    def __init__(self) -> None:
        self._models: defaultdict[type, _OfModel] = defaultdict(_OfModel)

    def answer(self, model: type[M], question: Hashable) -> list[M] | None:
        held = self._models.get(model)
        return held.answers.get(question) if held else None

    def keep(
        self, model: type[M], question: Hashable, rows: list[M], chosen_by: Collection[str]
    ) -> list[M]:
        """A row that several questions find is one instance, so that all see a change to it."""
        held = self._models[model]
        held.chosen_by.update(chosen_by)
        kept = held.answers[question] = [held.by_key.setdefault(row.pk, row) for row in rows]
        for known, fresh in zip(kept, rows, strict=True):
            if known is not fresh:
                known.__dict__.update(fresh.__dict__ | {"_state": known._state})
        return kept

    def note_change(self, row: models.Model, names: Collection[str]) -> None:
        held = self._models.get(type(row))
        if held and (held.by_key.get(row.pk) is not row or not held.chosen_by.isdisjoint(names)):
            self.forget(type(row))

    def forget(self, model: type) -> None:
        self._models.pop(model, None)
