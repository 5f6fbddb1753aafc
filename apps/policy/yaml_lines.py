"""Where in a YAML file a mistake is. Lines count from 1."""

from collections.abc import Iterable
from typing import Any

from ruamel.yaml.error import YAMLError


def of_error(error: YAMLError, text: str) -> tuple[int, str]:
    """Its line and its cause."""
    mark = getattr(error, "problem_mark", None)
    line = mark.line if mark else text.count("\n", 0, getattr(error, "position", 0))
    return line + 1, str(getattr(error, "problem", None) or error)


def of_path(node: Any, path: Iterable[Any]) -> int:
    """The line of the deepest part of the path that the file has."""
    line = 0
    for step in path:
        try:
            step = int(step) if isinstance(node, list) else step
            line, node = node.lc.data[step][0], node[step]
        except (AttributeError, KeyError, TypeError, ValueError):
            break
    return line + 1
