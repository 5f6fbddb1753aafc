"""Secrets with no format of their own, known by the name they are given."""

import re
from collections.abc import Iterator
from functools import lru_cache

from apps.safety.detectors.plausibility import is_password, is_stand_in, is_token
from apps.safety.findings import Category, Detector, Kind, Match
from apps.safety.text import lower, mentions

PASSWORD = Kind(Category.credential, "password", "Password", "PASSWORD")
PASSPHRASE = Kind(Category.credential, "passphrase", "Passphrase", "PASSPHRASE")
API_KEY = Kind(Category.credential, "api_key", "API key", "API_KEY")
TOKEN = Kind(Category.credential, "access_token", "Access token", "ACCESS_TOKEN")
SECRET = Kind(Category.credential, "secret", "Secret value", "SECRET_KEY")
AWS_SECRET = Kind(Category.credential, "aws_secret_key", "AWS secret key", "AWS_SECRET_ACCESS_KEY")

_HINTS = ("pass", "pwd", "secret", "token", "key", "credential", "密", "口令", "令牌")
# Every choice starts with a literal letter, which lets the engine skip to those letters.
_NAME = (
    r"(pass(?:word|wd|phrase|(?<=[_-]pass))|pwd|密码|口令|secret(?:[_-]?access)?(?:[_-]?key)?"
    r"|token|令牌|密钥|credentials?"
    r"|a(?:pi|pp|ccess|ccount|uth)[_ -]?key|s(?:igning|ubscription)[_ -]?key"
    r"|private[_ -]?key|encryption[_ -]?key|master[_ -]?key)"
)
_KEY = re.compile(rf"{_NAME}$")
_ASSIGNMENT = re.compile(
    rf"""{_NAME}(?:\\?["']?\]?(?:: ?str)?[ \t]{{0,16}}+(?::=|=>|[=:：]|是|为|is )| (?=['"])|( ))"""
    r"""[ \t]{0,16}+(?>(\\?["'])?)(?=[!-~]{6})"""
)
_QUOTED = re.compile(r"""[^\s"'`\\]{6,4097}+""")
_BARE = re.compile(r"""[^\s"'`\\;&|,<>(){}\[\]\x7f-\U0010ffff]{6,4097}+""")
_FLAG = re.compile(r"--[a-z-]*$")
# Cursors and idempotency keys are called tokens but grant nothing.
_HARMLESS = re.compile(
    r"(?:page|next|continuation|pagination|cursor|sync|resume|idempotency|client|request|cancel"
    r"|cancellation|progress|lock|csrf|xsrf|csrfmiddleware|public|publishable)[_-]?$"
)
_UUID_OR_ADDRESS = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|0x[0-9a-f]{40}")
_CLASS_NAME = re.compile(
    r"[\w.]*[a-z](?:Key|Token|Password|Secret|Credentials?)(?:[A-Z][a-z]{2,}+){0,3}"
)
_WORD_LIST = re.compile(r"[a-z0-9]{2,16}(?: [a-z0-9]{2,16}){2,23}")
_PROSE = re.compile(r"\b(?:password|passphrase|the|is|be|to|of|not|must|enter|your|required)\b")
_SHORTEST_ASSIGNMENT = len("密码=") + 7
_PIN = re.compile(r"[0-9]{6,32}")


def find(text: str, key: str) -> Iterator[Match]:
    if kind := _kind_of_key(key):
        if kind is PASSWORD and _is_passphrase(text):
            yield Match(PASSPHRASE, 0, len(text))
        elif _fits(kind, text.strip(), alone=True):
            yield Match(kind, len(text) - len(text.lstrip()), len(text.rstrip()))

    folded = lower(text)
    if len(text) < _SHORTEST_ASSIGNMENT or not mentions(folded, _HINTS):
        return
    position = 0
    while found := _ASSIGNMENT.search(folded, position):
        position = found.end()
        # A space alone assigns only after a command-line flag.
        if found[2] and not _FLAG.search(folded, max(0, found.start() - 24), found.start()):
            continue
        kind = _kind(folded, found)
        value = (_QUOTED if found[3] else _BARE).match(text, position)
        if not kind or not value:
            continue
        secret, after = value[0], text[value.end() : value.end() + 1]
        if not found[3]:
            secret = secret.rstrip(".:")
        whole = after in ("'", '"', "\\") if found[3] else after not in ("(", "[", "<")
        is_code = not found[3] and _CLASS_NAME.fullmatch(secret)
        if whole and not is_code and _fits(kind, secret, alone=False):
            yield Match(kind, position, position + len(secret))
            position += len(secret)
        else:
            # A rejected value may end in a name, as in `token=a?password=...`. Reading all of it
            # again for each name inside it would take quadratic time.
            position = max(position, value.end() - 48)


@lru_cache(maxsize=1024)
def _kind_of_key(key: str) -> Kind | None:
    named = _KEY.search(key := key.lower())
    return _kind(key, named) if named else None


def _kind(folded: str, found: re.Match[str]) -> Kind | None:
    name = found[1]
    if name.startswith(("pass", "pwd", "密码", "口令")):
        return PASSWORD
    if name.startswith("secret"):
        return AWS_SECRET if "access" in name else SECRET
    if _HARMLESS.search(folded, max(0, found.start() - 16), found.start()):
        return None
    if name in ("token", "令牌"):
        return TOKEN
    return API_KEY if name.startswith(("api", "app", "subscription")) else SECRET


def _fits(kind: Kind, value: str, *, alone: bool) -> bool:
    if kind is not PASSWORD:
        is_id = kind is TOKEN and _UUID_OR_ADDRESS.fullmatch(value.lower())
        return not is_id and is_token(value, alone=alone)
    if alone and _PIN.fullmatch(value):
        return value not in "01234567890" and len(set(value)) > 2
    return is_password(value, certain=alone, alone=alone)


def _is_passphrase(text: str) -> bool:
    return bool(_WORD_LIST.fullmatch(text)) and not (_PROSE.search(text) or is_stand_in(text))


DETECTOR = Detector((PASSWORD, PASSPHRASE, API_KEY, TOKEN, SECRET, AWS_SECRET), find, shortest=6)
