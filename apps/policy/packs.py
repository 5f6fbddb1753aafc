"""What the rule book needs of the domain packs, which a higher app keeps."""

from collections.abc import Callable, Collection, Sequence
from typing import Protocol

from apps.policy.conditions import Facts
from apps.policy.verdict import Match
from apps.safety.described import Described


class InForce(Protocol):
    """The packs that are on, compiled."""

    detectors: Described | None
    may_deny: bool

    def matches(self, facts: Facts) -> Sequence[Match]: ...

    def concerned(self, kinds: Collection[str], matches: Sequence[Match]) -> list[str]:
        """The packs that detect one of these kinds of data, or own one of these rules."""


# Called when the rule book's stamp has changed. It gives None if no pack is on.
loaders: list[Callable[[], InForce | None]] = []


def load() -> InForce | None:
    return loaders[-1]() if loaders else None
