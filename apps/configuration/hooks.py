"""What the higher apps know about the names that settings refer to."""

from collections.abc import Callable, Iterable

Names = Callable[[], Iterable[str]]

# The domains that exist, by the kind of domain.
domains: dict[str, Names] = {}
# The names that a setting may take, by its key. It may always be empty.
names: dict[str, Names] = {}
