"""Skills on the hub at WISHUB_URL."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

from apps.skills import MANIFEST, File, Found, Layout, Skill, pack
from wishub.cli._output import Failure, Json
from wishub.cli._rest import Rest

_BATCH_SKILLS = 50
# With one skill of the largest size on top, a batch still fits the hub's 64 MiB.
_BATCH_BYTES = 8 * 2**20


class RemoteHub(Rest):
    def import_skills(self, found: Iterable[Found], namespace: str | None) -> Iterator[Json]:
        # The next batch is read while the hub takes one. Sending two at once would slow its gate.
        with ThreadPoolExecutor(1) as pool:
            sent = None
            for batch in _batches(found):
                yield from sent.result() if sent else ()
                sent = pool.submit(self._import, batch, namespace)
            yield from sent.result() if sent else ()

    def _import(self, batch: list[Found], namespace: str | None) -> list[Json]:
        answers = self._upload([each.skill for each in batch if each.skill], namespace)
        results = []
        for each in batch:
            if each.skill is None:
                results.append(_failed(each))
                continue
            answer = answers[each.skill.name]
            # The hub never sees what was skipped here.
            warnings = list(dict.fromkeys(each.skill.warnings + answer["warnings"]))
            results.append(answer | {"path": each.path, "warnings": warnings})
        return results

    def archive(self, ref: str, version: str | None, layout: Layout) -> bytes:
        query = {"layout": layout, "version": version}
        return self.send("GET", f"{_path(ref)}/export", query=query).content

    def unit(self, ref: str) -> Json:
        return self.get(_path(ref))

    def skills(self, namespace: str) -> Iterable[Json]:
        return self.items("/wisunits", namespace=namespace, kind="skill")

    def public_key(self) -> str:
        return str(self.get("/integrity/public-key")["public_key"])

    def signature(self, ref: str, version: str) -> Json:
        return self.get(f"{_path(ref)}/signature", version=version)

    def sign(self, earlier_key: str | None) -> list[Json]:
        body = {"earlier_key": earlier_key} if earlier_key else {}
        return list(self.request("POST", "/integrity/sign", body)["results"])

    def _upload(self, skills: list[Skill], namespace: str | None) -> dict[str, Json]:
        """The hub's result for each name."""
        if not skills:
            return {}
        files = {
            f"{skill.name}/{path}": file
            for skill in skills
            for path, file in ({MANIFEST: File(skill.original)} | skill.files).items()
        }
        query = {"namespace": namespace, "filename": "skills.zip"}
        reply = self.data_of(self.send("POST", "/skills/import", pack(files), query=query))
        return {each["path"]: each for each in reply["results"]}


def _path(ref: str) -> str:
    if not ref.strip("."):
        raise Failure("not_found", f"There is no skill {ref!r}.")
    return f"/wisunits/{quote(ref.replace('/', ':'), safe=':', errors='replace')}"


def _batches(found: Iterable[Found]) -> Iterator[list[Found]]:
    batch, size = list[Found](), 0
    for each in found:
        batch.append(each)
        if each.skill:
            size += len(each.skill.original)
            size += sum(len(file.data) + 2 * len(path) for path, file in each.skill.files.items())
        if len(batch) == _BATCH_SKILLS or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    yield batch


def _failed(found: Found) -> Json:
    return {
        "path": found.path,
        "status": "failed",
        "wisunit_id": None,
        "name": None,
        "version": None,
        "draft_id": None,
        "warnings": [],
        "error": found.error,
        "findings": [],
        "duplicates": [],
    }
