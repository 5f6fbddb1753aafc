"""Running a version's examples in the sandbox. Nothing here holds a lock."""

import time
from dataclasses import dataclass, field
from typing import Any

from django.conf import settings

from apps.core import payloads
from apps.executions import errors as running
from apps.executions.services import Result, can_run, egress_of, try_out
from apps.safety import storage
from apps.verification.cases import matches
from apps.verification.checks import Check, cases_of
from apps.verification.errors import OutOfTime
from apps.wisunits.models import State, Version

_ALL_SECONDS = 300
_SHOWN = 200
# The share of the sandbox's time limit that an example may take and still be called quick.
_QUICK = 0.1


@dataclass(frozen=True)
class _Tried:
    number: int
    given: Any
    result: Result
    problem: str


@dataclass
class Examples:
    version: Version
    # By `time.monotonic`, for a caller who waits.
    deadline: float | None = None
    # Why the code could not be run at all.
    obstacle: str = ""
    _tried: list[_Tried] = field(default_factory=list)
    _notes: list[str] = field(default_factory=list)
    _started: float = field(default_factory=time.monotonic)

    @property
    def is_offline(self) -> bool:
        return self.version.needs_a_person

    def run(self) -> None:
        if not can_run(self.version) and not self.version.document["layer_1"].get("code"):
            self._notes.append("It has no code.")
            return
        if not (cases := cases_of(self.version)):
            self._notes.append("It has no examples with an input and an output.")
        try:
            for number, given, expected in cases:
                self._judge(number, given, expected)
        except running.NoCode:
            self._notes.append("It has no code.")
        except running.NoSandbox as error:
            self.obstacle = f"Its examples could not be run. {error.message}"
        except TimeoutError:
            self.obstacle = f"Its examples take more than {_ALL_SECONDS} s together."

    def passing(self) -> Check:
        return self._check([each.problem for each in self._tried], self._notes)

    def consistency(self) -> Check:
        """Those that used the network are not repeated, since that could repeat a write."""
        outcomes = []
        for each in self._tried:
            if each.result.ok and not each.result.requests and not self.obstacle:
                again = self._try(self.version, each.given, offline=True)
                is_same = again.ok and matches(each.result.outputs, again.outputs)
                outcomes.append("" if is_same else f"Example {each.number} gave two answers.")
        return self._check(outcomes, [])

    def performance(self) -> Check:
        most = settings.WISHUB_SANDBOX_SECONDS * _QUICK * 1000
        times = {each.number: each.result.milliseconds for each in self._tried}
        outcomes = [
            f"Example {number} took {took:.0f} ms, which is over {most:.0f}." if took > most else ""
            for number, took in times.items()
        ]
        return self._check(outcomes, [f"The slowest took {max(times.values(), default=0):.0f} ms."])

    def over_the_network(self) -> Check:
        used = [] if self.is_offline else [each for each in self._tried if each.result.requests]
        return Check.of([each.problem for each in used]) if used else Check(None)

    def _check(self, outcomes: list[str], notes: list[str]) -> Check:
        if self.obstacle:
            return Check(0, [self.obstacle])
        return Check.of(outcomes, notes) if outcomes else Check(None, notes=self._notes[:20])

    def _judge(self, number: int, given: Any, expected: Any) -> None:
        if time.monotonic() - self._started > _ALL_SECONDS:
            raise TimeoutError
        result = self._try(self.version, given, offline=self.is_offline)
        if result.ok and matches(expected, result.outputs):
            self._tried.append(_Tried(number, given, result, ""))
        elif self.is_offline and result.requests and egress_of(self.version) != "blocked":
            self._notes.append(f"Example {number} needs the network, and was not judged.")
        elif self._base_fails(given, expected):
            self._notes.append(f"Example {number} fails, as it does with the current version.")
        else:
            self._tried.append(
                _Tried(number, given, result, _told(number, given, expected, result))
            )

    def _base_fails(self, given: Any, expected: Any) -> bool:
        base = self.version.base
        if self.version.state != State.CANDIDATE or base is None or not can_run(base):
            return False
        result = self._try(base, given, offline=self.is_offline or base.needs_a_person)
        return not (result.ok and matches(expected, result.outputs))

    def _try(self, version: Version, given: Any, *, offline: bool) -> Result:
        if self.deadline is None:
            return try_out(version, given, offline=offline)
        # A request that was cut off would be sent a second time.
        is_online = not offline and egress_of(version) != "blocked"
        if is_online or (left := self.deadline - time.monotonic()) <= 0:
            raise OutOfTime
        result = try_out(version, given, timeout=left, offline=offline)
        if result.error_code == running.TIMED_OUT:
            raise OutOfTime
        return result


def _told(number: int, given: Any, expected: Any, result: Result) -> str:
    known = storage.protect([given, expected], context="").secrets
    wanted, got, error = storage.hide([expected, result.outputs, result.error], known)
    if not result.ok:
        return f"Example {number} failed: {payloads.shorten(error, 2 * _SHOWN)}"
    wanted, got = (payloads.shorten(payloads.dumps(each), _SHOWN) for each in (wanted, got))
    return f"Example {number} gave {got}, not {wanted}."
