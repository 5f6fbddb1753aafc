"""Errors that a caller can act on. Each has a stable code and an HTTP status."""

from typing import Any


class HubError(Exception):
    code = "internal_error"
    status = 500

    def __init__(self, message: str, *, code: str = "", details: Any = None) -> None:
        super().__init__(message)
        self.message = message
        self.code = code or self.code
        self.details = details

    def as_dict(self) -> dict[str, Any]:
        error = {"code": self.code, "message": self.message}
        return error if self.details is None else error | {"details": self.details}


class Invalid(HubError):
    code, status = "invalid_request", 400


class NotAuthenticated(HubError):
    code, status = "not_authenticated", 401


class Forbidden(HubError):
    code, status = "forbidden", 403


class NotFound(HubError):
    code, status = "not_found", 404


class MethodNotAllowed(HubError):
    code, status = "method_not_allowed", 405


class Conflict(HubError):
    code, status = "conflict", 409


class TooLarge(HubError):
    code, status = "too_large", 413


class TooMany(HubError):
    code, status = "rate_limited", 429


class Unavailable(HubError):
    code, status = "unavailable", 503


class DiskFull(Unavailable):
    code, status = "disk_full", 507
