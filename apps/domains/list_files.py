"""Reading a screening list, as any spreadsheet saved it. No database is needed."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from apps.core import payloads
from apps.domains import files, screening

MOST_NAMES = 100_000

_NAME = {"name", "names", "fullname", "entityname", "sdnname", "名称", "姓名"}
_ALIASES = {"alias", "aliases", "aka", "别名"}
_HEADER_WITHIN = 30
_DAMAGED = re.compile(r"^#[A-Z/0]+[!?]?$|^=|\?\?|\w\?\w|\ufffd|[\x00-\x08\x0e-\x1f\x7f-\x9f]")
_CROWDED = re.compile(r"[\n\t]|</?[a-z]+>|&[a-z]+;")
_LEGACY = ["cp1252", "gb18030", "cp1251"]

_Row = tuple[int, list[str]]


@dataclass(frozen=True)
class ScreeningList:
    names: list[str]
    warnings: list[str]


def load(data: bytes, file: str, encoding: str = "") -> ScreeningList:
    if data[:4] in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        raise files.mistake(file, 1, "This is a workbook. Save its sheet as CSV.")
    guess = "" if encoding else _legacy_encoding(data)
    text = files.text_of(data, file, encoding or guess)
    names = sorted(set(_names(text, file)))
    if not 0 < len(names) <= MOST_NAMES:
        raise files.mistake(file, 1, f"A list has from 1 to {MOST_NAMES:,} names.")
    warnings = []
    if guess and (sample := [name for name in names if not name.isascii()][:3]):
        warnings.append(
            f"The file is not UTF-8, and was read as {guess}: {'; '.join(sample)}."
            " If that is wrong, save it as UTF-8."
        )
    return ScreeningList(names, warnings)


def _legacy_encoding(data: bytes) -> str:
    from charset_normalizer import from_bytes

    if data[:2] in (b"\xff\xfe", b"\xfe\xff") or data.decode(errors="ignore").encode() == data:
        return ""
    best = from_bytes(data, cp_isolation=_LEGACY).best()
    return best.encoding if best else ""


def _names(text: str, file: str) -> Iterator[str]:
    delimiter, first, header = _header(text, file)
    columns = [index for index, title in enumerate(header) if title in _NAME]
    if len(columns) > 1:
        raise files.mistake(file, first, "Two columns hold names. Call one of them `aliases`.")
    aliases = [index for index, title in enumerate(header) if title in _ALIASES]
    for line, cells in _rows(text, delimiter, file, after=first):
        if len(header) == 1:
            # With one column, a spreadsheet quotes only the separator of its own language.
            cells = [",".join(cells).rstrip(",;\t")]
        if not any(cell.strip() for cell in cells) or list(map(_title, cells)) == header:
            continue
        if any(cell.strip() for cell in cells[len(header) :]):
            cause = f"It has more cells than the header. Quote a name that holds “{delimiter}”."
            raise files.mistake(file, line, cause)
        cells += [""] * len(header)
        if not cells[columns[0]].strip():
            raise files.mistake(file, line, "The name is empty.")
        others = [each for index in aliases for each in re.split(r"[;|\n；]", cells[index])]
        for name in cells[columns[0]], *filter(str.strip, others):
            yield _checked(name, file, line)


def _header(text: str, file: str) -> tuple[str, int, list[str]]:
    """The separator, and the line and titles of the first row that has a column of names."""
    for line, written in enumerate(io.StringIO(text, newline=None), 1):
        if line > _HEADER_WITHIN:
            break
        readings = [
            (delimiter, line, [_title(cell) for cell in _cells(written[:10_000], delimiter)])
            for delimiter in ",;\t|"
        ]
        if fitting := [each for each in readings if _NAME.intersection(each[2])]:
            return max(fitting, key=lambda each: len(each[2]))
    raise files.mistake(file, 1, "No column has the heading `name`.")


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _title(cell: str) -> str:
    return "".join(screening.words(cell))


def _rows(text: str, delimiter: str, file: str, *, after: int) -> Iterator[_Row]:
    lines = [line.rstrip(" \n") + "\n" for line in io.StringIO(text, newline=None)][after:]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = after + 1
    try:
        for cells in reader:
            yield line, cells
            line = after + reader.line_num + 1
    except csv.Error as error:
        raise files.mistake(
            file, line, f"A quote is not closed as it should be: {error}."
        ) from None


def _checked(cell: str, file: str, line: int) -> str:
    name = " ".join(unicodedata.normalize("NFC", cell).replace(",", ", ").split())
    parts, shown = screening.words(name), payloads.shorten(name, 60)
    if _DAMAGED.search(name):
        raise files.mistake(file, line, f"“{shown}” is a formula, an error or damaged text.")
    # Read as one name, these would never match anyone.
    if _CROWDED.search(cell.strip()):
        cause = f"“{shown}” holds a line break, a tab or HTML. Put other names under `aliases`."
        raise files.mistake(file, line, cause)
    if sum(map(str.isalpha, "".join(parts))) < 2:
        raise files.mistake(file, line, f"“{shown}” needs two letters at least.")
    if len(parts) > screening.MOST_WORDS or len(name) > 300:
        raise files.mistake(file, line, f"“{shown}” is too long for a name.")
    return name
