"""The blackboard's CRDT document. `values` is everyone's; `steps` is the hub's alone."""

import base64
import json
import math
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _
from pycrdt import Doc, Map, get_update, merge_updates

from apps.core import limits, payloads
from apps.core.errors import Conflict, Forbidden, Invalid, TooLarge

# Apart, so that nobody's writes can leave a result without room.
VALUES_BYTES = 1 << 20
RESULTS_BYTES = 4 << 20

_TRIAL_SECONDS = 10
# Yjs keeps a number as a double, which holds whole numbers exactly up to here.
_EXACT = 2**53


class Document:
    """Use it on the thread that made it, as the library demands."""

    def __init__(self, state: bytes = b"") -> None:
        self._doc: Doc[Any] = Doc()
        self._values: Map[Any] = self._doc.get("values", type=Map)
        # As JSON text, which keeps every number and the order of keys.
        self._steps: Map[str] = self._doc.get("steps", type=Map)
        if state:
            self._doc.apply_update(state)

    def state(self) -> bytes:
        return self._doc.get_update()

    def values(self) -> dict[str, Any]:
        return dict(_as_json(self._values.to_py()))

    def results(self) -> dict[str, Any]:
        return {step: json.loads(text) for step, text in sorted(self._steps.items())}

    def put_result(self, step_id: str, result: Any) -> None:
        text = payloads.dumps(result)
        if self._results_bytes() + len(text) > RESULTS_BYTES:
            raise TooLarge("The results of a workflow's steps may be 4 MiB in all.")
        self._steps[step_id] = text

    def write(self, values: dict[str, Any], remove: Iterable[str]) -> None:
        _as_json(values)
        for key in remove:
            if key in self._values:
                del self._values[key]
        self._values.update(values)
        self._check_size()

    def merge(self, update: bytes) -> None:
        """`try_merge` comes first. After a refusal the document is of no further use."""
        results = self._steps.to_py()
        self._doc.apply_update(update)
        if self._steps.to_py() != results:
            raise Forbidden(_("Only the hub writes the results of steps."))
        if set(self._doc.keys()) != {"values", "steps"}:
            raise _bad_update(_("It may change only the map called `values`."))
        if not self._holds_all_of(update):
            message = _("The update builds on changes that the hub lacks. Send the whole document.")
            raise Conflict(message, code="missing_changes")
        self.values()
        self._check_size()

    def _holds_all_of(self, update: bytes) -> bool:
        """The library keeps a change that came early in memory alone, so storing would lose it."""
        state, seen = self.state(), self._doc.get_state()
        # What lies beyond `seen` is a count of writers with new items, and then all deletions.
        ours, both = (get_update(merge_updates(state, more), seen) for more in (state, update))
        return both[0] == 0 and sorted(both) == sorted(ours)

    def _check_size(self) -> None:
        if len(self.state()) - self._results_bytes() > VALUES_BYTES:
            raise _too_large()

    def _results_bytes(self) -> int:
        return sum(map(len, self._steps.values()))


def try_merge(state: bytes, update: bytes) -> None:
    """Refuse an update that cannot be read safely. See `trial_merge`."""
    if len(update) > VALUES_BYTES + len(state):
        raise _too_large()
    command = [sys.executable, "-P", str(Path(__file__).with_name("trial_merge.py"))]
    given = b"\n".join(map(base64.b64encode, [state, update] if state else [update])) + b"\n"
    try:
        trial = subprocess.run(command, input=given, capture_output=True, timeout=_TRIAL_SECONDS)
    except subprocess.TimeoutExpired:
        raise _bad_update(_("It is too deeply nested or too complex.")) from None
    if trial.returncode < 0:
        raise _bad_update(_("It is too deeply nested or too complex."))
    if trial.returncode:
        raise RuntimeError(trial.stderr.decode(errors="replace"))
    if trial.stdout:
        raise _bad_update(payloads.shorten(trial.stdout.decode(errors="replace"), 200))


def _as_json(value: Any, depth: int = 1) -> Any:
    if isinstance(value, dict | list) and depth >= limits.NESTING:
        raise Invalid(_("This is nested more than %(limit)d deep.") % {"limit": limits.NESTING})
    if isinstance(value, dict):
        return {key: _as_json(item, depth + 1) for key, item in sorted(value.items())}
    if isinstance(value, list):
        return [_as_json(item, depth + 1) for item in value]
    if isinstance(value, float) and math.isfinite(value):
        return int(value) if value.is_integer() and abs(value) <= _EXACT else value
    if value is None or isinstance(value, str) or (isinstance(value, int) and abs(value) <= _EXACT):
        return value
    raise Invalid(_("A blackboard holds JSON values, with whole numbers up to 2^53."))


def _bad_update(cause: str) -> Invalid:
    message = _("The update cannot be merged: %(cause)s") % {"cause": cause}
    return Invalid(message, code="invalid_update")


def _too_large() -> TooLarge:
    message = _("A blackboard's values may be 1 MiB in all.")
    return TooLarge(message, details={"limit": VALUES_BYTES})
