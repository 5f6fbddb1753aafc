"""A statement as a CSV download, oldest first."""

from collections.abc import Iterator
from decimal import Decimal

from django.db.models import QuerySet
from django.http import StreamingHttpResponse

from apps.audit.export import csv_line
from apps.core import downloads
from apps.core.serializers import field_names, present
from apps.economy.models import Entry
from apps.economy.serializers import StatementLine

_BATCH = 500


def download(entries: QuerySet[Entry]) -> StreamingHttpResponse:
    return downloads.stream("wishub-credits.csv", _lines(entries), "text/csv; charset=utf-8")


def _lines(entries: QuerySet[Entry]) -> Iterator[str]:
    # Without the byte order mark, Excel misreads UTF-8.
    yield "\ufeff" + csv_line(field_names(StatementLine))
    # Whole queries rather than a cursor: each chunk may be fetched by a different thread.
    last = 0
    while batch := list(entries.filter(id__gt=last).order_by("id")[:_BATCH]):
        for entry in batch:
            line = present(StatementLine, entry)
            # As numbers, so that a minus sign is not taken for the start of a formula.
            line |= {name: Decimal(line[name]) for name in ("amount", "balance")}
            yield csv_line(list(line.values()))
        last = batch[-1].pk
