"""L1: the checks, their verdict, and the test tiers that they cover."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from apps.core import payloads
from apps.executions import declared
from apps.safety import storage
from apps.verification import checks
from apps.verification.checks import Check
from apps.verification.errors import OutOfTime
from apps.verification.examples import Examples
from apps.wisunits.models import Version

PASS_MARK = 0.8
# A good mean does not make up for these.
_DECISIVE = ("security_scan", "examples", "consistency", "performance")
_QUICKLY_READ_BYTES = 256 * 1024


@dataclass(frozen=True)
class Verdict:
    # None leaves it to a person.
    passed: bool | None
    score: float | None = None
    result: dict[str, Any] = field(default_factory=dict)
    error: str = ""


def review(version: Version, names: Sequence[str], deadline: float | None = None) -> Verdict:
    if deadline is not None and _size(version) > _QUICKLY_READ_BYTES:
        raise OutOfTime
    examples = Examples(version, deadline)
    if {"examples", "consistency", "performance"} & set(names):
        examples.run()
    ways: dict[str, Callable[[], Check]] = {
        "schema_validation": lambda: checks.schema_validation(version, deadline),
        "dependency_check": lambda: checks.dependency_check(version),
        "format_check": lambda: checks.format_check(version),
        "security_scan": lambda: checks.security_scan(version),
        "examples": examples.passing,
        "consistency": examples.consistency,
        "performance": examples.performance,
    }
    done = {name: ways[name]() for name in names}
    passed, score = judged(done)
    worst_first = sorted(done, key=lambda name: name not in _DECISIVE)
    problems = [done[name].problems[0] for name in worst_first if done[name].problems]
    tiers = _tiers(version, done, examples)
    result = {
        "checks": {name: {"status": each.status} | vars(each) for name, each in done.items()},
        "tiers": tiers,
        "lacks": [name for name, tier in tiers.items() if tier["status"] == "lacking"],
        "summary": " ".join(problems[:3]),
    }
    error = examples.obstacle or ("There was nothing to check." if score is None else "")
    return Verdict(passed, score, storage.hide(result), error)


def judged(done: Mapping[str, Check]) -> tuple[bool, float | None]:
    if not (scores := [each.score for each in done.values() if each.score is not None]):
        return False, None
    score = round(fmean(scores), 4)
    return score >= PASS_MARK and not any(done[n].problems for n in _DECISIVE if n in done), score


def _tiers(version: Version, done: Mapping[str, Check], examples: Examples) -> dict[str, Any]:
    def tier(check: Check | None, cause: str) -> dict[str, str]:
        if check is None:
            return {"status": "lacking", "cause": "not_asked"}
        if check.score is None:
            return {"status": "lacking", "cause": cause}
        return {"status": check.status, "cause": ""}

    has_code, ran = declared.can_run(version), done.get("examples")
    functional = tier(ran, "no_examples" if has_code else "no_code")
    if examples.obstacle:
        functional = {"status": "lacking", "cause": "not_run"}
    security = tier(done.get("security_scan"), "")
    takes_anything = has_code and not declared.schema_of(version, "input_schema")
    if security["status"] == "passed" and takes_anything:
        security = {"status": "lacking", "cause": "no_input_schema"}
    integration = {"status": "not_needed", "cause": "no_egress"}
    if declared.egress_of(version) != "blocked":
        cause = "offline" if examples.is_offline else "no_requests"
        integration = tier(ran and examples.over_the_network(), cause)
    return {"functional": functional, "security": security, "integration": integration}


def _size(version: Version) -> int:
    files = sum(entry["size"] for entry in version.files.values())
    return int(files + len(payloads.dumps(version.document)))
