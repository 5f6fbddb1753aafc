"""What surrounds a command: its folder, and the arguments that say where or how it runs."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import Any

from apps import safety
from apps.agents.arguments import Kind, word_set, words
from apps.core import crypto
from apps.policy.bounds import joined
from apps.policy.calls import Call
from apps.policy.effects import Effect
from apps.policy.targets import Targets, last_word

_FOLDER = word_set("cwd workdir dir directory folder")
_WORKING = _FOLDER | word_set("working work current start run exec")
_REMARK = word_set("description reason explanation justification comment")
_LIMIT = word_set("timeout ms seconds")
_SYSTEM = word_set(
    "host hostname server machine container pod namespace cluster env environment db database"
    " connection dsn"
)
_PLAIN = re.compile(r"[\w./~:@?-]{1,60}", re.ASCII)


def folders(call: Call, acts_on: Targets) -> list[str]:
    """Every folder that the commands may start in."""
    named = {path: key for path, key in acts_on.paths.items() if last_word(key) in _FOLDER}
    # A tool may ignore an argument that it does not declare, and `log_dir` moves no command.
    certain = any(
        call.arguments.get(key) == path
        and (not call.parameters or key in call.parameters)
        and _WORKING.issuperset(words(key[:100]))
        for path, key in named.items()
    )
    found = [joined(call.cwd, path) for path in named]
    return found if certain else [call.cwd, *found]


def extras(call: Call, acts_on: Targets) -> list[str]:
    """The arguments that can change what a command does, such as an environment or a host."""
    return [
        key
        for key, value in call.arguments.items()
        if value
        and call.kinds.get(key) in (None, Kind.PATH)
        and not isinstance(value, int | float)
        and not (key == "args" and isinstance(value, list) and len(acts_on.commands) == 1)
        and not (isinstance(value, str) and last_word(key) in _FOLDER | _REMARK | _LIMIT)
    ]


def qualifiers(call: Call, acts_on: Targets, worst: Iterable[Effect]) -> Iterator[str]:
    """Further parts of the class, so that a yes to `pytest` here is no yes to it on a server."""
    is_shell = any(call.kinds.get(key) == Kind.SHELL for key in call.arguments)
    for key in extras(call, acts_on):
        if is_shell or not _SYSTEM.isdisjoint(words(key[:100])):
            yield f"{_spelt(key)}={_spelt(call.arguments[key])}"
    # With no workspace nothing is out of bounds, and `rm -r build` would stand for `rm -r ~`.
    for effect in () if call.workspaces else worst:
        if effect.unresolved:
            yield "folder=?"
        for path in map(safety.normalise_path, effect.edits + effect.deletes):
            if not _is_below(path, call.cwd):
                yield f"folder={_spelt(posixpath.dirname(path) or path)}"


def _is_below(path: str, cwd: str) -> bool:
    if safety.is_absolute(path):
        return safety.is_inside(path, cwd) and path != safety.normalise_path(cwd)
    return not path.startswith("~") and path.partition("/")[0] not in (".", "..")


def _spelt(value: Any) -> str:
    is_plain = isinstance(value, str) and _PLAIN.fullmatch(value)
    return str(value) if is_plain else f"#{crypto.digest(value)[:16]}"
