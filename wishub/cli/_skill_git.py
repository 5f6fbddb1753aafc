"""Fetch one commit of a git repository."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wishub.cli._output import Failure, misuse, say

_PROTOCOLS = ("https", "http", "ssh", "git", "file")
_URL = re.compile(rf"(?:{'|'.join(_PROTOCOLS)})://(?!-).+|\w[\w.-]*@\w[\w.-]*:(?![-:]).+")
_REF = re.compile(r"\w[\w./+@-]*")
_LOGIN = re.compile(r"(?<=://)[^/\s]*@")
# Set when this runs in a git hook, where they would turn git on the user's own repository.
_REPOSITORY = re.compile(r"GIT_(?:\w*_)?(?:DIR|DIRECTORY|DIRECTORIES|WORK_TREE|INDEX_FILE)")
_OPTIONS = ("-c", "core.autocrlf=false", "-c", f"core.hooksPath={os.devnull}")


@contextmanager
def on_disk(source: str, ref: str | None) -> Iterator[Path]:
    """A path as it is, or a checkout of a URL that lasts as long as the block."""
    if not source:
        raise misuse("SOURCE is empty.")
    if os.path.exists(source) or not _URL.fullmatch(source):
        if ref is not None:
            raise misuse("--ref needs a git URL. For a local repository use file://PATH.")
        if not os.path.exists(source) and re.match(r"[\w+-]+:(?::|//)", source):
            raise misuse(f"A git URL starts with one of {', '.join(_PROTOCOLS)}, or USER@HOST:.")
        yield Path(source)
        return
    if ref is not None and not _REF.fullmatch(ref):
        raise misuse("--ref must be the name of a branch or tag, or a whole commit id.")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as parent:
        # A skill at the top that gives no name is named after its folder.
        folder = Path(parent, _name(source))
        folder.mkdir()
        _git(folder, "init", "--quiet", "--template=")
        shallow = ("--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules")
        _git(folder, "fetch", *shallow, "--", source, ref or "HEAD")
        _git(folder, "checkout", "--quiet", "--no-recurse-submodules", "FETCH_HEAD")
        if (folder / ".gitmodules").exists():
            say("warning: The repository's submodules are not imported.", err=True)
        yield folder


def _name(url: str) -> str:
    last = re.split(r"[/:@]", url.rstrip("/").removesuffix(".git").rstrip("/"))[-1]
    return re.sub(r"[^\w-]+", "-", last)[:64] or "repository"


def _git(folder: Path, *arguments: str) -> None:
    env = {name: value for name, value in os.environ.items() if not _REPOSITORY.fullmatch(name)}
    env.pop("WISHUB_KEY", None)
    try:
        done = subprocess.run(
            ["git", *_OPTIONS, *arguments],
            cwd=folder,
            env=env | {"GIT_ALLOW_PROTOCOL": ":".join(_PROTOCOLS)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
    except FileNotFoundError:
        raise Failure("git_failed", "Importing from a URL needs git to be installed.") from None
    if done.returncode:
        reason = " ".join(_LOGIN.sub("", done.stderr.decode(errors="replace")).split())
        raise Failure("git_failed", f"git {arguments[0]} failed: {reason[:500]}")
