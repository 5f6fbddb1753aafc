from collections.abc import Callable

from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponseBase
from django.middleware.locale import LocaleMiddleware
from django.urls import get_resolver
from django.utils import translation

from apps.core import payloads
from apps.core.errors import Invalid
from apps.core.failures import error_response

Handler = Callable[[HttpRequest], HttpResponseBase]


def is_api(request: HttpRequest) -> bool:
    return request.path_info.startswith("/api/") or request.path_info == "/api"


def refuse_bad_requests(get_response: Handler) -> Handler:
    """Stops, in one place, the text that no view or database could take."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        try:
            request.get_host()
        except DisallowedHost:
            message = "The hub does not answer to this host name. Add it to WISHUB_ALLOWED_HOSTS."
            return error_response(Invalid(message, code="unknown_host"))
        texts = [request.path_info, dict(request.GET.lists())]
        if is_api(request):
            request.path_info = request.path_info.removesuffix("/")
        elif request.method == "POST":
            texts.append(dict(request.POST.lists()))
        if not payloads.is_storable(texts):
            return _refuse(request, Invalid("An address or a form may not hold NUL characters."))
        return get_response(request)

    return middleware


def _refuse(request: HttpRequest, error: Invalid) -> HttpResponseBase:
    """Through `handler400`, since the error page belongs to a higher app."""
    show: Callable[..., HttpResponseBase] = get_resolver().resolve_error_handler(400)
    # The middleware that picks the language has not run yet.
    with translation.override(translation.get_language_from_request(request)):
        return show(request, exception=error)


class PageLocaleMiddleware(LocaleMiddleware):
    """Pages follow the reader's language. The API always answers in English."""

    def process_request(self, request: HttpRequest) -> None:
        if is_api(request):
            translation.activate("en")
        else:
            super().process_request(request)
