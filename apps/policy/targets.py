"""Reads what a call acts on from the kinds, names and shapes of its arguments."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from apps import safety
from apps.agents.arguments import DELETING, WRITING, Kind, runs_queries, word_set, words

# An argument that has no kind is known by the last word of its name.
_PATH = word_set(
    "path paths file files filename filenames filepath dir dirs directory directories"
    " folder folders cwd workdir source sources src destination dest dst"
)
_RECIPIENT = word_set("to cc bcc recipient recipients email emails channel channels phone")
_RECORD = word_set("id ids names keys entities relations deletions records rows items observations")
_COMMAND = word_set("command commands cmd script argv")
_PATTERN = word_set("pattern glob")
_CONTENT = word_set(
    "content contents text string str body message data html description code diff"
    " old new replacement line lines title reason comment encoding format language"
)
_NOTEBOOK = word_set("new_source cell_id cell_type")
_OPERATION = word_set("action operation op mode method")
_RECURSIVE = word_set("recursive recursively recurse tree")
_WRITING_METHODS = word_set("POST PUT PATCH DELETE")
_VALUES = word_set("params parameters args values bindings")

_SQL_WRITE = re.compile(
    r"\b(?:(?:insert|replace|merge)\s+(?:or\s+\w+\s+)?into|update\s+\S+\s+set|delete\s+from"
    r"|(?:drop|alter|create)\s+(?:table|view|index|schema|database|trigger))\b|^\s*truncate\s",
    re.IGNORECASE,
)
_URL = re.compile(r"(?!file:)[a-z][a-z0-9+.-]{1,15}://", re.IGNORECASE)
_LOOKS_LIKE_PATH = re.compile(r"^(?:/|~|\\\\|[a-z]:[\\/]|file:)|(?:^|[\\/])\.\.(?:[\\/]|$)", re.I)


@dataclass
class Targets:
    paths: dict[str, str] = field(default_factory=dict)  # As written, with the argument's name.
    urls: set[str] = field(default_factory=set)
    recipients: set[str] = field(default_factory=set)
    commands: list[str] = field(default_factory=list)
    statements: list[str] = field(default_factory=list)
    methods: list[str] = field(default_factory=list)
    possible_methods: list[str] = field(default_factory=list)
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
        others = self.urls or self.recipients or self.unknown or self.records
        runs = self.commands or self.statements or self.methods
        return self.writes and bool(self.paths) and not (others or runs or self.deletes)

    @property
    def hosts(self) -> str:
        return " ".join(sorted({_host(url) for url in self.urls}))

    @property
    def call_class(self) -> str:
        if self.urls:
            return self.hosts
        if self.recipients:
            return " ".join(sorted({name.rpartition("@")[2].lower() for name in self.recipients}))
        folders = [posixpath.dirname(safety.normalise_path(path)) for path in self.paths]
        try:
            return posixpath.commonpath(folders)
        except ValueError:  # There are none, or absolute and relative ones are mixed.
            return ""


def read(tool: str, arguments: dict[str, Any], kinds: Mapping[str, str]) -> Targets:
    name = set(words(tool))
    targets = Targets(
        writes=bool(name & WRITING),
        deletes=bool(name & DELETING),
        recursive=bool(name & _RECURSIVE),
    )
    for key, value in arguments.items():
        if key in kinds:
            _note_kind(targets, key, value, kinds[key])
        else:
            _note(targets, key, value)
            if runs_queries(tool) and last_word(key) not in _CONTENT | _VALUES | {"sql"}:
                targets.statements += filter(_SQL_WRITE.search, _texts(value))
        if kinds.get(key) != Kind.TEXT:
            for inner, item in _members(value):
                _note(targets, inner, item)
    # Without an address, "post" may be a way to ship.
    if targets.urls:
        targets.methods += targets.possible_methods
    # A program and its arguments often come apart, as they do for execve.
    if len(targets.commands) == 1 and isinstance(rest := arguments.get("args"), list) and rest:
        targets.commands[0] += f" {shlex.join(map(str, rest))}"
    return targets


def last_word(name: str) -> str:
    return "".join(words(name[:100])[-1:])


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


def _note_kind(targets: Targets, key: str, value: Any, kind: str) -> None:
    texts = list(_texts(value))
    if kind == Kind.SHELL:
        as_words = texts and isinstance(value, list) and not last_word(key).endswith("s")
        # An empty word still takes its place, as a flag's value.
        targets.commands += [shlex.join(map(str, value))] if as_words else texts
    elif kind == Kind.SQL:
        targets.statements += texts
    elif kind == Kind.HTTP_METHOD:
        targets.methods += [text.upper() for text in texts]
    elif kind == Kind.PATH:
        for text in texts:
            _note_path(targets, key, text)


def _note(targets: Targets, key: str, value: Any) -> None:
    last = last_word(key)
    if value is True:
        targets.recursive |= not _RECURSIVE.isdisjoint(words(key[:100]))
        targets.deletes |= not DELETING.isdisjoint(words(key[:100]))
    elif last in _COMMAND or last == "sql":
        _note_kind(targets, key, value, Kind.SQL if last == "sql" else Kind.SHELL)
    elif last in ("method", "override") and isinstance(value, str) and value in _WRITING_METHODS:
        targets.methods.append(value)
    elif last not in _CONTENT and key not in _NOTEBOOK:
        if last in _RECORD:
            targets.records = max(targets.records, len(value) if isinstance(value, list) else 0)
        for text in _texts(value):
            _note_text(targets, key, last, text)


def _note_text(targets: Targets, key: str, last: str, text: str) -> None:
    if _URL.match(text):
        targets.urls.add(text)
    elif last in _PATH or ("\n" not in text and _LOOKS_LIKE_PATH.search(text)):
        _note_path(targets, key, text)
    elif last in _RECIPIENT:
        targets.recipients.update(name.strip() for name in re.split("[,;]", text) if name.strip())
    elif last in _OPERATION:
        targets.deletes |= not DELETING.isdisjoint(words(text[:100]))
        if last == "method" and text.upper() in _WRITING_METHODS:
            targets.possible_methods.append(text.upper())
    else:
        targets.wildcard |= "*" in text and (last in _PATTERN or last in _RECORD)
        targets.unknown.append(text)


def _note_path(targets: Targets, key: str, text: str) -> None:
    targets.paths[text] = key
    targets.wildcard |= "*" in text or "?" in text


def _host(url: str) -> str:
    try:
        return urlsplit(url).hostname or "?"
    except ValueError:
        return "?"
