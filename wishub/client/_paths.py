"""Where the paths in a call really lead. The hub cannot see symbolic links; the client can."""

import os
from collections.abc import Iterator
from typing import Any

MAX_PATH = 4096


def resolve_links(arguments: Any, *, relative: bool, cwd: str = "") -> dict[str, str]:
    """Map each string that passes through a link to its real path.

    ``relative`` says that the tool resolves relative paths against this process's folder.
    ``cwd`` names another folder for them.
    """
    links = {}
    for text in set(_strings(arguments)):
        if not text or len(text) > MAX_PATH:
            continue
        try:
            path = os.path.join(cwd, os.path.expanduser(text))
            if relative or os.path.isabs(path):
                real = os.path.realpath(path)
                if real != os.path.abspath(path):
                    links[text] = real
        except (OSError, ValueError):
            continue  # Not something the system takes for a path.
    return links


def _strings(value: Any) -> Iterator[str]:
    stack = [value]
    while stack:
        item = stack.pop()
        if isinstance(item, str):
            yield item
        elif isinstance(item, dict):
            stack += [*item, *item.values()]
        elif isinstance(item, list):
            stack += item
