"""Where the paths in a call really lead. The hub cannot see symbolic links."""

import os
import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Any

from wishub._hook.errors import HookError

_MOST = 1000
_MOST_FOLDERS = 8
_LONGEST_PATH = 4096
_PROSE = {"content", "old_string", "new_string", "new_source", "prompt", "description"}
# From here, these would lead to the hook's own streams and not to the tool's.
_OWN = ("/dev/std", "/dev/fd/", "/proc/self/")

_WORD = re.compile(
    r"""(?>(?:[^\s;&|<>()`'"\\]++|\\.|'[^']*'|"(?>(?:[^"\\]++|\\.)*)")+)""", re.DOTALL
)
_QUOTING = re.compile(r"""\\(.)|'([^']*)'|"((?>(?:[^"\\]++|\\.)*))\"""", re.DOTALL)
_PIECE = re.compile(r"""[^\s;&|<>()`'"=]+""")


def resolve(arguments: Any, cwd: str) -> dict[str, str]:
    """The real path of each that passes through a link, by its absolute path and as written."""
    texts, folders = [], [cwd]
    for name, text in _strings(arguments):
        if name == "command":
            words = [_unquoted(word) for word in _WORD.findall(text)]
            # The pieces reach into `sh -c '…'` and `--output=…`.
            pieces = _PIECE.findall(text)
            texts += words + pieces + [word[2:] for word in words if word.startswith("-")]
            for each in words, pieces:
                folders += [
                    f for f in islice(_entered(each, cwd), _MOST_FOLDERS) if f not in folders
                ]
            texts += _copies(words, folders)
        elif name not in _PROSE:
            texts.append(text)
    names = [text for text in dict.fromkeys(texts) if _may_be_path(text)]
    own: dict[str, str] = {}
    inherited: dict[str, str] = {}
    for folder in dict.fromkeys(filter(_may_be_path, folders)):
        real_folder = os.path.realpath(folder)
        if real_folder != os.path.abspath(folder):
            own[os.path.abspath(folder)] = real_folder
        for text in names:
            path = os.path.expanduser(text)
            absolute = os.path.abspath(os.path.join(folder, path))
            rooted = os.path.join(real_folder, path)
            if not absolute.startswith(_OWN) and (real := os.path.realpath(rooted)) != absolute:
                found = inherited if real == os.path.abspath(rooted) else own
                found[absolute] = real
                if folder == cwd:
                    found[text] = real
    if len(own) > _MOST:
        raise HookError("The call names more symbolic links than the hub can judge.")
    # In a linked folder every word counts as a link, and the folder's own entry says as much.
    return dict(islice(inherited.items(), _MOST - len(own))) | own


def _may_be_path(text: str) -> bool:
    return 0 < len(text) <= _LONGEST_PATH and not re.search("[\0\n\ud800-\udfff]", text)


def _unquoted(word: str) -> str:
    return _QUOTING.sub(lambda match: match[match.lastindex or 0], word)


def _entered(words: list[str], folder: str) -> Iterator[str]:
    makes_folders = "mkdir" in words
    for word, following in pairwise(word for word in words if word not in ("--", "-L", "-P")):
        moves = word in ("cd", "pushd")
        if (moves or word in ("-C", "--chdir")) and _may_be_path(following):
            entered = os.path.join(folder, os.path.expanduser(following))
            if os.path.isdir(entered) or (moves and makes_folders):
                yield entered
                folder = entered if moves else folder


def _copies(words: list[str], folders: list[str]) -> Iterator[str]:
    """`cp a sub` writes through a link at `sub/a`, which no word names."""
    paths = [word for word in dict.fromkeys(words) if _may_be_path(word)] if "cp" in words else []
    targets = (p for p in paths if any(os.path.isdir(os.path.join(f, p)) for f in folders))
    for target in islice(targets, _MOST_FOLDERS):
        for path in paths:
            copy = os.path.join(target, os.path.basename(path))
            if any(os.path.islink(os.path.join(folder, copy)) for folder in folders):
                yield copy


def _strings(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _strings(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item, name)
