"""The folders that a command may be in, and where its words lead from there."""

import posixpath
import re
from collections.abc import Iterable

from apps.policy.shell.words import Word

# None is a folder known only at run time, and "" the starting folder when nobody named it.
Places = tuple[str | None, ...]
ANYWHERE: Places = (None,)

_MAX_PLACES = 8
_MAX_LENGTH = 1024
_DRIVE = re.compile(r"[A-Za-z]:[/\\]")
_HOME = re.compile(r"\$(?:HOME\b|\{HOME\})")


def start(cwd: str) -> Places:
    return either([cwd.replace("\\", "/") if _DRIVE.match(cwd) else cwd])


def either(*groups: Iterable[str | None]) -> Places:
    found = dict.fromkeys(
        place if len(place or "") <= _MAX_LENGTH else None for group in groups for place in group
    )
    return tuple(found) if len(found) <= _MAX_PLACES else ANYWHERE


def enter(places: Places, folder: Word) -> Places:
    return either(resolve(places, folder)) if folder.literal else ANYWHERE


def resolve(places: Places, word: Word) -> Places:
    if word.dynamic:
        return ANYWHERE
    if word.mask.startswith("~"):
        # With a quoted character before the slash, the tilde is an ordinary name.
        user = word.text.partition("/")[0]
        return (word.text,) if word.mask.startswith(user) else ANYWHERE
    if word.text.startswith("/"):
        return (_join("/", word.text.lstrip("/")),)
    return tuple(None if place is None else _join(place, word.text) for place in places)


def mentioned(places: Places, words: Iterable[Word]) -> tuple[str, ...]:
    """Every path that the words may name, as nearly as it can be spelt."""
    found = []
    for word in words:
        prose = len(word.text) > _MAX_LENGTH or "\n" in word.text
        if word.text not in ("", "-") and (not prose or leads_elsewhere(word)):
            found += [path or _HOME.sub("~", word.text) for path in resolve(places, word)]
    return tuple(dict.fromkeys(found))


def leads_elsewhere(word: Word) -> bool:
    return word.text.startswith(("/", "~")) or ".." in word.text.split("/")


def is_stream(word: Word) -> bool:
    # Not /dev/stdin: on Linux, writing to it overwrites the file that the command reads.
    return re.fullmatch(r"/dev/(?:null|stdout|stderr|tty|fd/[12])", word.text) is not None


def _join(place: str, path: str) -> str:
    if _DRIVE.match(place) and _DRIVE.match(path):
        return path
    if place.startswith("~"):
        # What lies above a home folder is unknown, so `..` must not cancel it.
        return place if path == "." else f"{place.rstrip('/')}/{path}"
    joined = posixpath.normpath(posixpath.join(place, path))
    return f"./{joined}" if joined.startswith("~") else joined
