from apps.core.errors import Invalid

NOT_FOUND = "SKILL_001"
FAILED = "SKILL_002"
BAD_INPUT = "SKILL_003"
TIMED_OUT = "SKILL_004"
CUT_OFF = "SKILL_999"


class BadInput(Invalid):
    code = BAD_INPUT


class NoCode(Invalid):
    code = "no_code"


class NoSandbox(Invalid):
    """Not a 503, since asking again does not help."""

    code = "no_sandbox"
