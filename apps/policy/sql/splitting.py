"""Dialects disagree on where strings and comments end, so the text is split once for each."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple
from urllib.parse import quote

from apps.policy.effects import shortened

MAX_CHARACTERS = 100_000
MAX_STATEMENTS = 200
MAX_TOKENS = 20_000
MAX_DEPTH = 20


class Unparsable(Exception):
    pass


class Token(NamedTuple):
    # Spelt so that every dialect reads it alike: a keyword in upper case, a string emptied.
    text: str
    # A string's or a name's own text.
    value: str = ""


Statement = tuple[Token, ...]


def _quoted(mark: str, *, backslash: bool = False) -> str:
    if backslash:
        return rf"{mark}(?>(?:[^{mark}\\]++|\\.|{mark}{mark})*){mark}"
    return rf"{mark}(?>(?:[^{mark}]++|{mark}{mark})*){mark}"


_PLAIN, _ESCAPED = _quoted("'"), _quoted("'", backslash=True)
_NAME, _ESCAPED_NAME, _TICKED = _quoted('"'), _quoted('"', backslash=True), _quoted("`")
_DOLLARS = r"\$(?P<tag>(?:[A-Za-z_\x80-\U0010ffff][\w\x80-\U0010ffff]*+)?)\$.*?(?:\$(?P=tag)\$|\Z)"
_TRIPLE = r"'''(?:\\.|[^\\])*?(?:'''|\Z)|\"\"\"(?:\\.|[^\\])*?(?:\"\"\"|\Z)"
_ORACLE = r"[nN]?[qQ]'(?:\[.*?(?:\]'|\Z)|\(.*?(?:\)'|\Z)|\{.*?(?:\}'|\Z)|<.*?(?:>'|\Z)"
_ORACLE += r"|(?P<mark>.).*?(?:(?P=mark)'|\Z))"
_TO_LF, _TO_CR = r"[^\n]*+", r"[^\r\n]*+"
_MYSQL_COMMENT = rf"(?:#|--(?=[\x00-\x20\x7f]|\Z)){_TO_LF}"
# Strings, quoted names, line comments, and whether block comments nest.
_DIALECTS = {
    "PostgreSQL": (f"[eE]{_ESCAPED}|{_PLAIN}|{_DOLLARS}", _NAME, f"--{_TO_CR}", True),
    "PostgreSQL, old strings": (f"[eE]?{_ESCAPED}|{_DOLLARS}", _NAME, f"--{_TO_CR}", True),
    "MySQL": (_ESCAPED, f"{_ESCAPED_NAME}|{_TICKED}", _MYSQL_COMMENT, False),
    "MySQL, ANSI quotes": (_ESCAPED, f"{_NAME}|{_TICKED}", _MYSQL_COMMENT, False),
    "MySQL, no escapes": (_PLAIN, f"{_NAME}|{_TICKED}", _MYSQL_COMMENT, False),
    "SQLite": (_PLAIN, rf"{_NAME}|{_TICKED}|\[[^\]]*+(?:\]|\Z)", f"--{_TO_LF}", False),
    "SQL Server": (_PLAIN, rf"{_NAME}|\[(?>(?:[^\]]++|\]\])*)(?:\]|\Z)", f"--{_TO_CR}", True),
    "Oracle": (f"{_ORACLE}|{_PLAIN}", _NAME, f"--{_TO_LF}", False),
    "Snowflake": (rf"{_ESCAPED}|\$\$.*?(?:\$\$|\Z)", _NAME, f"(?:--|//){_TO_CR}", False),
    "BigQuery": (
        f"{_TRIPLE}|{_ESCAPED}",
        f"{_ESCAPED_NAME}|{_quoted('`', backslash=True)}",
        f"(?:--|#){_TO_CR}",
        False,
    ),
}
# To SQLite `@a(…)` is one placeholder, whatever quotes or comment marks it holds.
_SUFFIXED = r"(?:[@#]|(?<!:):|(?<![\w$])\$)(?>(?:[\w$\x80-\U0010ffff]|::)+)\([^ \t-\r)]*+\)?|"
_DISPUTED = re.compile(r"""[\\#$@`[\r]|:[^ :(]*+\(|/[*/]|--\S|'''|\"\"\"|[qQ]'""")
_COMMENT_MARK = re.compile(r"/\*|\*/")


@cache
def _lexer(dialect: str) -> re.Pattern[str]:
    string, name, comment, _ = _DIALECTS[dialect]
    suffixed = _SUFFIXED if dialect == "SQLite" else ""
    return re.compile(
        rf"(?P<blank>[ \t\r\n\f]++|{comment})|(?P<block>/\*)"
        rf"|(?P<string>{string}|[nNxXbB](?='))|(?P<name>{name})"
        rf"|(?P<placeholder>{suffixed}%s\b|%\(\w++\)s|\?[0-9]*+|\$[0-9]++|(?<![:\w\]]):\w++)"
        r"|(?P<number>0x[0-9a-fA-F]++|[0-9]++(?>(?:\.[0-9]*+)?)(?>(?:[eE][-+]?[0-9]++)?))"
        r"|(?P<word>@{0,2}[^\W0-9][\w$]*+)|(?P<unclosed>['\"])"
        r"|(?P<symbol>->>?|#>>?|::|:=|<=>|[<>!]=|<>|\|\||&&|@>|<@|@@|!?~\*?|=>|<<|>>|[!-~])",
        re.DOTALL,
    )


def split(text: str) -> list[Statement]:
    """Every statement that some dialect would find."""
    found: list[Statement] = []
    valid = False
    for dialect in _DIALECTS if _DISPUTED.search(text) else ["PostgreSQL"]:
        statements, complete = _split(text, dialect)
        valid |= complete
        before = {spelling(statement) for statement in found}
        found += [statement for statement in statements if spelling(statement) not in before]
        if len(found) > MAX_STATEMENTS or sum(map(len, found)) > MAX_TOKENS:
            raise Unparsable
    if not valid:
        raise Unparsable
    return found


def _split(text: str, dialect: str) -> tuple[list[Statement], bool]:
    """Statements, and whether that is all: one with an open quote or parenthesis cannot run."""
    statements: list[list[Token]] = [[]]
    for count, token in enumerate(_tokens(text, dialect)):
        if count > MAX_TOKENS:
            raise Unparsable
        if token.text == ";":
            statements.append([])
        else:
            statements[-1].append(token)
    runnable = [tuple(tokens) for tokens in statements if tokens and _closed(tokens)]
    return runnable, len(runnable) == sum(map(bool, statements))


def _closed(tokens: list[Token]) -> bool:
    depth = 0
    for token in tokens:
        depth += {"(": 1, ")": -1}.get(token.text, 0)
        if depth > MAX_DEPTH:
            raise Unparsable
        if token.text in ("'", "`", "\\"):
            return False
    return depth == 0


def _tokens(text: str, dialect: str) -> Iterator[Token]:
    lexer, at = _lexer(dialect), 0
    while at < len(text):
        if not (found := lexer.match(text, at)):
            raise Unparsable
        at, written = found.end(), found[0]
        match found.lastgroup:
            case "block":
                at = _comment_end(text, at, nests=_DIALECTS[dialect][3])
            case "string" if len(written) > 1:
                yield Token("'%'" if written.strip("'%") == "" else "'s'", written.strip("'"))
            case "name":
                yield Token(f'"{label(written[1:-1])}"', written[1:-1])
            case "placeholder" | "number":
                # To SQL Server, `1edelete` is a number and a keyword.
                if text[at : at + 1].isalpha():
                    raise Unparsable
                yield Token(written if found.lastgroup == "number" else "?")
            case "word":
                yield Token(written.upper() if written.isascii() else written, written)
            case "symbol":
                yield Token(written)
            case "unclosed":
                yield Token("'")
                return


def _comment_end(text: str, at: int, *, nests: bool) -> int:
    # MySQL and MariaDB run what such a comment holds.
    if text.startswith(("!", "M!"), at):
        raise Unparsable
    if not nests:
        end = text.find("*/", at)
        return end + 2 if end >= 0 else len(text)
    depth = 1
    for mark in _COMMENT_MARK.finditer(text, at):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    return len(text)


def spelling(statement: Iterable[Token]) -> str:
    return " ".join(token.text for token in statement)


def label(name: str) -> str:
    """A name as part of a class. Encoded, so that it cannot pass for two or for a joiner."""
    return shortened(quote(name, safe="%"), 64)
