from apps.core.errors import Conflict, HubError, Invalid


class BackupFailed(HubError):
    code = "BK_002"


class RestoreRefused(Conflict):
    code = "BK_003"


class Damaged(Invalid):
    code = "BK_003"

    def __init__(self, cause: str) -> None:
        super().__init__(f"This is not a whole WisHub backup: {cause}.")
