"""The hosted agent's own tools: searching the registry, loading a skill and running a unit."""

import json
import re
from typing import Any
from uuid import UUID

from django.conf import settings

from apps.core import payloads
from apps.core.access import Caller
from apps.core.errors import HubError, Invalid
from apps.executions import errors as execution_errors
from apps.executions import services as executions
from apps.runner.outcomes import CutOff, Outcome
from apps.runs import selectors as runs
from apps.runs.services import loading
from apps.search import services as searching
from apps.wisunits import exporting, hooks
from apps.wisunits import selectors as units
from apps.wisunits.models import Version

SEARCH, LOAD, RUN = "search_registry", "load_skill", "execute_unit"
# The model is not offered this one. A call of `execute_unit` becomes it where the unit has egress.
RUN_ONLINE = "execute_unit_online"

_HITS = 5
_PAGE = 12_000
_LISTED_FILES = 30


def _tool(
    name: str, about: str, required: list[str], /, *, is_online: bool = False, **properties: str
) -> dict[str, Any]:
    return {
        "name": name,
        "description": about,
        "inputSchema": {
            "type": "object",
            "properties": {key: {"type": kind} for key, kind in properties.items()},
            "required": required,
            "additionalProperties": False,
        },
        "annotations": {
            "readOnlyHint": not is_online,
            "destructiveHint": is_online,
            "openWorldHint": is_online,
        },
    }


_RUN_ARGUMENTS: dict[str, Any] = {"name": "string", "inputs": "object", "version": "string"}
DEFINITIONS = [
    _tool(
        SEARCH,
        "Find the team's skills (instructions, facts) and units (code to run) by a few keywords.",
        ["query"],
        query="string",
    ),
    _tool(
        LOAD,
        "Read a skill or unit that a search found. `file` reads one of the files that it lists.",
        ["name"],
        name="string",
        file="string",
        offset="integer",
    ),
    _tool(
        RUN,
        "Run the code of a unit that a search found, on these inputs.",
        ["name", "inputs"],
        **_RUN_ARGUMENTS,
    ),
    _tool(
        RUN_ONLINE,
        "Run the code of a unit that may use the network, and so may change things elsewhere.",
        ["name", "inputs"],
        is_online=True,
        **_RUN_ARGUMENTS,
    ),
]
NAMES = frozenset(definition["name"] for definition in DEFINITIONS)


def as_gated(
    agent: Caller, run_id: UUID, tool: str, arguments: dict[str, Any]
) -> tuple[str, dict[str, Any]]:
    """The call as the gate must see it. Consent to egress is for one version of one unit."""
    name, asked = arguments.get("name"), arguments.get("version")
    if tool == RUN and isinstance(name, str) and isinstance(asked, str | None):
        try:
            version = _version(agent, run_id, name, asked)
        except HubError:
            return tool, arguments
        if executions.egress_of(version) != "blocked":
            return RUN_ONLINE, arguments | {"name": str(version.unit), "version": version.number}
    return tool, arguments


def call(agent: Caller, run_id: UUID, tool: str, arguments: dict[str, Any]) -> Outcome:
    """The gate has allowed it, and checked the arguments against the schema."""
    try:
        if tool == SEARCH:
            return Outcome(_search(agent, **arguments))
        if tool == LOAD:
            return Outcome(_load(agent, run_id, **arguments))
        return _run(agent, run_id, is_online=tool == RUN_ONLINE, **arguments)
    except HubError as error:
        hint = f" Use a name that {SEARCH} gave." if error.code == "CRUD_001" else ""
        return Outcome(error=error.message + hint)


def backends_of(version: Version) -> list[str]:
    stated = version.document["layer_2"].get("metadata", {}).get("supported_backends") or ""
    # A skill's metadata is all text, so a list arrives as JSON.
    return re.findall(r"[^\s,\[\]\"']+", stated if isinstance(stated, str) else json.dumps(stated))


def supports(backends: list[str], model: str) -> bool:
    """`llama-3` covers `meta-llama/Meta-Llama-3.1-8B` and `llama3:8b`, and not `llama-30b`."""

    def words(name: str) -> str:
        return " ".join(["", *re.findall(r"[^\W\d_]+|\d+", name.lower()), ""])

    return not backends or any(name == "*" or words(name) in words(model) for name in backends)


