"""L1's checks that run no code."""

import ast
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from apps import skills
from apps.agents import schemas
from apps.core import payloads
from apps.executions import declared
from apps.verification.errors import OutOfTime
from apps.wisunits import contents, edges, store
from apps.wisunits.models import DEPENDS_ON, State, Version

_PROBLEMS_KEPT = 20
_EXAMPLES_FITTED = 100
_LONGEST_DESCRIPTION = 1024
_CODE_SPANS = re.compile(r"^```.*?^```|`[^`\n]*`", re.DOTALL | re.MULTILINE)
_LINK = re.compile(r"\]\((?:\./)?([\w%-][\w%./-]{0,300}\.\w{1,8})(?:#[^)\s]{0,200})?\)")


@dataclass
class Check:
    # None where there is nothing to check, which leaves it out of the mean.
    score: float | None
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, outcomes: list[str], notes: list[str] | None = None) -> "Check":
        """One outcome for each thing looked at: its problem, or an empty text."""
        problems = [each for each in outcomes if each]
        score = 1 - len(problems) / len(outcomes) if outcomes else 1.0
        return cls(score, problems[:_PROBLEMS_KEPT], (notes or [])[:_PROBLEMS_KEPT])

    @property
    def status(self) -> str:
        return "skipped" if self.score is None else "failed" if self.problems else "passed"


def cases_of(version: Version) -> list[tuple[int, Any, Any]]:
    """The number, input and output of each example that has both."""
    stated = enumerate(version.document["layer_3"].get("examples", ()), 1)
    return [(n, e["input"], e["output"]) for n, e in stated if {"input", "output"} <= e.keys()]


def schema_validation(version: Version, deadline: float | None = None) -> Check:
    sides = {side: declared.schema_of(version, f"{side}_schema") for side in ("input", "output")}
    stated = {f"{side}_schema": schema for side, schema in sides.items()}
    stated["layer_2.schema"] = version.document["layer_2"]["schema"]
    flaws = {name: schemas.flaw_in(schema) for name, schema in stated.items() if schema}
    outcomes = [flaw and f"{name} is no valid JSON Schema: {flaw}" for name, flaw in flaws.items()]
    for index, (side, schema) in enumerate(sides.items(), 1):
        if schema and not flaws[f"{side}_schema"] and (cases := cases_of(version)):
            values = [(case[0], case[index]) for case in cases[:_EXAMPLES_FITTED]]
            outcomes.append(_first_misfit(side, schema, values, deadline))
    return Check.of(outcomes, [] if outcomes else ["It has no schemas."])


def dependency_check(version: Version) -> Check:
    stated = edges.declared_by(version.unit, version.document)
    missing = edges.missing_dependencies(version.unit, version.document)
    outcomes = [
        f"It depends on {target}, which is not published here." if target in missing else ""
        for kind, target in stated
        if kind == DEPENDS_ON
    ]
    return Check.of(outcomes, [] if outcomes else ["It has no dependencies."])


def format_check(version: Version) -> Check:
    if declared.can_run(version) and (flaw := _flaw_in(declared.code_of(version)["content"])):
        return Check(0, [flaw])
    words = version.document["layer_3"]
    is_long = len(words["description"]) > _LONGEST_DESCRIPTION
    linked = _LINK.findall(_CODE_SPANS.sub("", words.get("explanation", "")))
    absent = sorted({unquote(path) for path in linked} - {*version.files, skills.MANIFEST})
    outcomes = [
        f"Its description has more than {_LONGEST_DESCRIPTION} characters." if is_long else "",
        f"It links to files that it does not have: {', '.join(absent[:5])}." if absent else "",
    ]
    if declared.can_run(version) and (stated := len(words.get("examples", ()))):
        lacking = stated - len(cases_of(version))
        outcomes.append(f"Examples without an input or an output: {lacking}." if lacking else "")
    return Check.of(outcomes)


def security_scan(version: Version) -> Check:
    """A candidate does not answer for passages that are served already."""
    base = version.base if version.state == State.CANDIDATE else None
    known = {passage for _finding, passage in findings(base)} if base else set()
    problems, notes = list[str](), list[str]()
    for found, passage in findings(version):
        said = f"{found.file}:{found.line}: {found.rule}: {found.message}"
        if passage in known:
            notes.append(f"{said} The current version has the same passage.")
        else:
            problems.append(said)
    return Check(0 if problems else 1, problems[:_PROBLEMS_KEPT], notes[:_PROBLEMS_KEPT])


def findings(version: Version) -> Iterator[tuple[skills.Finding, tuple[str, str, bytes]]]:
    """Each with its passage. Unlike the scan on saving, this reads the whole document."""
    files = {path: store.get(entry["sha256"]) for path, entry in version.files.items()}
    for texts in contents.texts_of(version.document) | _other_texts(version.document), files:
        for found in skills.scan(texts):
            if found.rule == "not_scanned":
                passage = b"\0".join(texts.values())
            else:
                passage = b"\n".join(texts[found.file].split(b"\n")[found.line - 1 :][:2])
            yield found, (found.rule, found.file, passage)


def _other_texts(document: dict[str, Any]) -> dict[str, bytes]:
    code = document["layer_1"].get("code", {})
    parts = {key: value for key, value in document.items() if not key.startswith("layer_")}
    for layer in "layer_1", "layer_2", "layer_3":
        parts |= {f"{layer}.{key}": value for key, value in document[layer].items()}
    parts["layer_1.code (settings)"] = {key: code[key] for key in code if key != "content"}
    scanned = {"layer_1.code", "layer_2.metadata", "layer_3.description", "layer_3.explanation"}
    return {
        name: "\n".join(payloads.strings(value)).encode()
        for name, value in parts.items()
        if name not in scanned
    }


def _first_misfit(
    side: str, schema: dict[str, Any], values: list[tuple[int, Any]], deadline: float | None
) -> str:
    for number, value in values:
        if deadline is not None and time.monotonic() > deadline:
            raise OutOfTime
        fit = schemas.check(schema, value)
        if fit.unchecked:
            return f"{side}_schema could not be applied to example {number}."
        if fit.problem:
            return f"The {side} of example {number} does not fit {side}_schema ({fit.problem})."
    return ""


def _flaw_in(code: str) -> str:
    try:
        tree = ast.parse(code)
    except SyntaxError as error:
        return f"Its code has a syntax error on line {error.lineno}: {error.msg}."
    except (ValueError, RecursionError, MemoryError):
        return "Its code could not be parsed."
    names = {
        getattr(node, "asname", None) or getattr(node, "name", None) or getattr(node, "id", None)
        for node in ast.walk(tree)
    }
    return "" if "run" in names else "Its code does not define run(inputs)."
