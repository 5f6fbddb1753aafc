"""E-mail addresses and phone numbers. They raise the risk and are not masked."""

import re
from collections.abc import Iterator

from apps.safety.detectors import numbers
from apps.safety.findings import Category, Detector, Kind, Match

EMAIL = Kind(Category.personal, "email", "E-mail address")
PHONE = Kind(Category.personal, "phone", "Phone number")

_EMAIL = re.compile(
    r"(?<![\w.%+/\\-])([\w.%+-]{1,64}+)@(?:[A-Za-z0-9-]{1,63}+\.){1,6}([A-Za-z]{2,24}+)"
    r"(?![\w(-]|:[\w/~]|\.\w)",
    re.ASCII,
)
_NOBODY = re.compile(
    r"git|no-?reply|do-?not-?reply|(?:user|your?|my|test|first)?[._-]?(?:e?mail|name|user)?\d?"
    r"|foo|someone|example|(?:john|jane)[._]?doe|first[._]last"
)
_FILE_ENDINGS = frozenset(
    {"png", "jpg", "jpeg", "gif", "svg", "webp", "js", "ts", "css", "json", "service", "timer"}
)
_URL_USER = re.compile(r"://[^\s/]*$|\b(?:ssh|scp|sftp) (?:-\S+ (?:\S+ )?)*$")

_DIGITS = re.compile(r"[0-9][0-9 ().-]{7}")
_PHONE = numbers.pattern(
    r"\+(?![0-9]{10}\b)[1-9](?>(?:[ -]?\(?[0-9]\)?){9,14})"
    r"|(?:\([2-9][0-9]{2}\) ?|[2-9][0-9]{2}-)[2-9][0-9]{2}-[0-9]{4}"
    r"|1[3-9][0-9]-[0-9]{4}-[0-9]{4}",
    first="[0-9+(]",
)
_ANY_NUMBER = numbers.pattern(r"[0-9](?>(?:[ .-]?[0-9]){7,13})")
_PHONE_CAPTION = re.compile(r"phone|mobile|\btel\b|电话|手机")


def find(text: str, key: str) -> Iterator[Match]:
    """The first of each kind, which is all that a finding needs."""
    if "@" in text:
        for found in _EMAIL.finditer(text):
            if not (
                _NOBODY.fullmatch(found[1].lower())
                or found[2].lower() in _FILE_ENDINGS
                or _URL_USER.search(text, max(0, found.start() - 80), found.start())
            ):
                yield Match(EMAIL, *found.span())
                break
    if _DIGITS.search(text) and (phone := _PHONE.search(text) or _captioned_phone(text, key)):
        yield Match(PHONE, *phone.span())


def _captioned_phone(text: str, key: str) -> re.Match[str] | None:
    if _PHONE_CAPTION.search(f"{key} {text}".lower()):
        for found in _ANY_NUMBER.finditer(text):
            is_date = found[0][4:8:3] == "--"
            if not is_date and _PHONE_CAPTION.search(
                numbers.caption(text, key, found.start())[-20:]
            ):
                return found
    return None


DETECTOR = Detector((EMAIL, PHONE), find, shortest=6)
