"""What the readers of packs and of screening lists share."""

from apps.core import payloads
from apps.core.errors import Invalid


def mistake(file: str, line: int, cause: str) -> Invalid:
    file = payloads.shorten(payloads.storable(file), 200)
    message = f"{file}, line {line}: {payloads.shorten(payloads.storable(cause).strip(), 500)}"
    return Invalid(message, code="DC_003", details={"file": file, "line": line})


def text_of(data: bytes, file: str, encoding: str = "") -> str:
    # Excel's "Unicode Text" and PowerShell's > write UTF-16.
    encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else encoding or "utf-8"
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise mistake(file, line, f"The text is not {encoding}. Save it as UTF-8.") from None
    except (LookupError, ValueError):
        raise Invalid("encoding: There is no such encoding.", code="DC_001") from None
