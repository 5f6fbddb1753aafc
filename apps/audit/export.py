"""The log as a download, oldest first."""

import json
from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet
from django.http import StreamingHttpResponse

from apps.audit.models import Event
from apps.audit.serializers import EventOutput
from apps.core import downloads, payloads, spreadsheets
from apps.core.serializers import field_names, present


def download(events: QuerySet[Event], format: str) -> StreamingHttpResponse:
    name = f"wishub-audit.{format}"
    if format == "csv":
        return spreadsheets.download(name, field_names(EventOutput), _rows(events))
    lines = (payloads.dumps(entry) + "\n" for entry in _entries(events))
    return downloads.stream(name, lines, "application/x-ndjson")


def _entries(events: QuerySet[Event]) -> Iterator[dict[str, Any]]:
    # Not `downloads.batches`, since the log is filtered and indexed by time.
    newest = Event.objects.order_by("-id").values_list("id", flat=True).first() or 0
    rest = events = events.filter(id__lte=newest).order_by("created_at", "id")
    while batch := list(rest[:500]):
        yield from (present(EventOutput, event) for event in batch)
        moment, last = batch[-1].created_at, batch[-1].pk
        # This bound goes before the filter's own, since SQLite seeks to the first.
        later = Event.objects.filter(created_at__gte=moment)
        rest = (later & events).exclude(created_at=moment, id__lte=last)


def _rows(events: QuerySet[Event]) -> Iterator[list[Any]]:
    for entry in _entries(events):
        entry["data"] = json.dumps(entry["data"], ensure_ascii=False)
        entry.setdefault("data_sha256", "")
        yield list(entry.values())
