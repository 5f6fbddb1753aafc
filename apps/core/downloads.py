from django.http import HttpResponse
from django.utils.http import content_disposition_header


def attachment(
    name: str, content: bytes, content_type: str = "application/octet-stream"
) -> HttpResponse:
    """Never shown in place: a stored page or SVG would run with the hub's cookies."""
    response = HttpResponse(content, content_type=content_type)
    response["Content-Disposition"] = (
        content_disposition_header(True, name.rpartition("/")[2]) or ""
    )
    response["Content-Security-Policy"] = "sandbox"
    return response
