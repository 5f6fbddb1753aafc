"""Visit and rewrite the text in a JSON value."""

from collections.abc import Callable
from typing import Any

from apps.safety import registry

Path = tuple[str | int, ...]
Leaf = tuple[str, str, Path]

# No secret is a shorter number, and str() refuses very long ones.
_NUMBERS = range(10**5, 10**40)


def leaves(value: object) -> list[Leaf]:
    """Every string, dict key and long integer as (text, the name it goes by, path)."""
    found: list[Leaf] = []
    _collect(value, "", (), found)
    return found


def _collect(value: object, name: str, path: Path, found: list[Leaf]) -> None:
    if isinstance(value, str):
        found.append((value, name, path))
    elif isinstance(value, dict):
        for key, item in value.items():
            inner = (*path, str(key))
            if isinstance(key, str):
                found.append((key, "", inner))
            _collect(item, _name_in_dict(value, key, name), inner, found)
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            _collect(item, _name_in_list(value, index, name), (*path, index), found)
    elif type(value) is int and value in _NUMBERS:
        found.append((str(value), name, path))


def rewrite(value: object, change: Callable[[str, str, object], object], name: str = "") -> Any:
    """A copy in which `change(text, name, leaf)` has replaced each of the `leaves`."""
    if isinstance(value, str):
        return change(value, name, value)
    if isinstance(value, dict):
        return {
            (str(change(key, "", key)) if isinstance(key, str) else key): rewrite(
                item, change, _name_in_dict(value, key, name)
            )
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        items = [rewrite(v, change, _name_in_list(value, i, name)) for i, v in enumerate(value)]
        return tuple(items) if isinstance(value, tuple) else items
    if type(value) is int and value in _NUMBERS:
        return change(str(value), name, value)
    return value


def _name_in_dict(parent: dict[object, object], key: object, outer: str) -> str:
    # Headers and environments often come as {"name": "DB_PASSWORD", "value": ...}.
    if key == "value" and isinstance(name := parent.get("name", parent.get("key")), str):
        key = name
    if outer and (added := registry.described):
        word = outer.lower().removesuffix("s")
        if word in added.parents:
            key = f"{word}_{key}"
    # Only the end of a name matters, and one long name may head a million items.
    return str(key)[-64:]


def _name_in_list(parent: list[object] | tuple[object, ...], index: int, inherited: str) -> str:
    before = parent[index - 1] if index else None
    if isinstance(before, str) and before.startswith("--") and "=" not in before:
        return before[-64:]
    return inherited


def describe(path: Path, show_key: Callable[[str], str]) -> str:
    """A path as people write it: `edits[0].newText`."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{show_key(step)}" for step in path)
    return "".join(steps).removeprefix(".")
