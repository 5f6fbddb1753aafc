from apps.core.errors import Conflict, Invalid, NotFound, Unavailable


class Missing(NotFound):
    code = "SYNC_001"


class Unreachable(Unavailable):
    code = "SYNC_002"


class Unsupported(Invalid):
    code = "SYNC_003"


class OutOfStep(Conflict):
    code = "SYNC_004"


class Interrupted(Unavailable):
    code = "SYNC_005"


class Untrusted(Invalid):
    code = "bad_signature"


class Malformed(Invalid):
    code = "invalid_bundle"
