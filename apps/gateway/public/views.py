"""What is served without a key. No cache on the way may keep it, since it can stop being public."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from apps.core import downloads, limits
from apps.core.failures import error_response, explain
from apps.gateway.public import index


@require_safe
@never_cache
def listing(request: HttpRequest, namespace: str | None = None) -> HttpResponse:
    return _answer(lambda: JsonResponse(index.listing(namespace)))


@require_safe
@never_cache
def archive(request: HttpRequest, namespace: str, name: str, qualified: bool) -> HttpResponse:
    def download() -> HttpResponse:
        content = index.archive(namespace, name, qualified=qualified)
        return downloads.attachment(f"{name}.zip", content, "application/zip")

    return _answer(download)


def _answer(respond: Callable[[], HttpResponse]) -> HttpResponse:
    try:
        # Callers without a key share one allowance.
        limits.requests.count("public")
        return respond()
    except Exception as error:
        return error_response(explain(error))
