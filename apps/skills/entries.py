"""What a folder or an archive lists, before anything is read."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

Kind = Literal["file", "link", "special", "unreadable"]


@dataclass(frozen=True)
class Entry:
    """`read` gives a file's bytes or a link's target, or raises `SkillError` with the reason."""

    path: str
    kind: Kind
    read: Callable[[], bytes]
    size: int = 0
    executable: bool = False
    remark: str = ""
