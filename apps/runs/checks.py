"""What makes a result stop a run for a person's look. Pure functions of plain data."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from django.utils.translation import gettext_lazy as _

from apps.policy.reasons import with_separators

KIND = "run_check"
SECURITY = ("credential", "vulnerability")
POST_CHECKS = ("credential", "overrun")

_EXIT_STATUS = re.compile(r"\bexit(?:ed)?\b.{0,20}\b(?:code|status)\b|\bexited with \d", re.I)
_SENTENCES = {
    "same_error": _("The same error came twice in a row: %(error)s"),
    "tool_errors": _("%(tool)s failed three times in a row."),
    "coverage": _("Test coverage fell from %(before)g to %(after)g percent."),
    "vulnerability": _("A vulnerability was reported: %(text)s"),
    "credential": _("%(tool)s ran alone, and its output holds a credential."),
    "overrun": _("%(tool)s cost $%(cost)s, against an estimate of $%(estimate)s."),
}


@dataclass(frozen=True)
class Result:
    tool: str
    ok: bool = True
    error: str = ""
    runs_command: bool = False
    ran_alone: bool = False
    holds_credential: bool = False
    cost: Decimal | None = None
    estimate: Decimal | None = None
    coverage: float | None = None
    vulnerability: str = ""

    @property
    def is_error(self) -> bool:
        """A failing test's exit status is what the tool was asked to find out."""
        return not self.ok and not (self.runs_command and _EXIT_STATUS.search(self.error))


@dataclass(frozen=True)
class Trip:
    code: str
    facts: dict[str, Any] = field(default_factory=dict)


def sentence(trip: Mapping[str, Any]) -> str:
    return str(_SENTENCES[trip["code"]] % with_separators(trip["facts"]))


def check(result: Result, memory: Mapping[str, Any]) -> tuple[list[Trip], dict[str, Any]]:
    """What the result trips, and what the run must remember for its next one."""
    failures = dict(memory.get("failures", {}))
    in_a_row = failures.pop(result.tool, 0) + 1
    trips, error = list(_post_checks(result, memory.get("coverage"))), ""
    if result.is_error:
        error = result.error and hashlib.sha256(result.error.encode()).hexdigest()
        if error and error == memory.get("error"):
            trips.append(Trip("same_error", {"error": result.error[:300]}))
            error = ""
        elif in_a_row == 3:
            trips.append(Trip("tool_errors", {"tool": result.tool}))
        else:
            failures[result.tool] = in_a_row
    coverage = memory.get("coverage") if result.coverage is None else result.coverage
    kept = {"error": error, "failures": failures, "coverage": coverage}
    return trips, {name: value for name, value in kept.items() if value or value == 0}


def _post_checks(result: Result, coverage: float | None) -> Iterator[Trip]:
    if coverage is not None and result.coverage is not None and coverage - result.coverage > 5:
        yield Trip("coverage", {"before": coverage, "after": result.coverage})
    if result.vulnerability:
        yield Trip("vulnerability", {"text": result.vulnerability[:300]})
    if result.ran_alone and result.holds_credential:
        yield Trip("credential", {"tool": result.tool})
    cost, estimate = result.cost, result.estimate
    if cost is not None and estimate is not None and cost > 1 and cost > 2 * estimate:
        facts = {"tool": result.tool, "cost": f"{cost:.2f}", "estimate": f"{estimate:.2f}"}
        yield Trip("overrun", facts)
