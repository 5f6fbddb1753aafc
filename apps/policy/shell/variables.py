"""Setting a variable, which can change what every later program does."""

import re
from collections.abc import Iterable
from dataclasses import replace

from apps.policy.effects import Effect
from apps.policy.shell import options
from apps.policy.shell.calls import Call, label
from apps.policy.shell.words import Word

_ASSIGNMENT = re.compile(r"[A-Za-z_][A-Za-z0-9_]*\+?=")
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_HARMLESS = re.compile(
    r"""[A-Z_] | [a-z][a-z0-9_]* | LC_[A-Z]+ | LANG | LANGUAGE | TZ | TERM | COLUMNS | LINES
    | CI | DEBUG | VERBOSE | NO_COLOR | FORCE_COLOR | CLICOLOR | NODE_ENV | RUST_BACKTRACE
    | RUST_LOG | CARGO_TERM_COLOR | CGO_ENABLED | GOOS | GOARCH | PYTHONUNBUFFERED | PYTHONUTF8
    | PYTHONDONTWRITEBYTECODE | PYTHONHASHSEED | GIT_(?:AUTHOR|COMMITTER)_(?:NAME|EMAIL|DATE)
    | GIT_TERMINAL_PROMPT | DIR | FILES? | NAME | OUT | OUTPUT | SRC | DEST | ROOT | BASE | BRANCH
    | COUNT | MSG | MESSAGE | PATTERN | RESULT | STATUS | URL | VERSION | START | END""",
    re.VERBOSE,
)
# The lower-case names that zsh, bash, npm or HTTP clients obey.
_OBEYED = re.compile(
    r"\w*path|\w*_proxy|(?:npm|pnpm|yarn)_\w*|histchars|auto_resume|prompt|psvar|\w+_functions"
    r"|(?:dis_)?(?:[gs]?aliases|functions)|commands|options|nameddirs|dirstack"
)
_NO_PAGER = {"PAGER=", "PAGER=cat", "GIT_PAGER=", "GIT_PAGER=cat", "GIT_EDITOR=true"}


def assigns(word: Word) -> bool:
    return _ASSIGNMENT.match(word.mask) is not None


def assignments(call: Call, words: Iterable[Word]) -> list[Effect]:
    return [
        effect
        for word in words
        for effect in setting(call, [word]) or [call.reading("NAME=", [_value(word)])]
    ]


def setting(call: Call, words: Iterable[Word]) -> list[Effect]:
    """An effect for each `NAME` or `NAME=value` that is not known to be harmless."""
    effects = []
    for word in words:
        name = word.text.partition("=")[0].removesuffix("+")
        own = replace(call, args=[_value(word)])
        if not _NAME.fullmatch(name):
            # A subscript in the name is evaluated.
            effects.append(own.hidden("$NAME="))
        elif word.text not in _NO_PAGER and (
            not _HARMLESS.fullmatch(name) or _OBEYED.fullmatch(name)
        ):
            effects.append(own.unknown(f"{label(name)}="))
    return effects


def declare(call: Call) -> list[Effect]:
    # Other flags make a variable a number, an array or a reference, all of which are evaluated.
    found = options.parse(call.args, "-prxgv", in_front=True)
    arrays = call.program != "export" and any(
        (value := _value(word)).dynamic or value.text.startswith("(") for word in found.operands
    )
    effect = call.reading(words=map(_value, found.operands))
    return [
        call.doubting(effect, [*found.odd, *([options.RUN_TIME] if arrays else [])]),
        *setting(call, found.operands),
    ]


def read(call: Call) -> list[Effect]:
    found = options.parse(call.args, "-rs -dnNptu=")
    return [call.doubting(call.reading(words=()), found.odd), *setting(call, found.operands)]


def for_one_command(words: list[Word], program: Word | None) -> list[Word]:
    """Leaves out the `IFS=` of `IFS= read`, which ends with that command."""
    reads = program is not None and program.text == "read"
    return [word for word in words if not (reads and word.text.startswith("IFS="))]


def _value(word: Word) -> Word:
    return word.after(len(word.text.partition("=")[0]) + 1)
