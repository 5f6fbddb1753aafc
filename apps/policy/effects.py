"""What one step of a shell command, or one SQL statement, does. Parsers give these to `risk`."""

import hashlib
from dataclasses import dataclass
from enum import IntEnum


class Harm(IntEnum):
    """The values are the points for reversibility."""

    READS = 0
    ADDS = 1
    DESTROYS = 2


@dataclass(frozen=True)
class Effect:
    # Its class, which grants and rules name: `git commit`, `python -m pytest`, `DELETE orders`.
    name: str
    # Leaving aside `edits` and `deletes`, whose harm depends on the workspace.
    harm: Harm
    # False for a program or function that may do anything. Its harm is then DESTROYS.
    known: bool = True
    open_world: bool = False
    wildcard: bool = False
    recursive: bool = False
    # It replaces files in what it reaches, and keeps the old ones: `git stash`.
    swaps_files: bool = False
    # Why it is out of bounds wherever it runs: a code in `reasons`.
    breach: str = ""

    # Paths are joined to the working folder where that is known. Globs stay as they are written.
    reads: tuple[str, ...] = ()
    # Created, overwritten, appended to or moved.
    edits: tuple[str, ...] = ()
    deletes: tuple[str, ...] = ()
    # What a harmful step is pointed at and may change: a repository, or a program's folder.
    reaches: tuple[str, ...] = ()
    # Words, as written, that it edits or deletes and whose value only the shell knows.
    unresolved: tuple[str, ...] = ()


UNPARSABLE = Effect("?", Harm.DESTROYS, known=False, breach="unparsable")


def shortened(name: str, length: int) -> str:
    """A class that is too long, cut so that it still stands for no other."""
    if len(name) <= length:
        return name
    return f"{name[: length - 17]}#{hashlib.sha256(name.encode()).hexdigest()[:16]}"
