"""CSV downloads that a spreadsheet opens safely."""

import csv
import io
from collections.abc import Iterable
from decimal import Decimal
from itertools import chain
from typing import Any

from django.http import StreamingHttpResponse

from apps.core import downloads

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def download(name: str, columns: list[str], rows: Iterable[Iterable[Any]]) -> StreamingHttpResponse:
    """No cell is read as a formula. A Decimal stays a number."""
    # Without the byte order mark, Excel misreads UTF-8.
    lines = chain(["\ufeff" + _line(columns)], map(_line, rows))
    return downloads.stream(name, lines, "text/csv; charset=utf-8")


def _line(values: Iterable[Any]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, quoting=csv.QUOTE_ALL).writerow(_as_text(value) for value in values)
    return buffer.getvalue()


def _as_text(value: Any) -> str:
    if isinstance(value, Decimal):
        return f"{value:f}"
    text = "" if value is None else str(value)
    return "'" + text if text.lstrip().startswith(_FORMULA_STARTS) else text
