"""The tool that turns what a model wrote into a draft."""

from dataclasses import replace
from typing import Any

from apps.core import links
from apps.core.errors import Conflict
from apps.gateway.mcp import inputs
from apps.gateway.mcp.visits import Visit
from apps.wisunits import replies, selectors, services
from apps.wisunits.models import State

_KEPT = ("version", "version_id", "status", "unchanged", "findings", "warnings")


def propose(visit: Visit, given: inputs.Propose) -> dict[str, Any]:
    """A draft with a person's key too, since a model wrote it."""
    visit = replace(visit, run=given.run_id or visit.run)
    saved = _change(visit, given) if given.unit else _create(visit, given)
    reply = replies.saved(visit.caller, saved)
    duplicates = [
        {"id": each["wisunit_id"], "name": f"{each['namespace']}:{each['name']}"}
        | {key: each[key] for key in ("kind", "similarity")}
        for each in reply["duplicates"]
    ]
    return {
        "id": saved.unit.pk,
        "name": str(saved.unit),
        **{key: reply[key] for key in _KEPT},
        "duplicates": duplicates,
        "url": links.page("unit", saved.unit.pk),
        "message": _outcome(saved, has_duplicates=bool(duplicates)),
    }


def _create(visit: Visit, given: inputs.Propose) -> services.Saved:
    unit = _content(given, {}) | ({"namespace": given.namespace} if given.namespace else {})
    try:
        return services.create(
            actor=visit.caller, given=unit, draft=True, note=given.note, run_id=visit.run_id
        )
    except Conflict as error:
        advice = "To improve it, fetch it and propose again with `unit` and `base_version`."
        raise Conflict(f"{error.message} {advice}", code=error.code) from None


def _change(visit: Visit, given: inputs.Propose) -> services.Saved:
    assert given.unit
    updates = _content(given, selectors.unit(visit.caller, given.unit).head.files)
    try:
        return services.update(
            actor=visit.caller,
            ref=given.unit,
            updates=updates,
            base_version=given.base_version,
            note=given.note,
            draft=True,
            run_id=visit.run_id,
        )
    except Conflict as error:
        if not (current := (error.details or {}).get("version")):
            raise
        advice = f'Fetch it with `version` "{current}", and make your change to that.'
        raise Conflict(f"{error.message} {advice}", code=error.code) from None


def _content(given: inputs.Propose, earlier: dict[str, Any]) -> dict[str, Any]:
    def whole(path: str, file: inputs.File) -> dict[str, Any]:
        was_executable = earlier.get(path, {}).get("executable", False)
        return {"executable": was_executable} | file.model_dump(exclude_none=True)

    files = {path: file and whole(path, file) for path, file in (given.files or {}).items()}
    beside = {"skill_md": given.skill_md, "files": files}
    return (given.document or {}) | {key: value for key, value in beside.items() if value}


def _outcome(saved: services.Saved, *, has_duplicates: bool) -> str:
    if saved.version.state == State.PUBLISHED:
        return f"{saved.unit} {saved.version.number} already says this. Nothing was proposed."
    message = "It is a draft. It is served only once a person has published it; do not wait."
    if has_duplicates:
        message += (
            " It looks like the units under `duplicates`. If one of them does the same job, use "
            "it, or propose a change to it with `unit` and `base_version`."
        )
    return message
