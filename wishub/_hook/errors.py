class HookError(Exception):
    """Its message is for the user, and is a whole sentence."""


class Unreachable(HookError):
    """Asking again may help."""
