"""Tell a secret from a placeholder, a name, or something that a reviewer needs to see."""

import math
import re
from collections import Counter

_STAND_IN = re.compile(
    r"example|placeholder|redacted|change[-_]?(?:me|this|it)|replace|dummy|sample|insert"
    r"|(?:^|[-_])your|your[-_](?:api|key|token|secret)|[-_]here$|x{6}|\*{3}|\.{3}|…|0{12}"
    r"|abcdefgh|12345678"
)
_STOCK_WORDS = re.compile(
    r"(?>(?:pass(?:word|wd|phrase)?|p[a@]ssw[o0]rd|pwd|secret|token|key|api|test(?:ing)?|fake|mock"
    r"|demo|dev|admin|root|user|my|new|old|some|valid|invalid|wrong|secure|strong|default|string"
    r"|value|foo|bar|abc|xyz|x{3}|db|postgres|mysql|redis|guest|hashed|none|null|true|false"
    r"|required|optional|undefined|[\W\d_])+)"
)
_WORDS = re.compile(
    r"(?:(?>(?:[A-Z]?[a-z]{3,}+(?>(?:[A-Z][a-z]{2,}+)*)|[A-Z]++|[a-z]++)?)[0-9]{0,4}+(?:[-_./:]|$)){1,16}"
)
_NAME = re.compile(
    r"[A-Za-z_.-]++|[a-z0-9]++(?>(?:[_.][a-z0-9]++)+)|[A-Z0-9]++(?>(?:_[A-Z0-9]++)+)"
)
_REFERENCE = re.compile(
    r"--?[a-z-]++(?:=|$)|-[a-zA-Z]{1,4}$|~\w*/|<.*>$|\{.*\}$|\[.*\]$|\[masked"
    r"|[A-Z]++(?>(?:_[A-Z]++)+)$|\$[A-Za-z_]\w*$|%\w+%$|%\(|\.{1,2}/|/[\w.-]+/[a-z._]{2,}+(?:/|$)|/[a-z]+(?:/|$)"
    r"|[A-Za-z]:/|arn:|\$(?:2[aby]|argon2\w*|[156y])\$|pbkdf2_|.*://|.*\{\{"
    r"|[\w@./-]+\.[a-z]{2,}+(?:[:/]|$)|\d+\.\d+\.\d+"
)
_ACTIVE = re.compile(r"""[^!-~]|[`'"\\<>(){}]|\$IFS|\.\./""")
# After one of these a shell starts a new command: `Tr0ub4dor&3` names none, `x1;reboot` does.
_SECOND_COMMAND = re.compile(r"[;&|](?:[A-Za-z_]{2,}+[0-9]*+(?:[;&|]|$)|[^;&|]*?[/$.*?~\[=-])")
_PLAINLY_CODE = re.compile(
    r"""[\s`\x00-\x1f]|\$[({]|\$IFS|\.\./|[;&|<>][~.$]?(?:/|[a-z]{2,}+[0-9]*+(?:[;&|<>]|$))"""
    r"""|[;&|]\{|[a-z_]{4}\([^()]*+\)|['"](?:[;)]|--|\|\|)"""
)


def entropy(value: str) -> float:
    """Shannon entropy in bits per character."""
    size = len(value)
    repeats = (count for count in Counter(value).values() if count > 1)
    return math.log2(size) - sum(count * math.log2(count) for count in repeats) / size


def is_stand_in(value: str) -> bool:
    return _STAND_IN.search(value.lower()) is not None


def is_inert(value: str) -> bool:
    """Whether the value means nothing to a shell or an interpreter, wherever it stands."""
    return not (_ACTIVE.search(value) or _SECOND_COMMAND.search(value))


def _can_hide(value: str, *, alone: bool) -> bool:
    """Whether a mask would hide no code, path or address. Nothing runs a field that is `alone`."""
    return (not _PLAINLY_CODE.search(value) if alone else is_inert(value)) and not (
        _REFERENCE.match(value)
    )


def is_random(value: str) -> bool:
    """Whether the body of a key looks generated."""
    return len(set(value)) >= 7 and not is_stand_in(value) and not _is_words(value)


def is_token(value: str, *, alone: bool = False) -> bool:
    return (
        16 <= len(value) <= 4096
        and not value.isdigit()
        and is_random(value)
        and _can_hide(value, alone=alone)
        and entropy(value) >= 2.8
    )


def is_password(value: str, *, certain: bool, alone: bool = False) -> bool:
    """People choose weak passwords, so words count where the value is `certain` to be one."""
    return (
        (6 if certain else 7) <= len(value) <= 256
        and not value.startswith("/")
        and not _STOCK_WORDS.fullmatch(value.lower())
        and not is_stand_in(value)
        and _can_hide(value, alone=alone)
        and (certain or not _NAME.fullmatch(value) or is_token(value))
        and entropy(value) >= 2.2
    )


def _is_words(value: str) -> bool:
    # One unbroken run of letters of one case is how some providers write their keys.
    if value.isalnum() and (value.isupper() or value.islower()):
        return False
    return _WORDS.fullmatch(value) is not None
