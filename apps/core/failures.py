"""Turns any exception into the error that REST, sockets and pages report."""

import logging
from collections.abc import Iterator
from typing import Any

from django.core.exceptions import RequestDataTooBig, SuspiciousOperation
from django.db import InterfaceError, OperationalError
from django.http import Http404, JsonResponse
from django.utils.translation import gettext as _
from rest_framework import exceptions

from apps.core import errors, limits, outages

logger = logging.getLogger(__name__)


def explain(exception: BaseException) -> errors.HubError:
    match exception:
        case errors.HubError():
            return exception
        case exceptions.ValidationError():
            problems = dict(_problems(exception.detail, ""))
            listed = [f"{field}: {text}" if field else text for field, text in problems.items()]
            return errors.Invalid(" ".join(listed[:5]), details=problems)
        case exceptions.MethodNotAllowed():
            return errors.MethodNotAllowed(str(exception.detail))
        case Http404() | exceptions.NotFound():
            return errors.NotFound(_("There is nothing at this address."))
        case RequestDataTooBig():
            return limits.body_too_large()
        case exceptions.APIException() | SuspiciousOperation():
            return errors.Invalid(str(exception))
        case OperationalError() | InterfaceError():
            logger.error("The database is unavailable: %s", exception)
            outages.note(exception)
            if outages.is_disk_full(exception):
                return errors.DiskFull(_("The database's disk is full. An admin has to make room."))
            return errors.Unavailable(_("The database is unavailable. Try again shortly."))
        case OSError() if outages.is_disk_full(exception):
            logger.error("A file cannot be written: %s", exception)
            return errors.DiskFull(_("The hub's disk is full. An admin has to make room."))
    logger.error("Unhandled error", exc_info=exception)
    return errors.HubError(_("The hub failed. Its log has the cause."))


def error_response(error: errors.HubError) -> JsonResponse:
    response = JsonResponse({"status": "error", "error": error.as_dict()}, status=error.status)
    if isinstance(error, errors.NotAuthenticated):
        response["WWW-Authenticate"] = "Bearer"
    elif isinstance(error, errors.TooMany | errors.Unavailable):
        response["Retry-After"] = "1"
    return response


def _problems(detail: Any, where: str) -> Iterator[tuple[str, str]]:
    if isinstance(detail, list) and all(isinstance(item, str) for item in detail):
        if detail:
            yield where, " ".join(detail)
    elif isinstance(detail, dict | list):
        for name, item in detail.items() if isinstance(detail, dict) else enumerate(detail):
            inner = where if name == "non_field_errors" else f"{where}.{name}".lstrip(".")
            yield from _problems(item, inner)
    else:
        yield where, str(detail)
