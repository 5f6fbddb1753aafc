"""A skill in its normal form, and what reading one can give."""

from dataclasses import dataclass, field
from typing import NamedTuple

MANIFEST = "SKILL.md"


class SkillError(Exception):
    """The text names the file and line, where there is one."""


class OverLimit(SkillError):
    """A skill has too many files, or too many bytes."""


@dataclass(frozen=True)
class File:
    data: bytes = field(repr=False)
    executable: bool = False


@dataclass
class Skill:
    """Two skills are equal however they were saved: `original` and `warnings` do not count."""

    name: str
    description: str
    body: str
    license: str = ""
    compatibility: str = ""
    allowed_tools: str = ""
    metadata: dict[str, str] = field(default_factory=dict)
    files: dict[str, File] = field(default_factory=dict)
    original: bytes = field(default=b"", compare=False, repr=False)
    warnings: list[str] = field(default_factory=list, compare=False)


@dataclass(frozen=True)
class Found:
    """`path` is the skill's place in its source. Without a `skill`, `error` says why."""

    path: str
    skill: Skill | None
    error: str = ""
    is_over_limit: bool = False


class Note(NamedTuple):
    """A remark on a line. Import shows it if it `warns`; validation fails if it is `invalid`."""

    line: int
    message: str
    warns: bool = True
    invalid: bool = True
    file: str = MANIFEST

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


def error_at(line: int, message: str) -> SkillError:
    return SkillError(str(Note(line, message)))
