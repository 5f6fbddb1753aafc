from collections.abc import Sequence
from typing import Any

from django.apps import AppConfig


class SearchConfig(AppConfig):
    name = "apps.search"
    label = "search"

    def ready(self) -> None:
        from apps.core import sweeps
        from apps.search import duplicates, tasks
        from apps.wisunits import hooks

        hooks.changed.append(_index)
        hooks.duplicates.append(duplicates.flag)
        sweeps.register(tasks.sweep, every=1)


def _index(units: Sequence[Any]) -> None:
    # numpy is loaded by the first write or search, not by every start.
    from apps.search import indexing

    indexing.update(units)
