"""The ordered stages of a full approval. Pure functions of plain data."""

from collections.abc import Collection, Iterable, Sequence
from typing import TypedDict


class Stage(TypedDict):
    group: str  # Empty for anyone who has the role, and @NAME for one person.
    quorum: int
    exclude_owner: bool


ANY_ONE = Stage(group="", quorum=1, exclude_owner=False)


def merge(*chains: Iterable[Stage]) -> list[Stage]:
    """One chain that is at least as strict as each of these."""
    merged: list[Stage] = []
    for chain in chains:
        # A stage absorbs one other at most, so a chain that names a group twice keeps both.
        free = list(range(len(merged)))
        for stage in chain:
            index = next((i for i in free if merged[i]["group"] == stage["group"]), None)
            if index is None:
                merged.append(stage)
                continue
            free.remove(index)
            merged[index] = Stage(
                group=stage["group"],
                quorum=max(stage["quorum"], merged[index]["quorum"]),
                exclude_owner=stage["exclude_owner"] or merged[index]["exclude_owner"],
            )
    return merged


def first_unfillable(needs: Sequence[tuple[int, Collection[str]]]) -> int | None:
    """Given each stage's missing votes and its eligible people, who each count once."""
    seated: dict[str, int] = {}

    def seat(stage: int, tried: set[str]) -> bool:
        for person in needs[stage][1]:
            if person not in tried:
                tried.add(person)
                if person not in seated or seat(seated[person], tried):
                    seated[person] = stage
                    return True
        return False

    for stage, (missing, _people) in enumerate(needs):
        if not all(seat(stage, set()) for _ in range(missing)):
            return stage
    return None
