from apps.core.errors import Forbidden, Invalid

NOT_FOUND = "VER_001"
NO_CORE, NOT_ASSESSED, NO_PLUGIN = "WC_VER_001", "WC_VER_002", "WC_VER_003"


class Unsupported(Invalid):
    code = "VER_002"


class WrongState(Invalid):
    code = "VER_003"


class NoExpert(Forbidden):
    code = "VER_004"


class NoModel(Invalid):
    code = "VER_005"


class TooEarly(Invalid):
    code = "VER_006"


class OutOfTime(Exception):
    """The caller would not wait any longer. It says nothing about the version."""
