"""Find the skills in a folder, a file or an upload."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import IO

from apps.skills import folders, zips
from apps.skills.bundles import Source, group, skills_in
from apps.skills.entries import Entry
from apps.skills.model import MANIFEST, Found, SkillError
from apps.skills.parsing import parse
from apps.skills.paths import MAX_BYTES, is_manifest, shown


def read(source: Path) -> Iterator[Found]:
    """The skills of a folder tree, a SKILL.md or an archive, in order of their paths."""
    with listed(source) as (entries, origin):
        yield from skills_in(entries, origin)


def read_upload(filename: str, file: IO[bytes]) -> Iterator[Found]:
    """The skills of a zip or of one SKILL.md. `file` must be able to seek."""
    name = PurePosixPath(filename.replace("\\", "/")).name or MANIFEST
    source = Source(shown(name), _stem(name), is_upload=True)
    yield from skills_in(_entries_of(name, file), source)


def count(source: Path) -> int:
    """How many results `read` will give."""
    with listed(source) as (entries, _):
        bundles, refused = group(entries)
    return len(bundles) + len(refused)


@contextmanager
def listed(path: Path) -> Iterator[tuple[list[Entry], Source]]:
    try:
        if path.is_dir():
            yield _folder(path)
            return
        if path.exists() and not path.is_file():
            raise SkillError(f"{shown(str(path))} is neither a file nor a folder.")
        with path.open("rb") as file:
            entries = _entries_of(path.name, file)
            folder = path.absolute().parent
            if not is_manifest(path.name):
                yield entries, Source(shown(path.name), _stem(path.name))
            elif _is_own_folder(folder, entries) and not path.is_symlink():
                yield _folder(folder)
            else:
                yield _alone(entries, path), Source(shown(path.name), folder.resolve().name)
    except OSError as error:
        raise SkillError(f"{shown(str(path))} cannot be read: {error.strerror}.") from None


def _folder(path: Path) -> tuple[list[Entry], Source]:
    name = path.resolve().name
    return folders.entries(path), Source(shown(name or str(path)), name, is_folder=True)


def _is_own_folder(folder: Path, entries: list[Entry]) -> bool:
    """A SKILL.md that lies in Downloads must not take its neighbours along."""
    with suppress(SkillError):
        if len(entries) == 1 and entries[0].size <= MAX_BYTES:
            return parse(entries[0].read(), "").name == folder.resolve().name
    return False


def _alone(entries: list[Entry], path: Path) -> list[Entry]:
    if len(entries) != 1 or all(each.name == path.name for each in path.parent.iterdir()):
        return entries
    remark = "The files beside it were left out. Give the folder to include them."
    return [Entry(entries[0].path, "file", entries[0].read, entries[0].size, remark=remark)]


def _entries_of(name: str, file: IO[bytes]) -> list[Entry]:
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    start = file.read(64)
    file.seek(0)
    if start.startswith(zips.SIGNATURES):
        return zips.entries(file)
    if name.lower().endswith((".zip", ".skill")) and b"---" not in start:
        raise SkillError(f"{shown(name)} is not a zip archive.")
    data = file.read() if size <= MAX_BYTES else b""
    return [Entry(MANIFEST, "file", lambda: data, size)]


def _stem(name: str) -> str:
    return "" if is_manifest(name) else PurePosixPath(name).stem
