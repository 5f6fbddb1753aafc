"""Files for saving. None is shown in place: a stored page would run with the hub's cookies."""

from collections.abc import Iterator
from typing import TypeVar

from django.db.models import Model, QuerySet
from django.http import HttpResponse, StreamingHttpResponse
from django.utils.http import content_disposition_header

_BATCH = 500
_Row = TypeVar("_Row", bound=Model)


def attachment(
    name: str, content: bytes, content_type: str = "application/octet-stream"
) -> HttpResponse:
    return HttpResponse(content, content_type=content_type, headers=_headers(name))


def stream(name: str, lines: Iterator[str], content_type: str) -> StreamingHttpResponse:
    return StreamingHttpResponse(lines, content_type=content_type, headers=_headers(name))


def batches(rows: QuerySet[_Row]) -> Iterator[list[_Row]]:
    """In the order of their primary keys."""
    rest = rows = rows.order_by("pk")
    # Whole queries rather than a cursor: each chunk may be fetched by a different thread.
    while batch := list(rest[:_BATCH]):
        yield batch
        rest = rows.filter(pk__gt=batch[-1].pk)


def _headers(name: str) -> dict[str, str]:
    disposition = content_disposition_header(True, name.rpartition("/")[2]) or "attachment"
    return {"Content-Disposition": disposition, "Content-Security-Policy": "sandbox"}
