"""Bytes as text, whichever editor saved them."""

import codecs
import hashlib


def encoding_of(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    return "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8"


def decode(data: bytes, errors: str = "strict") -> str:
    """The text with LF line ends and no BOM."""
    return with_lf(data.decode(encoding_of(data), errors).lstrip("\ufeff"))


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def content_digest(data: bytes) -> str:
    """SHA-256 that ignores the BOM and line ends of text, and is exact for anything else."""
    try:
        text = decode(data)
    except UnicodeDecodeError:
        return hashlib.sha256(data).hexdigest()
    return hashlib.sha256(data if "\0" in text else text.encode()).hexdigest()
