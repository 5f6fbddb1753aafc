"""Whether a change to a path stays where it can be restored."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import product

from apps import safety
from apps.policy.calls import Call, Reason

# Whoever edits these can take the hook or the proxy away. Worktrees and plans cannot.
_GATE_SETTINGS = re.compile(
    r"/(?:\.claude(?!/worktrees/[^/]+/|/plans/[^/]+/)|\.claude\.json|managed-settings\.(?:json|d)|\.?mcp\.json"
    r"|claude_desktop_config\.json|\.config/wishub)/"
)
# A glob that starts with a dot can match .git, those settings, or `..`.
_HIDDEN_GLOB = re.compile(r"/\.[^/]*[*?\[{]")
_LONGEST_PATH = 4096
_MOST_COPIES = 100


def joined(cwd: str, path: str) -> str:
    is_relative = not (safety.is_absolute(path) or path.startswith("~"))
    return f"{cwd}/{path}" if cwd and is_relative else path


class Bounds:
    def __init__(self, call: Call) -> None:
        self._workspaces = call.workspaces
        self._links: dict[str, list[str]] = {}
        for path, real in call.resolved_paths.items():
            self._links.setdefault(safety.normalise_path(joined(call.cwd, path)), []).append(real)

    def settings(self, paths: Iterable[str]) -> Iterator[Reason]:
        for path in paths:
            if any(_GATE_SETTINGS.search(_parts(each)) for each in (path, *self._real(path))):
                yield _out("gate_settings", path=path)

    def settings_files(self, paths: Iterable[str]) -> Iterator[Reason]:
        """For what an unknown program is given. A skill's script lies in `.claude` too."""
        for path in paths:
            for each in (path, *self._real(path)):
                tail = "/".join(_parts(each).split("/")[-3:])
                if tail.endswith(".json/") and _GATE_SETTINGS.search(f"/{tail}"):
                    yield _out("gate_settings", path=path)

    def outside(self, paths: Iterable[str]) -> Iterator[Reason]:
        for path in paths if self._workspaces else ():
            if not self._inside(path):
                is_full = safety.is_absolute(path) or path.startswith("~")
                yield _out("outside_workspace" if is_full else "relative_path", path=path)
                continue
            for real in self._real(path):
                if not self._inside(real):
                    yield _out("linked_outside", path=path, real=real)

    def linked_copies(self, sources: Sequence[str], targets: Sequence[str]) -> Iterator[str]:
        """If `b` is a folder, `cp a b` writes to `b/a`, and that may be a link."""
        if self._links and len(sources) * len(targets) <= _MOST_COPIES:
            for source, target in product(sources, targets):
                copy = safety.normalise_path(f"{target}/{posixpath.basename(source)}")
                if copy in self._links:
                    yield copy

    def whole(self, paths: Iterable[str]) -> Iterator[Reason]:
        """Deleting a workspace takes its history with it."""
        for path in paths:
            if safety.normalise_path(path) in self._workspaces:
                yield _out("whole_workspace", path=path)

    def unresolved(self, words: Iterable[str]) -> Iterator[Reason]:
        for word in words if self._workspaces else ():
            yield _out("unresolved_path", path=word)

    def _real(self, path: str) -> list[str]:
        """Through the innermost link on the way: a client may have reported only a folder."""
        path = safety.normalise_path(path) if self._links else ""
        ends = [at.start() for at in re.finditer("/|$", path[:_LONGEST_PATH])]
        for end in (len(path), *reversed(ends)):
            if found := self._links.get(path[:end]):
                return [real + path[end:] for real in found]
        return []

    def _inside(self, path: str) -> bool:
        # A checkout restores its files from .git, so nothing restores .git itself.
        if "/.git/" in (parts := _parts(path)) or _HIDDEN_GLOB.search(parts):
            return False
        return any(safety.is_inside(path, folder) for folder in self._workspaces)


def _parts(path: str) -> str:
    return f"/{safety.normalise_path(path).lower()}/"


def _out(code: str, **facts: str) -> Reason:
    return Reason("out_of_bounds", 0, code, facts)
