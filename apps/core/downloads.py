"""Files for saving. None is shown in place: a stored page would run with the hub's cookies."""

from collections.abc import Iterator

from django.http import HttpResponse, StreamingHttpResponse
from django.utils.http import content_disposition_header


def attachment(
    name: str, content: bytes, content_type: str = "application/octet-stream"
) -> HttpResponse:
    return HttpResponse(content, content_type=content_type, headers=_headers(name))


def stream(name: str, lines: Iterator[str], content_type: str) -> StreamingHttpResponse:
    return StreamingHttpResponse(lines, content_type=content_type, headers=_headers(name))


def _headers(name: str) -> dict[str, str]:
    disposition = content_disposition_header(True, name.rpartition("/")[2]) or "attachment"
    return {"Content-Disposition": disposition, "Content-Security-Policy": "sandbox"}
