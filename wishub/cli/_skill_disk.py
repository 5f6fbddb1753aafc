"""Write skills to disk, whole or not at all."""

import hashlib
import io
import json
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from unicodedata import normalize

from apps.skills import MANIFEST, File, SkillError, content_digest, read_upload

# Narrower than what import leaves out: a .git or a .venv is somebody's work.
_DISPOSABLE = re.compile(r"__pycache__|\.DS_Store|Thumbs\.db|\._.*")


def unpacked(data: bytes) -> tuple[str, dict[str, File]]:
    """The name and files of an exported skill. The hub's paths are checked like anyone's."""
    found, *others = read_upload("export.zip", io.BytesIO(data))
    if found.skill is None or others:
        raise SkillError(f"The hub's archive is not one skill. {found.error}".strip())
    return found.skill.name, {MANIFEST: File(found.skill.original)} | found.skill.files


def digest(files: Mapping[str, File]) -> str:
    return _combined({path: content_digest(file.data) for path, file in files.items()})


def digest_on_disk(path: Path) -> str | None:
    """The `digest` of what is there, or None if there is nothing to lose."""
    if not os.path.lexists(path):
        return None
    digests = dict(_digests(path, ""))
    return _combined(digests) if digests else None


def write_file(path: Path, data: bytes) -> None:
    with _staging(path) as staging:
        (staging / "new").write_bytes(data)
        try:
            (staging / "new").replace(path)
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(path)) from None


def write_folder(path: Path, files: Mapping[str, File], empty: Iterable[str] = ()) -> None:
    with _staging(path) as staging:
        new, old = staging / "new", staging / "old"
        for name in empty:
            (new / name).mkdir(parents=True)
        for name, file in files.items():
            (new / name).parent.mkdir(parents=True, exist_ok=True)
            (new / name).touch(0o777 if file.executable else 0o666)
            (new / name).write_bytes(file.data)
        try:
            if os.path.lexists(path):
                path.rename(old)
            new.rename(path)
        finally:
            if os.path.lexists(old) and not os.path.lexists(path):
                old.rename(path)


@contextmanager
def _staging(path: Path) -> Iterator[Path]:
    """Beside `path`, because only a rename within one file system is atomic."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".wishub-", dir=path.parent) as folder:
        yield Path(folder)


def _digests(path: Path, name: str) -> Iterator[tuple[str, str]]:
    if path.is_symlink() or not (path.is_dir() or path.is_file()):
        yield name, "not a file"
    elif path.is_file():
        yield name, content_digest(path.read_bytes())
    else:
        for child in path.iterdir():
            if not _DISPOSABLE.fullmatch(child.name):
                yield from _digests(child, f"{name}/{normalize('NFC', child.name)}".lstrip("/"))


def _combined(digests: dict[str, str]) -> str:
    return hashlib.sha256(json.dumps(digests, sort_keys=True).encode()).hexdigest()
