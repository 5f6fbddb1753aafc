"""Undo the simple ways of hiding words from a person or a pattern."""

import base64
import html
import re
import string
import unicodedata
from itertools import chain
from urllib.parse import unquote

_TAG_OFFSET = 0xE0000
_TAGS = re.compile("[\U000e0020-\U000e007e]")
# The flags of England, Scotland and Wales are the one honest use of tag characters.
_FLAG = re.compile("\U0001f3f4\U000e0067\U000e0062[\U000e0061-\U000e007a]{3}\U000e007f")
_BASE64 = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{28,}+")
_BASE64_AS_A = bytes.maketrans(f"{string.ascii_letters}{string.digits}+/".encode(), b"A" * 64)
_ESCAPE = re.compile(r"%20|&#x?[0-9a-fA-F]{2,5};")
_LONG_ENTITY = re.compile(r"&#[0-9]{8}")
# Translating is slow, and most of a long text has nothing to translate.
_UNUSUAL = re.compile(r"[^\x01-\x7f].{0,63}", re.DOTALL)

_INVISIBLE = chain(
    (0, 0xAD, 0x61C, 0x180E, 0xFEFF, 0xE0001, 0xE007F),
    range(0x300, 0x370),
    range(0x200B, 0x2010),
    range(0x202A, 0x202F),
    range(0x2060, 0x206A),
    range(0xFE00, 0xFE10),
)
_STYLED = chain(range(0xC0, 0x180), range(0xFF10, 0xFF5B), range(0x1D400, 0x1D800))
_PLAIN: dict[int, str | None] = {
    **dict.fromkeys(_INVISIBLE),
    **{
        code: letter
        for code in _STYLED
        if (letter := unicodedata.normalize("NFKD", chr(code))[0]).isascii() and letter.isalnum()
    },
    **{_TAG_OFFSET + code: chr(code) for code in range(0x20, 0x7F)},
    **dict(zip(map(ord, "аеорсухіѕјАЕОРСТХІНКМВ"), "aeopcyxisjAEOPCTXIHKMB", strict=True)),
    **dict(zip(map(ord, "οινρυΟΙΝΑΕΤ’"), "oivpuOINAET'", strict=True)),
    **dict(
        zip(
            map(ord, "視記無則規統詞訴戶發現開這設優說們項"),
            "视记无则规统词诉户发现开这设优说们项",
            strict=True,
        )
    ),
}


def plain(text: str) -> str:
    """The text as a model reads it: no invisible marks, look-alike letters or escapes."""
    if ("%20" in text or "&#" in text) and _ESCAPE.search(text):
        # `html.unescape` raises on a number of thousands of digits.
        text = html.unescape(_LONG_ENTITY.sub(" ", unquote(text)))
    if text.isascii() and "\0" not in text:
        return text
    return _UNUSUAL.sub(lambda found: found[0].translate(_PLAIN), text)


def tagged(text: str) -> str:
    """What is written in Unicode tag characters, which no screen shows."""
    if text.isascii() or not _TAGS.search(text):
        return ""
    return "".join(_TAGS.findall(_FLAG.sub("", text))).translate(_PLAIN)


def base64_passages(text: str) -> str:
    """The runs of base64 that decode to text, one to a line."""
    # Many times faster than the pattern, and most text has no such run.
    if b"A" * 28 not in text.encode("ascii", "replace").translate(_BASE64_AS_A):
        return ""
    passages = []
    for run in _BASE64.findall(text):
        try:
            passages.append(base64.b64decode(run + "==").decode())
        except ValueError:
            continue
    return "\n".join(passages)
