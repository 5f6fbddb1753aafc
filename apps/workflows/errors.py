from collections.abc import Sequence

from apps.core.errors import HubError, Invalid

INVALID = "WORKFLOW_001"
CYCLE = "WORKFLOW_002"
FAILED = "WORKFLOW_003"
NOT_FOUND = "WORKFLOW_004"
TIMED_OUT = "WORKFLOW_005"

Place = Sequence[str | int]


class Mistake(Invalid):
    """In a submission. `place` leads to the field that has it."""

    def __init__(self, place: Place, cause: str, *, code: str = INVALID, **details: object) -> None:
        self.place = tuple(map(str, place))
        field = ".".join(self.place)
        message = f"{field}: {cause}" if field else cause
        super().__init__(message, code=code, details=({"field": field} if field else {}) | details)

    def on_line(self, line: int) -> "Mistake":
        self.message, self.details = f"Line {line}: {self.message}", self.details | {"line": line}
        return self


class Expired(HubError):
    code, status = "blackboard_expired", 410