def _search(agent: Caller, query: str) -> str:
    found = []
    for hit in searching.search(agent, query, limit=4 * _HITS).hits:
        version = units.version(agent, hit.unit)
        if supports(backends_of(version), settings.WISHUB_LLM_MODEL):
            about = payloads.shorten(" ".join(hit.unit.description.split()), 300)
            found.append(f"- {hit.unit}: {about}\n  {_how_to_use(version)}")
        if len(found) == _HITS:
            break
    return "\n".join(found) or "Nothing was found. Try other keywords."


def _how_to_use(version: Version) -> str:
    name = json.dumps(str(version.unit), ensure_ascii=False)
    if not executions.can_run(version):
        return f"To read it, call {LOAD} with name {name}."
    schema = version.document["layer_1"].get("agent_api", {}).get("input_schema")
    takes = (
        f" and inputs that fit {payloads.shorten(payloads.dumps(schema), 800)}" if schema else ""
    )
    return f"To run it, call {RUN} with name {name}{takes}."


def _load(agent: Caller, run_id: UUID, name: str, file: str = "", offset: int = 0) -> str:
    version = _usable(agent, run_id, name, None)
    loading.load(actor=agent, run_id=run_id, ref=version.unit_id, version=str(version.pk))
    words = version.document["layer_3"]
    if file and file != "SKILL.md":
        try:
            text = exporting.file(version, file.removeprefix("./")).decode()
        except UnicodeDecodeError:
            raise Invalid(f"{file} is not a text file.") from None
        except HubError as error:
            raise Invalid(f"{error.message} Leave `file` out to read the skill.") from None
    else:
        text = words.get("explanation") or words["description"]
        text = "\n\n".join([*hooks.disclaimer_of(version.document).values(), text])
        if executions.can_run(version):
            text += f"\n\n{_how_to_use(version)}"
        if version.files:
            text += f"\n\nIts files: {', '.join(list(version.files)[:_LISTED_FILES])}"
    start = max(0, int(offset))
    if start and start >= len(text):
        raise Invalid(f"offset: The text has only {len(text)} characters.")
    end = start + _PAGE
    return str(text[start:end]) + (f"\n[It goes on at offset {end}.]" if end < len(text) else "")


def _run(
    agent: Caller, run_id: UUID, name: str, inputs: Any, version: str = "", *, is_online: bool
) -> Outcome:
    chosen = _usable(agent, run_id, name, version)
    if not executions.can_run(chosen):
        raise Invalid(f"{name} has no code to run. Read it with {LOAD}.")
    if not is_online and executions.egress_of(chosen) != "blocked":
        raise Invalid(f"{name} may use the network, which this call was not allowed to.")
    loading.load(actor=agent, run_id=run_id, ref=chosen.unit_id, version=str(chosen.pk))
    try:
        execution = executions.execute(
            actor=agent,
            ref=chosen.unit_id,
            version=str(chosen.pk),
            inputs=inputs,
            run_id=run_id,
            gated=is_online,
        )
    except execution_errors.BadInput as error:
        raise Invalid(f"{error.message} {_how_to_use(chosen)}") from None
    if is_online and execution.error_code in (execution_errors.TIMED_OUT, execution_errors.CUT_OFF):
        raise CutOff(f"{name} was stopped while it could use the network. {execution.error}")
    outputs, problem, *_rest = execution.whole_result()
    return (
        Outcome(error=problem or execution.error_code) if execution.error_code else Outcome(outputs)
    )


def _usable(agent: Caller, run_id: UUID, name: str, asked: str | None) -> Version:
    version, model = _version(agent, run_id, name, asked), settings.WISHUB_LLM_MODEL
    if not supports(backends := backends_of(version), model):
        listed = payloads.shorten(", ".join(backends), 300)
        raise Invalid(f"{name} is written for {listed}, and this agent's model is {model}.")
    return version


def _version(agent: Caller, run_id: UUID, name: str, asked: str | None) -> Version:
    unit = units.unit(agent, name.strip()[:200])
    return loading.version_for(agent, runs.bare_run(agent, run_id), unit, asked)
