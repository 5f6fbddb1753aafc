from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt

from apps.core import payloads
from apps.core.errors import NotFound
from apps.core.failures import error_response


@csrf_exempt
def unknown_route(request: HttpRequest) -> HttpResponse:
    path = payloads.shorten(request.path, 200)
    return error_response(NotFound(f"There is no route {path}. /api/v1/schema lists them."))
