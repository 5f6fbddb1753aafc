"""The log as a download, oldest first."""

import csv
import io
import json
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from django.db.models import QuerySet
from django.http import StreamingHttpResponse

from apps.audit.models import Event
from apps.audit.serializers import EventOutput
from apps.core import payloads
from apps.core.serializers import present

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def download(events: QuerySet[Event], format: str) -> StreamingHttpResponse:
    if format == "csv":
        content, content_type = _csv(events), "text/csv; charset=utf-8"
    else:
        content = (payloads.dumps(entry) + "\n" for entry in _entries(events))
        content_type = "application/x-ndjson"
    disposition = f'attachment; filename="wishub-audit.{format}"'
    return StreamingHttpResponse(
        content, content_type=content_type, headers={"Content-Disposition": disposition}
    )


def _entries(events: QuerySet[Event]) -> Iterator[dict[str, Any]]:
    # Whole queries rather than a cursor: each chunk may be fetched by a different thread.
    newest = Event.objects.order_by("-id").values_list("id", flat=True).first() or 0
    rest = events = events.filter(id__lte=newest).order_by("created_at", "id")
    while batch := list(rest[:500]):
        yield from (present(EventOutput, event) for event in batch)
        moment, last = batch[-1].created_at, batch[-1].pk
        # This bound goes before the filter's own, since SQLite seeks to the first.
        later = Event.objects.filter(created_at__gte=moment)
        rest = (later & events).exclude(created_at=moment, id__lte=last)


def _csv(events: QuerySet[Event]) -> Iterator[str]:
    # Without the byte order mark, Excel misreads UTF-8.
    yield "\ufeff" + csv_line(list(EventOutput().fields))
    for entry in _entries(events):
        entry["data"] = json.dumps(entry["data"], ensure_ascii=False)
        entry.setdefault("data_sha256", "")
        yield csv_line(list(entry.values()))


def csv_line(values: list[Any]) -> str:
    """No cell is read as a formula by a spreadsheet. A Decimal stays a number."""
    buffer = io.StringIO()
    csv.writer(buffer, quoting=csv.QUOTE_ALL).writerow(_as_text(value) for value in values)
    return buffer.getvalue()


def _as_text(value: Any) -> str:
    if isinstance(value, Decimal):
        return f"{value:f}"
    text = "" if value is None else str(value)
    return "'" + text if text.lstrip().startswith(_FORMULA_STARTS) else text
