"""Changing a person's JSON file and nothing else about it."""

import codecs
import json
import os
import re
import stat
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from wishub._hook.errors import HookError


class JSONFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        # A link stays a link, and its target is what changes.
        self._target = Path(os.path.realpath(path))
        try:
            content = self._target.read_bytes()
        except FileNotFoundError:
            content = b""
        self._encoding = "utf-8-sig" if content.startswith(codecs.BOM_UTF8) else "utf-8"
        try:
            self._text = content.decode(self._encoding)
        except UnicodeDecodeError as error:
            line = content.count(b"\n", 0, error.start) + 1
            raise self.flaw(f"line {line} is not UTF-8") from None
        self.data = self._parse()

    def flaw(self, what: str) -> HookError:
        return HookError(f"{self.path} was left as it is: {what}.")

    def save(self) -> bool:
        """Whether there was anything to change."""
        if self.data == self._parse():
            return False
        if self._target.exists() and not os.access(self._target, os.W_OK):
            raise self.flaw("it is read-only")
        indent = re.search(r'^[ \t]+(?=")', self._text, re.MULTILINE)
        text = json.dumps(self.data, ensure_ascii=False, indent=indent[0] if indent else 2) + "\n"
        if "\r\n" in self._text:
            text = text.replace("\n", "\r\n")
        # Half of a surrogate pair goes back as the escape that it was.
        replace(self._target, text.encode(self._encoding, errors="backslashreplace"))
        return True

    def _parse(self) -> dict[str, Any]:
        try:
            data = json.loads(
                self._text if self._text.strip() else "{}",
                object_pairs_hook=self._unique,
                parse_float=self._finite,
                parse_constant=self._finite,
            )
        except json.JSONDecodeError as error:
            where = f"line {error.lineno}, column {error.colno}"
            raise self.flaw(f"it is not valid JSON at {where} ({error.msg})") from None
        if not isinstance(data, dict):
            raise self.flaw("it does not hold a JSON object")
        return data

    def _unique(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members: dict[str, Any] = {}
        for name, value in pairs:
            if name in members:
                raise self.flaw(f'an object has "{name}" twice, and one would be lost')
            members[name] = value
        return members

    def _finite(self, text: str) -> float:
        if not abs(number := float(text)) < float("inf"):
            raise self.flaw(f"{text} is not a number that JSON can hold")
        return number


def replace(path: Path, content: bytes, *, mode: int | None = None) -> None:
    """All or nothing. Without a mode, the file keeps its own, and a new one gets the usual."""
    path.parent.mkdir(parents=True, exist_ok=True)
    before = path.stat() if path.exists() else None
    if mode is None:
        os.umask(umask := os.umask(0o077))
        mode = stat.S_IMODE(before.st_mode) if before else 0o666 & ~umask
    handle, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with open(handle, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(handle)
        if before and hasattr(os, "chown"):
            with suppress(PermissionError):
                os.chown(draft, before.st_uid, before.st_gid)
        os.chmod(draft, mode)
        os.replace(draft, path)
    except BaseException:
        os.unlink(draft)
        raise
