"""Where higher apps hear of searches."""

from collections.abc import Callable

from apps.core.access import Caller

# A search without filters: who asked, the query, and whether anything was found.
searched: list[Callable[[Caller, str, bool], None]] = []
