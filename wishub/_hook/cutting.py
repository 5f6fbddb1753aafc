"""Making a result fit in one request. Its shape stays, since the hub's detectors read it."""

from typing import Any

# A little more than the hub keeps, and under its limit for a body even if all of it is escaped.
_CHARACTERS = 300_000
# So that one long text does not crowd out the short ones after it.
_RESERVE, _SHORT = 20_000, 1000
_DEPTH = 50
_CUT = "[cut by the hook]"


def cut(value: Any) -> Any:
    left = _CHARACTERS

    def fit(item: Any, depth: int) -> Any:
        nonlocal left
        left -= 8
        if isinstance(item, str):
            room = max(left, _SHORT)
            left -= min(len(item), room)
            return item if len(item) <= room else f"{item[:room]}\n{_CUT}"
        if not isinstance(item, dict | list):
            return item
        if depth == _DEPTH:
            return _CUT
        kept = {}
        for key, inner in item.items() if isinstance(item, dict) else enumerate(item):
            if left < -_RESERVE:
                kept[_CUT] = _CUT
                break
            name = fit(key, depth)
            kept[name] = fit(inner, depth + 1)
        return kept if isinstance(item, dict) else list(kept.values())

    return fit(value, 0)
