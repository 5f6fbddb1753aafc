"""List a folder tree without following a link."""

import os
import stat
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from apps.skills.entries import Entry
from apps.skills.model import SkillError
from apps.skills.paths import MAX_FILES, is_litter, is_manifest

# A file may be swapped for a link or a pipe after it was listed.
_FLAGS = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


def entries(root: Path) -> list[Entry]:
    return list(_walk(str(root), "", in_skill=False))


def _walk(top: str, prefix: str, *, in_skill: bool) -> Iterator[Entry]:
    pending = [(top, prefix)]
    while pending:
        folder, prefix = pending.pop()
        try:
            with os.scandir(folder) as listing:
                children = [each for each in listing if not is_litter(each.name)]
            children.sort(key=lambda each: (not is_manifest(each.name), each.name))
            stats = [each.stat(follow_symlinks=False) for each in children]
        except OSError as error:
            if not prefix:
                raise
            yield Entry(prefix.rstrip("/"), "unreadable", bytes, remark=_reason(error))
            continue
        has_manifest = bool(children) and is_manifest(children[0].name)
        if not in_skill and has_manifest and stat.S_ISREG(stats[0].st_mode):
            # One entry past the limit is enough to refuse the skill.
            yield from islice(_walk(folder, prefix, in_skill=True), MAX_FILES + 1)
            continue
        for child, status in zip(children, stats, strict=True):
            path, mode, size = prefix + child.name, status.st_mode, status.st_size
            if stat.S_ISDIR(mode):
                pending.append((child.path, f"{path}/"))
            elif stat.S_ISREG(mode):
                yield Entry(
                    path, "file", partial(_read, child.path, size), size, bool(mode & 0o100)
                )
            elif stat.S_ISLNK(mode):
                yield Entry(path, "link", partial(_target, child.path))
            else:
                yield Entry(path, "special", bytes)


def _read(path: str, size: int) -> bytes:
    try:
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | _FLAGS)) as file:
            data = file.read(size + 1)
    except OSError as error:
        raise SkillError(_reason(error)) from None
    if data is None or len(data) != size:
        raise SkillError("It changed while it was read.")
    return data


def _target(path: str) -> bytes:
    try:
        return os.fsencode(os.readlink(path))
    except OSError as error:
        raise SkillError(_reason(error)) from None


def _reason(error: OSError) -> str:
    return f"It cannot be read: {error.strerror}."
