"""Reads what a call acts on from the names and shapes of its arguments."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from apps import safety


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# An argument is known by the last word of its name.
_PATH = _set(
    "path paths file files filename filenames filepath dir dirs directory directories"
    " folder folders cwd source sources src destination dest dst"
)
_RECIPIENT = _set("to cc bcc recipient recipients email emails channel channels phone")
_RECORD = _set("id ids names keys entities relations deletions records rows items observations")
_COMMAND = _set("command commands cmd script argv")
_PATTERN = _set("pattern glob")
_CONTENT = _set(
    "content contents text string str body message data html description code diff"
    " old new replacement line lines title reason comment encoding format language"
)
_OPERATION = _set("action operation op mode method")
_DELETING = _set("delete remove rm rmdir unlink purge erase wipe drop truncate destroy trash clean")
_WRITING = _set("write edit move rename append patch replace save copy create insert")
_RECURSIVE = _set("recursive recursively recurse tree")

_URL = re.compile(r"(?!file:)[a-z][a-z0-9+.-]{1,15}://", re.IGNORECASE)
_LOOKS_LIKE_PATH = re.compile(r"^(?:/|~|\\\\|[a-z]:[\\/]|file:)|(?:^|[\\/])\.\.(?:[\\/]|$)", re.I)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SUBCOMMAND = re.compile(r"[a-z][a-z-]{0,30}")
_LONGEST_COMMAND = 100_000


@dataclass
class Targets:
    paths: dict[str, str] = field(default_factory=dict)  # As written, with the argument's name.
    urls: set[str] = field(default_factory=set)
    recipients: set[str] = field(default_factory=set)
    commands: list[str] = field(default_factory=list)
    # Texts that could be anything: a table, a query, or a path by another name.
    unknown: list[str] = field(default_factory=list)
    records: int = 0
    wildcard: bool = False
    recursive: bool = False
    writes: bool = False
    deletes: bool = False

    @property
    def count(self) -> int:
        return len(self.paths) + len(self.urls) + len(self.recipients) + self.records

    @property
    def only_changes_files(self) -> bool:
        """It writes, edits or moves files, and does nothing else that can be seen."""
        others = self.urls or self.recipients or self.commands or self.unknown or self.records
        return self.writes and bool(self.paths) and not others and not self.deletes

    @property
    def call_class(self) -> str:
        if self.commands:
            program, *rest = split(self.commands[0]) or ["?"]
            subcommand = [word for word in rest[:1] if _SUBCOMMAND.fullmatch(word)]
            return " ".join([program, *subcommand])
        if self.urls:
            return " ".join(sorted({_host(url) for url in self.urls}))
        if self.recipients:
            return " ".join(sorted({name.rpartition("@")[2].lower() for name in self.recipients}))
        folders = [posixpath.dirname(safety.normalise_path(path)) for path in self.paths]
        try:
            return posixpath.commonpath(folders)
        except ValueError:  # There are none, or absolute and relative ones are mixed.
            return ""


def read(tool: str, arguments: dict[str, Any]) -> Targets:
    name = set(_words(tool))
    targets = Targets(
        writes=bool(name & _WRITING),
        deletes=bool(name & _DELETING),
        recursive=bool(name & _RECURSIVE),
    )
    for key, value in _members(arguments):
        _note(targets, key, value)
    return targets


def split(command: str) -> list[str] | None:
    """A command's words, or None if it cannot be parsed."""
    try:
        return shlex.split(command) if len(command) <= _LONGEST_COMMAND else None
    except ValueError:
        return None


def _members(value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield key, item
            yield from _members(item)
    elif isinstance(value, list):
        for item in value:
            yield from _members(item)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str) and value:
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)


def _note(targets: Targets, key: str, value: Any) -> None:
    words = _words(key[:100])
    last = words[-1] if words else ""
    if value is True:
        targets.recursive |= not _RECURSIVE.isdisjoint(words)
        targets.deletes |= not _DELETING.isdisjoint(words)
    elif last in _COMMAND:
        if texts := list(_texts(value)):
            as_words = isinstance(value, list) and last != "commands"
            targets.commands += [shlex.join(texts)] if as_words else texts
    elif last not in _CONTENT:
        if last in _RECORD:
            targets.records = max(targets.records, len(value) if isinstance(value, list) else 0)
        for text in _texts(value):
            _note_text(targets, key, last, text)


def _note_text(targets: Targets, key: str, last: str, text: str) -> None:
    if _URL.match(text):
        targets.urls.add(text)
    elif last in _PATH or ("\n" not in text and _LOOKS_LIKE_PATH.search(text)):
        targets.paths[text] = key
        targets.wildcard |= "*" in text or "?" in text
    elif last in _RECIPIENT:
        targets.recipients.update(name.strip() for name in re.split("[,;]", text) if name.strip())
    elif last in _OPERATION:
        targets.deletes |= not _DELETING.isdisjoint(_words(text[:100]))
    else:
        targets.wildcard |= "*" in text and (last in _PATTERN or last in _RECORD)
        targets.unknown.append(text)


@lru_cache(maxsize=4096)
def _words(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _WORD.findall(name))


def _host(url: str) -> str:
    try:
        return urlsplit(url).hostname or "?"
    except ValueError:
        return "?"
