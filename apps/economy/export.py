"""A statement as a CSV download, oldest first."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from django.db.models import QuerySet
from django.http import StreamingHttpResponse

from apps.core import downloads, spreadsheets
from apps.core.serializers import field_names, present
from apps.economy.models import Entry
from apps.economy.serializers import StatementLine


def download(entries: QuerySet[Entry]) -> StreamingHttpResponse:
    return spreadsheets.download("wishub-credits.csv", field_names(StatementLine), _rows(entries))


def _rows(entries: QuerySet[Entry]) -> Iterator[list[Any]]:
    for batch in downloads.batches(entries):
        for entry in batch:
            line = present(StatementLine, entry)
            # As numbers, so that a minus sign is not taken for the start of a formula.
            line |= {name: Decimal(line[name]) for name in ("amount", "balance")}
            yield list(line.values())
