"""Compare paths as text. The files are on the agent's machine, so nothing here opens one."""

import re
from urllib.parse import unquote

_DRIVE = re.compile(r"[A-Za-z]:")
_FILE_URL = re.compile(r"file:(?://(?![A-Za-z][:|])([^/]*))?([^?#]*)", re.IGNORECASE)
_URL_DRIVE = re.compile(r"^/*([A-Za-z])[:|](?=/|$)")


def normalise_path(path: str) -> str:
    """One spelling for a path: forward slashes, no `.`, and `..` resolved where it can be."""
    path = path.replace("\\", "/")
    if path[:6].lower() == "file:/" and (url := _FILE_URL.match(path)):
        host = (url[1] or "").lower()
        path = _URL_DRIVE.sub(r"\1:", unquote(url[2]).replace("\\", "/")) or "/"
        if host not in ("", "localhost"):
            path = f"/{host}/{path}"
    if path.startswith(("//?/", "//./")) and _DRIVE.match(path, 4):
        path = path[4:]

    root = ""
    if _DRIVE.match(path):
        root, path = path[:2].upper(), path[2:]
    if path.startswith("/"):
        root += "/"
    elif path.startswith("~") and not root:
        # What lies above a home folder is unknown, so `..` does not cancel it.
        home, _, path = path.partition("/")
        return "/".join([home, *_resolve(path, rooted=False)])
    rest = "/".join(_resolve(path, rooted=root.endswith("/")))
    if not root.endswith("/") and (
        rest.startswith("~") or _DRIVE.match(rest) or rest[:6].lower() == "file:/"
    ):
        # `./~` and `./C:` are ordinary names and must not turn into a home folder or a drive.
        rest = f"./{rest}"
    return root + rest or "."


def _resolve(path: str, *, rooted: bool) -> list[str]:
    parts: list[str] = []
    for part in path.split("/"):
        if part != "..":
            if part not in ("", "."):
                parts.append(part)
        elif parts and parts[-1] != "..":
            parts.pop()
        elif not rooted:
            parts.append(part)
    return parts


def is_absolute(path: str) -> bool:
    return _is_rooted(normalise_path(path))


def is_inside(path: str, folder: str) -> bool:
    """Whether `path` is certainly `folder` or below it."""
    # A C library stops reading at NUL, and would open another path than the one judged.
    if "\0" in path or ("%00" in path and _FILE_URL.match(path)):
        return False
    # On POSIX a backslash is part of a name, so both readings must stay inside.
    if path.startswith("/") and "\\" in path and not is_inside(path.replace("\\", "_"), folder):
        return False
    path, folder = normalise_path(path), normalise_path(folder)
    if not (_is_rooted(path) and _is_rooted(folder)):
        return False
    if _DRIVE.match(folder):
        path, folder = path.lower(), folder.lower()
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def _is_rooted(path: str) -> bool:
    return path.startswith("/") or (path[1:3] == ":/" and _DRIVE.match(path) is not None)
