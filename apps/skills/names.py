"""Names that every client accepts."""

import hashlib
import re
import unicodedata

MAX_NAME = 64
_SUFFIX = 8


def strict_name(text: str) -> str:
    """The text in a-z, 0-9 and single hyphens, or "" if nothing is left."""
    return "-".join(re.findall("[a-z0-9]+", _folded(text)))[:MAX_NAME].rstrip("-")


def is_lossy(text: str) -> bool:
    """Whether `strict_name` drops letters, so that two names could become one."""
    words = "-".join(re.findall(r"[^\W_]+", _folded(text)))
    return not words or words != strict_name(text)


def distinct_name(text: str) -> str:
    """A strict name for any text. A hash stands in for the letters that it cannot hold."""
    if not is_lossy(text):
        return strict_name(text)
    spelling = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    suffix = hashlib.sha256(spelling.encode(errors="replace")).hexdigest()[:_SUFFIX]
    stem = strict_name(text)[: MAX_NAME - _SUFFIX - 1].rstrip("-")
    return f"{stem or 'skill'}-{suffix}"


def _folded(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text).casefold()
    return "".join(each for each in letters if not unicodedata.combining(each))
