"""From a corrected call back to the output of a unit that it was made from. A pure function."""

import copy
from collections.abc import Iterator
from typing import Any

from apps.verification.cases import matches

_Path = tuple[str | int, ...]


def corrected(output: Any, asked: dict[str, Any], edited: dict[str, Any]) -> list[Any]:
    """The output as it should have been, in a list that is empty if no edit can be traced to it.

    An edited argument is traced to a part of the output that has its old value: the one of the same
    name, or else the only one.
    """
    parts, result, is_traced = dict(_parts(output)), [copy.deepcopy(output)], False
    for path, old, new in _edits(asked, edited):
        same = [place for place, value in parts.items() if matches(value, old)]
        named = [place for place in same if place[-1:] == path[-1:]]
        # Under another name, a yes, a no or a blank is as likely a coincidence.
        is_telling = old not in (None, True, False, "", [], {})
        if len(places := named or (same if is_telling else [])) == 1:
            *way, last = (0, *places[0])
            holder: Any = result
            for step in way:
                holder = holder[step]
            holder[last], is_traced = new, True
            depth = len(places[0])
            parts = {
                p: v
                for p, v in parts.items()
                if p[:depth] != places[0] and p != places[0][: len(p)]
            }
    return result if is_traced else []


def _parts(value: Any, path: _Path = ()) -> Iterator[tuple[_Path, Any]]:
    yield path, value
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _parts(item, (*path, key))


def _edits(old: Any, new: Any, path: _Path = ()) -> Iterator[tuple[_Path, Any, Any]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old:
            if key in new:
                yield from _edits(old[key], new[key], (*path, key))
    elif not matches(old, new):
        yield path, old, new
