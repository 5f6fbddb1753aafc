"""Running versions on cases. Nothing here holds a lock, and nothing has the network."""

import time
from dataclasses import dataclass
from typing import Any, TypedDict

from django.conf import settings

from apps.core import payloads
from apps.evolution import prose, selectors
from apps.evolution.briefs import Brief, Refused, Trial
from apps.evolution.comparison import Comparison, Outcome, Row
from apps.evolution.models import Evolution
from apps.evolution.selectors import Test
from apps.executions import errors
from apps.executions.services import can_run, try_out
from apps.inference import chat
from apps.runs import outputs
from apps.safety import storage
from apps.safety.masking import mask
from apps.verification.cases import matches
from apps.verification.errors import OutOfTime
from apps.wisunits.models import Version

_SHOWN_BYTES = 4000
# Each takes the model a call or two.
_PROSE_CASES = 20
_COMMENTS_TOLD = 10


class _Shown(TypedDict):
    input: Any
    expected: Any


@dataclass(frozen=True)
class Bench:
    evolution: Evolution
    # By `time.monotonic`. With one, no model is asked.
    deadline: float | None = None

    def tests(self) -> list[Test]:
        tests = selectors.tests(self.evolution.base)
        return tests if can_run(self.evolution.base) else tests[-_PROSE_CASES:]

    def obstacle(self) -> str:
        """Why nothing can be compared, if so."""
        if not self.tests():
            return "no_cases"
        return "" if can_run(self.evolution.base) or chat.is_set() else "no_model"

    def baseline(self, tests: list[Test]) -> dict[str, Outcome]:
        known, base = self.evolution.baseline, self.evolution.base
        return {test.key: known.get(test.key) or self._try(base, test) for test in tests}

    def compare(self, version: Version) -> tuple[dict[str, Outcome], Comparison]:
        tests = self.tests()
        before = self.baseline(tests)
        rows = [
            Row(
                **_shown_case(test),
                is_held_out=test.is_held_out,
                before=before[test.key],
                after=self._try(version, test),
            )
            for test in tests
        ]
        return before, Comparison(rows)

    def _try(self, version: Version, test: Test) -> Outcome:
        if can_run(version):
            return self._execute(version, test)
        if can_run(self.evolution.base):
            return Outcome(passed=False, got=None, error="It has no code.")
        if self.deadline is not None:
            raise OutOfTime
        trial = prose.attempt(version, *storage.hide([test.input, test.expected], test.secrets))
        return Outcome(passed=trial.passed, got=_shown(trial.got), error=_shown(trial.error))

    def _execute(self, version: Version, test: Test) -> Outcome:
        left = None if self.deadline is None else self.deadline - time.monotonic()
        if left is not None and left <= 0:
            raise OutOfTime
        timeout = left and min(left, settings.WISHUB_SANDBOX_SECONDS)
        result = try_out(version, test.input, timeout=timeout, offline=True)
        if left is not None and result.error_code == errors.TIMED_OUT:
            raise OutOfTime
        is_right = result.ok and matches(test.expected, result.outputs)
        passed = None if result.requests and not is_right else is_right
        known = mask([test.input, test.expected], test.secrets).secrets
        if known and not is_right and version.pk != self.evolution.base_id:
            # Nobody has read this code yet, and it could spell a secret so that no mask finds it.
            return Outcome(passed=passed, got=None, error="Not shown: the case holds a secret.")
        return Outcome(
            passed=passed, got=_shown(result.outputs, known), error=_shown(result.error, known)
        )


def measured(evolution: Evolution) -> list[dict[str, Any]]:
    """Each case with what the current version made of it, if that is known yet. Masked."""
    return [
        dict(_shown_case(test))
        | {"is_held_out": test.is_held_out, "before": evolution.baseline.get(test.key)}
        for test in Bench(evolution).tests()
    ]


def brief(evolution: Evolution) -> Brief:
    def told(rows: Any, side: str) -> list[Trial]:
        return [
            Trial(row["input"], row["expected"], **row[side])
            for row in rows
            if not row["is_held_out"] and row[side] and row[side]["passed"] is not None
        ]

    refused = evolution.candidates.exclude(refusal="").select_related("version")
    return Brief(
        document=evolution.base.document,
        has_code=can_run(evolution.base),
        reason=evolution.reason,
        trials=told(measured(evolution), "before"),
        comments=[said.comment for said in selectors.comments(evolution.base_id, _COMMENTS_TOLD)],
        refused=[
            Refused(
                c.version.document,
                c.refusal,
                [t for t in told(c.rows or (), "after") if not t.passed],
            )
            for c in refused
        ],
    )


def _shown_case(test: Test) -> _Shown:
    given, expected = storage.hide([test.input, test.expected], test.secrets)
    return {
        "input": outputs.clip(given, _SHOWN_BYTES),
        "expected": outputs.clip(expected, _SHOWN_BYTES),
    }


def _shown(value: Any, known: dict[str, str] | None = None) -> Any:
    return outputs.clip(payloads.storable(storage.hide(outputs.fitted(value), known)), _SHOWN_BYTES)
