"""Keep a skills folder in step with the hub."""

import json
from collections.abc import Sequence
from pathlib import Path

from apps.skills import SkillError, strict_name
from wishub.cli import _skill_disk as disk
from wishub.cli._output import Failure, Json, misuse
from wishub.cli._rest import Unreachable
from wishub.cli._skill_hub import Hub

RECORD = ".wishub-skills.json"
_FIELDS = ("wisunit_id", "version", "digest")
_ENDS_THE_PULL = ("not_authenticated", "no_key", "not_a_hub")


def pull(
    hub: Hub, folder: Path, refs: Sequence[str], namespace: str | None, *, force: bool
) -> list[Json]:
    installed = _load(folder / RECORD)
    wanted: dict[str, str | Json]
    if refs:
        wanted = {ref: ref if not namespace or ":" in ref else f"{namespace}:{ref}" for ref in refs}
    elif namespace:
        wanted = {unit["name"]: unit for unit in hub.skills(namespace)}
        if not wanted:
            raise Failure("not_found", f"The namespace {namespace} has no skill that you can read.")
    elif installed:
        wanted = {name: entry["wisunit_id"] for name, entry in installed.items()}
    else:
        raise misuse(f"Nothing was pulled into {folder} yet. Give names, or --namespace.")

    before, results = dict(installed), []
    try:
        for label, ref in sorted(wanted.items()):
            result: Json = {"name": label, "wisunit_id": None, "version": None, "error": None}
            try:
                unit = hub.unit(ref) if isinstance(ref, str) else ref
                result |= {"wisunit_id": unit["id"], "version": unit["version"]}
                result |= _install(hub, unit, folder, installed, force=force)
            except (Failure, SkillError) as error:
                if isinstance(error, Unreachable) or getattr(error, "code", "") in _ENDS_THE_PULL:
                    raise
                result |= {"status": "failed", "error": str(error)}
            results.append(result)
    finally:
        if installed != before:
            text = json.dumps({"skills": installed}, indent=2, sort_keys=True)
            disk.write_file(folder / RECORD, f"{text}\n".encode())
    return results


def _install(
    hub: Hub, unit: Json, folder: Path, installed: dict[str, Json], *, force: bool
) -> Json:
    known = {"wisunit_id": unit["id"], "version": unit["version"]}
    earlier = installed.get(name := strict_name(unit["name"]))
    if earlier and earlier == known | {"digest": disk.digest_on_disk(folder / name)}:
        return {"name": name, "status": "unchanged"}
    name, files = disk.unpacked(hub.archive(unit["id"], unit["version"], "folder"))
    entry = known | {"digest": disk.digest(files)}
    path, earlier = folder / name, installed.get(name)
    present = disk.digest_on_disk(path)
    if present not in (None, entry["digest"]) and not force:
        if earlier is None:
            raise _kept(f"{path} was not installed by pull")
        if earlier["wisunit_id"] != unit["id"]:
            raise _kept(f"{path} is another skill, {earlier['wisunit_id']}")
        if earlier["digest"] != present:
            raise _kept(f"{path} has local changes")
    # A new version may differ in its executable bits alone, which the digest leaves out.
    is_current = present == entry["digest"] and earlier in (None, entry)
    if not is_current:
        disk.write_folder(path, files)
    installed[name] = entry
    status = "unchanged" if is_current else "installed" if present is None else "updated"
    return {"name": name, "status": status}


def _kept(reason: str) -> Failure:
    return Failure("exists", f"{reason}. Use --force to replace it.")


def _load(path: Path) -> dict[str, Json]:
    try:
        entries = json.loads(path.read_bytes())["skills"]
        return {name: {key: str(each[key]) for key in _FIELDS} for name, each in entries.items()}
    except FileNotFoundError:
        return {}
    except (ValueError, KeyError, TypeError, AttributeError):
        raise Failure("file_error", f"{path} is damaged. Delete it and pull again.") from None
