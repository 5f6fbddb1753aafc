"""Finding, loading, running, proposing and rating units, for the sync and the async client."""

import base64
import io
import os
import stat
import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any, TypedDict

from ._caller import Caller
from ._errors import HubError
from ._link import Link
from ._records import Json
from ._run import POLL_SECONDS, RunState, without_none
from ._values import check_keywords


@dataclass(frozen=True, kw_only=True)
class Unit:
    """One version of a unit, whole and in memory."""

    id: str
    namespace: str
    name: str
    version: str
    document: Json = field(repr=False)
    """The unit as the API gives it, with its three layers."""
    files: Mapping[str, bytes] = field(repr=False)
    """By path. ``SKILL.md`` is always among them."""
    executables: frozenset[str] = field(repr=False)

    @property
    def text(self) -> str:
        """SKILL.md, ready to show to a model."""
        return self.files["SKILL.md"].decode()

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write all the files, or none, to ``folder/NAME`` and return that. It must not exist."""
        target = Path(folder, _inside(self.name))
        if os.path.lexists(target):
            raise FileExistsError(f"{target} is already there, and nothing is overwritten.")
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".wishub-", dir=target.parent) as staging:
            for path, data in self.files.items():
                file = Path(staging, "new", _inside(path))
                file.parent.mkdir(parents=True, exist_ok=True)
                file.touch(0o777 if path in self.executables else 0o666)
                file.write_bytes(data)
            Path(staging, "new").rename(target)
        return target


class Filters(TypedDict, total=False):
    namespace: str
    kind: str
    tags: Sequence[str]
    limit: int
    offset: int


class Draft(TypedDict, total=False):
    files: Mapping[str, str | bytes | Path | None]
    document: Json
    base: Unit
    namespace: str
    note: str


async def search(caller: Caller, link: Link, query: str, filters: Filters) -> list[Json]:
    check_keywords("search_units", filters, Filters)
    given: Json = without_none(query=query, **filters)
    if tags := given.pop("tags", None):
        given["tags"] = tags if isinstance(tags, str) else ",".join(tags)
    return list((await caller.result(link.submit("units.search", given)))["items"])


async def load(
    caller: Caller, link: Link, run: RunState | None, ref: str, version: str | None
) -> Unit:
    asked = without_none(version=version)
    if run:
        reply = await run.request(caller, "runs.load_unit", unit=ref, **asked)
    else:
        reply = await caller.result(link.submit("units.get", {"ref": _in_path(ref), **asked}))
    document = {key: reply[key] for key in reply if key not in ("run_status", "messages")}
    export = {"ref": reply["id"], "version": reply["version_id"], "layout": "root"}
    content = (await caller.result(link.submit("units.export", export)))["content"]
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        entries = archive.infolist()
        files = {entry.filename: archive.read(entry) for entry in entries}
    return Unit(
        **{key: reply[key] for key in ("id", "namespace", "name", "version")},
        document=document,
        files=files,
        executables=frozenset(e.filename for e in entries if e.external_attr >> 16 & stat.S_IXUSR),
    )


async def execute(
    caller: Caller, link: Link, run: RunState | None, ref: str, inputs: Json, version: str | None
) -> Any:
    asked = without_none(ref=_in_path(ref), inputs=inputs, version=version) | {"async": True}
    if run:
        reply = await run.request(caller, "executions.start", **asked)
    else:
        reply = await caller.result(link.submit("executions.start", asked))
    while reply["status"] not in ("succeeded", "failed"):
        again = {"execution_id": reply["execution_id"], "wait": POLL_SECONDS}
        reply = await caller.result(link.submit("executions.get", again))
    if reply["status"] == "failed":
        raise HubError(reply["error"], code=reply["error_code"], details=reply)
    return reply["outputs"]


async def propose(
    caller: Caller, link: Link, run: RunState | None, skill_md: str | None, draft: Draft
) -> Json:
    check_keywords("propose_unit", draft, Draft)
    base = draft.get("base")
    files = {
        path: _encoded(content, base is not None and path in base.executables)
        for path, content in (draft.get("files") or {}).items()
    }
    content = (draft.get("document") or {}) | without_none(
        skill_md=skill_md, files=files or None, namespace=draft.get("namespace")
    )
    body = without_none(draft=True, version_note=draft.get("note"), run_id=run and run.run_id)
    if base:
        change = {"ref": base.id, "base_version": base.version, "updates": content}
        return await caller.result(link.submit("units.update", body | change))
    return await caller.result(link.submit("units.create", body | {"wisunit": content}))


async def rate(caller: Caller, link: Link, unit: Unit, score: int, comment: str) -> None:
    rated = {"ref": unit.id, "version": unit.document["version_id"]}
    await caller.result(link.submit("units.rate", rated | {"score": score, "comment": comment}))


def _encoded(content: str | bytes | Path | None, executable: bool) -> Json | None:
    if isinstance(content, Path):
        executable = bool(content.stat().st_mode & stat.S_IXUSR)
        content = content.read_bytes()
    if isinstance(content, bytes):
        return {"base64": base64.b64encode(content).decode(), "executable": executable}
    return None if content is None else {"text": content, "executable": executable}


def _in_path(ref: str) -> str:
    """Over REST it is a part of an address, where a slash or dots would name another route."""
    if not ref.strip("."):
        raise HubError(f"There is no unit {ref!r}.", code="CRUD_001")
    return ref.replace("/", ":")


def _inside(path: str) -> str:
    # Windows has more ways out of a folder than POSIX, and all of its ways too.
    parsed = PureWindowsPath(path)
    if parsed.anchor or ".." in parsed.parts or not parsed.parts:
        raise HubError(f"{path!r} would be written outside the folder.")
    return path
