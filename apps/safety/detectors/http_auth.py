"""Credentials where HTTP puts them: URLs, Authorization headers and cookies."""

import base64
import re
from collections.abc import Iterator

from apps.safety.detectors.plausibility import is_password, is_token
from apps.safety.findings import Category, Detector, Kind, Match
from apps.safety.text import lower

URL_PASSWORD = Kind(Category.credential, "url_password", "Password in a URL", "URL_PASSWORD")
BEARER = Kind(Category.credential, "bearer_token", "Bearer token", "API_TOKEN")
BASIC = Kind(Category.credential, "basic_auth", "HTTP Basic credentials", "BASIC_AUTH")
COOKIE = Kind(Category.credential, "session_cookie", "Session cookie", "SESSION_COOKIE")

# `#`, `?` and `/` end the authority: what precedes them is the host, which must stay visible.
_URL = re.compile(r"""://[^\s:/?#'"\\]{0,128}+:([^\s/?#'"\\]{6,256})@(?=[\w\[])""")
_CURL_USER = re.compile(r"""\s(?:-u|--user)[ =]['"]?[\w.@+-]{1,128}+:([^\s'";&|]{6,256}+)""")
_VALUE = r"([a-z0-9._~+/-]{8,}+={0,2})"
_SCHEME = r"(?>(?:(bearer|basic|token|bot|apikey) {1,4})?)"
_WHOLE_HEADER = re.compile(rf" ?{_SCHEME}{_VALUE}")
_HEADER = re.compile(rf"""authorization\\?["']?\]? ?[:=,] {{0,4}}\\?["']?{_SCHEME}{_VALUE}""")
_BEARER = re.compile(rf"(bearer) {_VALUE}")
_COOKIE_LINE = re.compile(r"""cookie["']?: ?["']?([^\r\n"']++)""")
_SESSION = re.compile(r"(?:sess|sid|auth)[\w.-]{0,24}+=([\w%.+/=:-]{16,}+)")


def find(text: str, key: str) -> Iterator[Match]:
    if "@" in text:
        for found in _URL.finditer(text):
            if is_password(found[1], certain=True):
                yield Match(URL_PASSWORD, *found.span(1))
    if "curl" in text:
        for found in _CURL_USER.finditer(text):
            if is_password(found[1], certain=True):
                yield Match(BASIC, *found.span(1))

    folded, key = lower(text), key.lower()
    if key.endswith("authorization") and (whole := _WHOLE_HEADER.match(folded)):
        yield from _header(text, whole)
    for word, pattern in (("authorization", _HEADER), ("bearer ", _BEARER)):
        if word in folded:
            for found in pattern.finditer(folded):
                yield from _header(text, found)

    if key.endswith("cookie"):
        yield from _cookies(text, folded, 0, len(text))
    elif "cookie" in folded:
        for found in _COOKIE_LINE.finditer(folded):
            yield from _cookies(text, folded, *found.span(1))


def _header(text: str, found: re.Match[str]) -> Iterator[Match]:
    start, end = found.span(2)
    if found[1] == "basic":
        if _holds_login(text[start:end]):
            yield Match(BASIC, start, end)
    elif is_token(text[start:end]):
        yield Match(BEARER, start, end)


def _holds_login(encoded: str) -> bool:
    try:
        login = base64.b64decode(encoded, validate=True).decode()
    except ValueError:
        return False
    _, colon, password = login.partition(":")
    return bool(colon) and login.isprintable() and password not in ("pass", "password")


def _cookies(text: str, folded: str, start: int, end: int) -> Iterator[Match]:
    for found in _SESSION.finditer(folded, start, end):
        if is_token(text[found.start(1) : found.end(1)]):
            yield Match(COOKIE, *found.span(1))


DETECTOR = Detector((URL_PASSWORD, BEARER, BASIC, COOKIE), find, shortest=14)
