"""Which files a skill may hold, so that it can be written on Linux, macOS and Windows."""

import re
import unicodedata
from collections.abc import Mapping

from apps.skills.model import MANIFEST, OverLimit, SkillError

MAX_BYTES = 50 * 2**20
MAX_FILES = 1000
_MAX_PATH = 400
_MAX_PART = 255

_LITTER = re.compile(
    r"\.(?:git|hg|svn|venv|ds_store|(?:pytest|mypy|ruff)_cache|ipynb_checkpoints)|git~1"
    r"|__macosx|__pycache__|node_modules|thumbs\.db|desktop\.ini"
    r"|\._.*|\.wishub-.*|.*\.pyc|.*:zone\.identifier",
    re.IGNORECASE,
)
# macOS ignores the invisible ones in a name, which would let another name stand for `.git`.
_FORBIDDEN = re.compile(
    r'[<>:"|?*\x00-\x1f\x7f-\x9f\u200c-\u200f\u2028-\u202e\u2066-\u206f\ufeff\ud800-\udfff]'
)
_DEVICE = re.compile(r"(?:con|conin\$|conout\$|prn|aux|nul|(?:com|lpt)[1-9¹²³]) *(?:\.|$)", re.I)


def is_litter(name: str) -> bool:
    """Whether a file or folder of this name was left by a tool, and is no part of a skill."""
    return _LITTER.fullmatch(name) is not None


def is_manifest(name: str) -> bool:
    return name.lower() == MANIFEST.lower()


def parts_of(path: str) -> tuple[str, ...]:
    parts = unicodedata.normalize("NFC", path).replace("\\", "/").split("/")
    return tuple(part for part in parts if part not in ("", "."))


def escapes(path: str) -> bool:
    return re.match(r"[/\\]|[A-Za-z]:[/\\]", path) is not None or ".." in parts_of(path)


def shown(path: str) -> str:
    """A path that is safe to print and to store."""
    path = path if len(path) <= _MAX_PATH else f"{path[:_MAX_PATH]}…"
    if path.isprintable():
        return path
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in path)


def check_path(path: str) -> str:
    """The normal form of a file's path within its skill."""
    if fault := fault_of(path):
        raise SkillError(f"{shown(path) or 'A file'}: {fault}")
    return "/".join(parts_of(path))


def fault_of(path: str) -> str:
    """Why no file may have this path, or ""."""
    parts = parts_of(path)
    if escapes(path):
        return "The path leads out of the skill's folder."
    if not parts or path.endswith(("/", "\\")):
        return "The path has no file name."
    if found := _FORBIDDEN.search(path):
        return f"A file name cannot hold {found[0]!a} on every system."
    if len("/".join(parts).encode()) > _MAX_PATH:
        return f"The path is longer than {_MAX_PATH} bytes."
    for part in parts:
        if len(part.encode()) > _MAX_PART:
            return f"A name is longer than {_MAX_PART} bytes."
        if part.endswith((".", " ")):
            return "On Windows a name cannot end with a dot or a space."
        if _DEVICE.match(part):
            return f"On Windows {part} is the name of a device."
        if is_litter(part):
            return f"{part} is never part of a skill."
    return ""


def check_limits(count: int, size: int) -> None:
    if count > MAX_FILES:
        raise OverLimit(f"A skill may have at most {MAX_FILES:,} files, {MANIFEST} included.")
    if size > MAX_BYTES:
        raise OverLimit(f"A skill may hold at most {MAX_BYTES // 2**20} MiB, unpacked.")


def check_files(sizes: Mapping[str, int]) -> None:
    """Refuse files that cannot lie together beside a SKILL.md, which `sizes` leaves out."""
    check_limits(len(sizes) + 1, sum(sizes.values()))
    files: dict[str, str] = {MANIFEST.casefold(): MANIFEST}
    folders: dict[str, str] = {}
    for path in sorted(map(check_path, sizes)):
        if path == MANIFEST:
            raise SkillError(f"{MANIFEST}: It is the skill itself, and not one of its files.")
        if other := files.get(path.casefold()):
            raise _clash(path, other)
        files[path.casefold()] = folder = path
        while folder := folder.rpartition("/")[0]:
            if (other := folders.setdefault(folder.casefold(), folder)) != folder:
                raise _clash(folder, other)
    if both := files.keys() & folders.keys():
        raise SkillError(f"{files[min(both)]}: It is both a file and a folder.")


def _clash(path: str, other: str) -> SkillError:
    return SkillError(f"{path}: On macOS and Windows this is the same name as {other}.")
