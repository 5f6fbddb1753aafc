"""Keep a skills folder in step with the hub."""

import json
from collections.abc import Sequence
from pathlib import Path

from apps.skills import SkillError, strict_name
from wishub.cli import _skill_disk as disk
from wishub.cli import _skill_signed
from wishub.cli._output import Failure, Json, misuse
from wishub.cli._rest import Unreachable
from wishub.cli._skill_hub import Hub

RECORD = ".wishub-skills.json"
_FIELDS = ("wisunit_id", "version", "digest")
_ENDS_THE_PULL = ("not_authenticated", "no_key", "not_a_hub")


def pull(
    hub: Hub,
    folder: Path,
    refs: Sequence[str],
    namespace: str | None,
    *,
    force: bool,
    pinned: str | None,
) -> list[Json]:
    installed, remembered = _load(folder / RECORD)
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

    key = _trusted_key(hub, pinned, remembered, folder / RECORD)
    before, results = dict(installed), []
    try:
        for label, ref in sorted(wanted.items()):
            result: Json = {"name": label, "wisunit_id": None, "version": None, "error": None}
            try:
                unit = hub.unit(ref) if isinstance(ref, str) else ref
                result |= {"wisunit_id": unit["id"], "version": unit["version"]}
                result |= _install(hub, unit, folder, installed, key, force=force)
            except (Failure, SkillError) as error:
                if isinstance(error, Unreachable) or getattr(error, "code", "") in _ENDS_THE_PULL:
                    raise
                result |= {"status": "failed", "error": str(error)}
            results.append(result)
    finally:
        if installed != before or (installed and key != remembered):
            text = json.dumps({"public_key": key, "skills": installed}, indent=2, sort_keys=True)
            disk.write_file(folder / RECORD, f"{text}\n".encode())
    return results


def _trusted_key(hub: Hub, pinned: str | None, remembered: str | None, record: Path) -> str:
    """With none given, a folder keeps to the key that it met first."""
    key = hub.public_key()
    if pinned and key != pinned:
        raise Failure("VRFY_002", f"The hub's public key is {key}, not the one you gave.")
    if not pinned and remembered and key != remembered:
        raise Failure(
            "VRFY_002",
            f"The hub's public key is {key}, not the one in {record}. If its admin confirms "
            "the new key, give it with --public-key.",
        )
    return key


def _install(
    hub: Hub, unit: Json, folder: Path, installed: dict[str, Json], key: str, *, force: bool
) -> Json:
    known = {"wisunit_id": unit["id"], "version": unit["version"]}
    earlier = installed.get(name := strict_name(unit["name"]))
    if earlier and earlier == known | {"digest": disk.digest_on_disk(folder / name)}:
        return {"name": name, "status": "unchanged"}
    name, files = _skill_signed.fetch(hub, unit, key)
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


def _load(path: Path) -> tuple[dict[str, Json], str | None]:
    """What was installed, and the hub's public key."""
    try:
        record = json.loads(path.read_bytes())
        entries = record["skills"].items()
        installed = {name: {key: str(each[key]) for key in _FIELDS} for name, each in entries}
        return installed, record.get("public_key")
    except FileNotFoundError:
        return {}, None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise Failure("file_error", f"{path} is damaged. Delete it and pull again.") from None
