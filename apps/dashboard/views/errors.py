"""What Django shows when no view can: a page for people, the envelope for programs."""

import sys

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from apps.core import errors
from apps.core.failures import error_response, explain
from apps.core.middleware import is_api
from apps.dashboard import stored


def show(request: HttpRequest, error: errors.HubError) -> HttpResponse:
    if is_api(request):
        return error_response(error)
    if request.headers.get("HX-Request"):
        return HttpResponse(
            stored.translated(error.message),
            status=error.status,
            content_type="text/plain; charset=utf-8",
        )
    # Rendered without the request, since the session's database may be what failed.
    return HttpResponse(render_to_string("error.html", {"error": error}), status=error.status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, errors.Invalid):
        return show(request, exception)
    return show(request, errors.Invalid(_("The request could not be read.")))


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return show(request, errors.Forbidden(_("You may not do this.")))


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    message = _("This form is out of date or came from another site. Reload the page.")
    return show(request, errors.Forbidden(message))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return show(request, errors.NotFound(_("There is nothing at this address.")))


def server_error(request: HttpRequest) -> HttpResponse:
    return show(request, explain(sys.exception() or Exception()))
