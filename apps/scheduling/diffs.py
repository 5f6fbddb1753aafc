"""Reads the dimensions of a task's score from a diff. No Django here."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchSet

from apps import safety
from apps.scheduling import scoring
from apps.scheduling.scoring import Reason

_ASIDE = re.compile(r"(?:tests?|docs?|examples?|\..*)")
_PROSE = re.compile(r"\.(?:md|rst|txt|adoc|po)$")
_REQUIREMENT = r"""([A-Za-z][\w.-]*)(?:\[[^\]]*\])?\s*"""
# In each kind of manifest, the lines that name a library or service.
_MANIFESTS = {
    r"(?:requirements|constraints)[^/]*\.(?:txt|in)": rf"^\s*{_REQUIREMENT}(?:[<>=~!;@#]|$)",
    r"pyproject\.toml|setup\.py": rf"""["']{_REQUIREMENT}[<>=~!]=?\s*\d|^\s*"([a-z][\w.-]*)",$""",
    r"pyproject\.toml|Cargo\.toml|Pipfile": (
        r"""^(?!version\b|python\b|edition\b)([\w-]+)\s*=\s*(?:"[\^~*\d]|\{.*\b(?:version|git)\b)"""
    ),
    r"package\.json|composer\.json": r"""^\s*"(?!version")([^"]+)":\s*"(?:[\^~*\d]|latest|git)""",
    r"go\.mod": r"([\w.-]+/\S+)\s+v\d",
    r"Gemfile": r"""^\s*gem\s+["']([^"']+)""",
    r"pom\.xml": r"<artifactId>([^<]+)<",
    r"build\.gradle(?:\.kts)?": r"""["']([\w.-]+:[\w.-]+):""",
    r"Dockerfile[^/]*|[^/]*compose[^/]*\.ya?ml": r"^\s*(?:FROM|image:)\s+([^\s:@]+)",
}
_IMPORT = re.compile(
    r"""^\s*(?:from\s+([\w.]+)\s+import\b|import\s.*?["']([^"']+)["']|(?:import|use)\s+([\w.]+)"""
    r"""|#include\s*<([^>]+)>)|\brequire\(["']([^"']+)"""
)
_DESTROYS = re.compile(
    r"\b(?:DROP\s+(?:TABLE|COLUMN|DATABASE|SCHEMA)|TRUNCATE\s+TABLE|DELETE\s+FROM)\b"
    r"|\bmigrations\.(?:RemoveField|DeleteModel)\b|\b(?:drop_table|drop_column|remove_column)\b"
    r"|\b(?:npm|cargo|poetry|uv)\s+publish\b|\btwine\s+upload\b|\bdocker\s+push\b",
    re.IGNORECASE,
)
_BY_HAND = re.compile(r"(?:^|/)(?:migrations?|migrate|terraform|helm|k8s)/|\.(?:sql|tf)$")
_GUARDS = re.compile(
    r"(?<![a-z])(?:auth(?:n|z|entication|ori[sz]ation)?|oauth|login|sign.?in|passwords?|credentials?"
    r"|permissions?|crypto|payments?|billing)(?![a-z])"
)
_PEOPLE = re.compile(r"(?<![a-z])(?:users?|accounts?|customers?|profiles?|patients?)(?![a-z])")


class Unreadable(ValueError):
    pass


@dataclass(frozen=True)
class Change:
    path: str
    added: list[str]
    removed: list[str]
    is_deleted: bool


def read(diff: str) -> list[Change]:
    try:
        files = PatchSet.from_string(diff)
    except UnidiffParseError as error:
        raise Unreadable(f"That is not a whole unified diff: {error}") from None
    if diff.strip() and not files:
        raise Unreadable("That is not a unified diff, such as `git diff` prints.")
    return [
        Change(
            file.path.strip('"'),
            [line.value.rstrip() for hunk in file for line in hunk if line.is_added],
            [line.value.rstrip() for hunk in file for line in hunk if line.is_removed],
            file.is_removed_file,
        )
        for file in files
    ]


def reasons(changes: list[Change]) -> Iterator[Reason]:
    """For all but `clarity`, of which a diff says nothing unless it holds an injection."""
    yield _scope(changes)
    yield from scoring.stated(dict.fromkeys(("dependencies", "reversibility", "security"), 0))
    for change in changes:
        yield from _dependencies(change)
        yield from _reversibility(change)
        yield from _security(change)


def _scope(changes: list[Change]) -> Reason:
    folders = {parts[0] for c in changes if len(parts := PurePosixPath(c.path).parts) > 1}
    modules = sorted(folder for folder in folders if not _ASIDE.fullmatch(folder))
    if len(modules) > 2 and len(changes) <= 5:
        return Reason("scope", 2, "It spans %(modules)s.", {"modules": ", ".join(modules)})
    points = 0 if len(changes) <= 1 else 1 if len(changes) <= 5 else 2
    return Reason("scope", points, "Files changed: %(count)d.", {"count": len(changes)})


def _dependencies(change: Change) -> Iterator[Reason]:
    name = PurePosixPath(change.path).name
    patterns = [re.compile(line) for file, line in _MANIFESTS.items() if re.fullmatch(file, name)]
    for pattern in patterns:
        before = _named(pattern, change.removed)
        for library, line in _named(pattern, change.added).items():
            if library not in before:
                yield _about(change, "dependencies", 2, f"adds {library}")
            elif line != before[library]:
                yield _about(change, "dependencies", 1, f"changes the version of {library}")
    if not patterns and not _PROSE.search(name):
        for module in sorted(
            _named(_IMPORT, change.added).keys() - _named(_IMPORT, change.removed).keys()
        ):
            yield _about(change, "dependencies", 1, f"starts to use {module}")


def _reversibility(change: Change) -> Iterator[Reason]:
    if change.is_deleted:
        yield _about(change, "reversibility", 2, "is deleted")
    elif not _PROSE.search(change.path):
        if found := next(filter(None, map(_DESTROYS.search, change.added)), None):
            yield _about(change, "reversibility", 2, f"adds {found[0]}")
        if _BY_HAND.search(change.path):
            yield _about(change, "reversibility", 1, "changes a database or infrastructure")


def _security(change: Change) -> Iterator[Reason]:
    for reason in scoring.found_in({"added": "\n".join(change.added)}):
        yield replace(reason, facts=reason.facts | {"where": change.path})
    if found := safety.sensitive_path(change.path):
        yield Reason("security", 2, scoring.FOUND, {"where": change.path, "label": found.label})
    if _PROSE.search(path := change.path.lower()):
        return
    if _GUARDS.search(path):
        yield _about(change, "security", 2, "is about sign-in, access or payments")
    elif _PEOPLE.search(path):
        yield _about(change, "security", 1, "is about people's data")


def _named(pattern: re.Pattern[str], lines: list[str]) -> dict[str, str]:
    """Each name that the pattern finds, with its line."""
    return {
        next(filter(None, found.groups())).lower(): line.strip(" \t,")
        for line in lines
        for found in pattern.finditer(line[:500])
    }


def _about(change: Change, dimension: str, points: int, what: str) -> Reason:
    facts = {"path": change.path, "what": safety.mask(what).value}
    return Reason(dimension, points, "%(path)s %(what)s.", facts)
