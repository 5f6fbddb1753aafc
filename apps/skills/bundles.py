"""Group the entries of a source into skills, each of which is read whole or fails alone."""

import posixpath
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field

from apps.skills.entries import Entry
from apps.skills.model import MANIFEST, File, Found, Note, OverLimit, Skill, SkillError
from apps.skills.parsing import examine
from apps.skills.paths import (
    check_files,
    check_limits,
    escapes,
    fault_of,
    is_litter,
    is_manifest,
    parts_of,
    shown,
)

Parts = tuple[str, ...]

MAX_UPLOAD_BYTES = 256 * 2**20
MAX_UPLOAD_SKILLS = 5000
_MAX_DEPTH = 100
_MAX_TARGET = 4096
_MAX_ALIASES = 20
_SKIPPED = {"link": "It is a link.", "special": "It is not a regular file."}


@dataclass(frozen=True)
class Source:
    """`folder` names a skill at the top, and `is_folder` if a real folder has that name."""

    label: str
    folder: str
    is_folder: bool = False
    is_upload: bool = False


@dataclass
class Bundle:
    root: Parts
    members: list[tuple[str, Entry]] = field(default_factory=list)
    aliases: list[str] = field(default_factory=list)

    def size(self) -> int:
        size = sum(entry.size for _, entry in self.members if entry.kind == "file")
        check_limits(len(self.members), size)
        return size

    def load(self, source: Source) -> tuple[Skill, list[Note]]:
        self.size()
        kept, remarks = self._sift()
        name = MANIFEST if MANIFEST in kept else next(filter(is_manifest, kept))
        manifest = kept.pop(name)
        check_files({path: entry.size for path, entry in kept.items()})
        folder = self.root[-1] if self.root else source.folder
        must_match = bool(self.root) or source.is_folder
        skill, notes = examine(_read(name, manifest), folder, must_match=must_match)
        skill.files = {
            path: File(_read(path, each), each.executable) for path, each in kept.items()
        }
        for alias in self.aliases[:_MAX_ALIASES]:
            remarks.append(Note(1, f"The link {alias} leads here, and was skipped.", invalid=False))
        skill.warnings += map(str, remarks)
        if name != MANIFEST:
            notes.append(Note(1, f"Name the file {MANIFEST}.", warns=False, file=name))
        return skill, notes + remarks

    def _sift(self) -> tuple[dict[str, Entry], list[Note]]:
        kept: dict[str, Entry] = {}
        remarks = []
        for path, entry in sorted(self.members, key=lambda member: member[0]):
            if entry.kind == "unreadable":
                raise SkillError(f"{shown(path)}: {entry.remark}")
            if reason := _SKIPPED.get(entry.kind) or fault_of(path):
                remarks.append(Note(1, f"{reason} Import skips it.", file=shown(path)))
            elif kept.setdefault(path, entry) is not entry:
                raise SkillError(f"{path}: There are two files of this name.")
            elif entry.remark:
                remarks.append(Note(1, entry.remark, invalid=False, file=path))
        return kept, remarks


def skills_in(entries: list[Entry], source: Source) -> Iterator[Found]:
    bundles, refused = group(entries)
    if not bundles:
        detail = f" {refused[0].path}: {refused[0].error}" if refused else ""
        raise SkillError(f"{source.label} holds no {MANIFEST}.{detail}")
    if source.is_upload and len(bundles) + len(refused) > MAX_UPLOAD_SKILLS:
        raise SkillError(f"One upload may hold at most {MAX_UPLOAD_SKILLS:,} skills.")
    unpacked = 0
    first: dict[str, str] = {}
    items: list[Bundle | Found] = [*bundles, *refused]
    for item in sorted(items, key=_place):
        if isinstance(item, Found):
            yield item
            continue
        path = shown("/".join(item.root)) or source.label
        try:
            size = item.size()
            if source.is_upload and unpacked + size > MAX_UPLOAD_BYTES:
                raise SkillError(f"One upload may unpack to {MAX_UPLOAD_BYTES // 2**20} MiB.")
            unpacked += size
            skill = item.load(source)[0]
            if skill.name in first:
                raise SkillError(f"The name {skill.name!r} is taken by {first[skill.name]}.")
        except SkillError as error:
            yield Found(path, None, str(error), isinstance(error, OverLimit))
        else:
            first[skill.name] = path
            yield Found(path, skill)


def group(entries: list[Entry]) -> tuple[list[Bundle], list[Found]]:
    """The skills, and a failure for whatever outside them might have been one."""
    refused = []
    placed: list[tuple[Parts, Entry]] = []
    for entry in entries:
        parts = parts_of(entry.path)
        if escapes(entry.path):
            refused.append(Found(shown(entry.path), None, "The path leads out of the archive."))
        elif len(parts) > _MAX_DEPTH:
            refused.append(Found(shown(entry.path), None, f"It is over {_MAX_DEPTH} folders deep."))
        elif parts and not any(map(is_litter, parts)):
            placed.append((parts, entry))

    marked = {
        parts[:-1] for parts, each in placed if each.kind == "file" and is_manifest(parts[-1])
    }
    bundles: dict[Parts, Bundle] = {}
    outside = []
    for parts, entry in placed:
        root = next((parts[:n] for n in range(len(parts)) if parts[:n] in marked), None)
        if root is not None:
            bundle = bundles.setdefault(root, Bundle(root))
            bundle.members.append(("/".join(parts[len(root) :]), entry))
        elif entry.kind != "file":
            outside.append((parts, entry))

    roots = sorted(bundles)
    for parts, entry in sorted(outside, key=lambda item: item[0]):
        path, target = shown("/".join(parts)), _target(parts, entry)
        at = len(roots) if target is None else bisect_left(roots, target)
        # Repositories link their skills into each agent's folder, and that is no failure.
        if target is not None and at < len(roots) and roots[at][: len(target)] == target:
            bundles[roots[at]].aliases.append(path)
        elif target is None or is_manifest(parts[-1]):
            refused.append(Found(path, None, _SKIPPED.get(entry.kind, entry.remark)))
    return [bundles[root] for root in roots], refused


def _target(parts: Parts, entry: Entry) -> Parts | None:
    """Where in the source a link says that it leads. A SKILL.md stands for its folder."""
    if entry.kind != "link" or entry.size > _MAX_TARGET:
        return None
    try:
        path = posixpath.normpath(posixpath.join(*parts[:-1], entry.read().decode()))
    except (SkillError, UnicodeDecodeError):
        return None
    if escapes(path):
        return None
    target = parts_of(path)
    return target[:-1] if target and is_manifest(target[-1]) else target


def _place(item: Bundle | Found) -> Parts:
    return item.root if isinstance(item, Bundle) else parts_of(item.path)


def _read(path: str, entry: Entry) -> bytes:
    try:
        return entry.read()
    except SkillError as error:
        raise SkillError(f"{path}: {error}") from None
