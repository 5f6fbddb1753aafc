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

_WORD = re.compile(r"""(?:[^\s;&|<>()`'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*+")++""", re.DOTALL)
_QUOTING = re.compile(r"""\\(.)|'([^']*)'|"((?:[^"\\]|\\.)*+)\"""", re.DOTALL)
_PIECE = re.compile(r"""[^\s;&|<>()`'"=]+""")


def resolve(arguments: Any, cwd: str) -> dict[str, str]:
    """The real path of each that passes through a link, by its absolute path and as written."""
    texts, folders = [], [cwd]
    for name, text in _strings(arguments):
        if name == "command":
            words = [_unquoted(word) for word in _WORD.findall(text)]
            # The pieces reach into `sh -c '…'` and `--output=…`.
            texts += words + _PIECE.findall(text)
            folders += islice(_entered(words, cwd), _MOST_FOLDERS)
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
    for word, following in pairwise(words):
        if word in ("cd", "pushd", "-C") and _may_be_path(following):
            entered = os.path.join(folder, os.path.expanduser(following))
            if os.path.isdir(entered):
                yield entered
                folder = folder if word == "-C" else entered


def _strings(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _strings(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item, name)
