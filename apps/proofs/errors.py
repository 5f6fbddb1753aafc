from apps.core.errors import Invalid, NotFound


class NotIssued(Invalid):
    code = "ZKP_001"


class NotProved(Invalid):
    code = "ZKP_002"


class Unsupported(NotFound):
    code = "ZKP_003"
