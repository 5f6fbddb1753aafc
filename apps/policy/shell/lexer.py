"""Splits a command into words, and leaves an outline of its structure for the grammar.

tree-sitter-bash reads words differently from bash, with no error: it misses substitutions in
here-documents, ends those early, drops the `-` of `python - <<EOF`, joins lines, and gives a
command's arguments to its redirect. So it sees only the outline, such as `c0 && c1 | c2`.
"""

import re
from dataclasses import dataclass, field

from apps.policy.shell.limits import Budget, Unparsable
from apps.policy.shell.words import ANY_WORD, ANY_WORDS, OPERAND, Word, quoted

_BLANKS = re.compile(r"(?:[ \t]|\\\n)*")
_COMMENT = re.compile(r"#[^\n]*")
_OPERATOR = re.compile(r"&&|\|\||\|&|;;|[;&|()]")
_REDIRECT = re.compile(r"(?![<>]\()(?:&>>?|([0-9]?)(?:<<<|<<-?|<[&>]?|>[>&|]?))")
_TEST_OPERATOR = re.compile(r"(?![<>]\()(?:&&|[|()<>])")
_BARE = re.compile(r"""[^\s\x00-\x1f\x7f;&|()<>\\'"`$]+""")
_IN_QUOTES = re.compile(r'[^\\"`$]+')
_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_VARIABLE = re.compile(rf"\$(?:{_NAME}|[0-9@*#?$!-])")
# Leaves out what assigns or evaluates: ${x:=y}, ${!x}, ${x@P}, ${x:y} and ${x[y]}.
_PARAMETER = re.compile(
    rf"""\$\{{\#?(?:{_NAME}(?:\[(?:[@*]|[0-9]+)\])?|[0-9]+|[@*\#?])
    (?: (?::?[-+?]|[\#%/^,]) (?:[^\\'"`$(){{}}\n]|\$(?=[A-Za-z_]))* | (?::[ ]?-?[0-9]+){{1,2}} )?
    \}}""",
    re.VERBOSE,
)
_NEVER_A_FLAG = re.compile(r"\$(?:[?#$]|HOME|PWD|\{(?:HOME|PWD|#\w+)\})")
_ARITHMETIC = re.compile(r"(?:[\w \t+*/%<>=!&|^~?:,;-]|\$(?=[\w?#])|[()])*", re.ASCII)
_ANSI_C = re.compile(r"\$'((?:[^'\\]|\\[^'])*)'")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", '"': '"'}
_NO_PARAMETERS = re.compile(r"\([ \t]*\)")
_TIMED = re.compile(r"(?:[ \t]+-p)?[ \t]+(?=[\w({!./])")
_OPENERS = {"if", "then", "elif", "else", "while", "until", "do", "{", "!"}
_CLOSERS = {"fi", "done", "esac", "}"}


@dataclass
class Token:
    word: Word
    # Each with what opens it: `$(`, `<(` or `>(`.
    substitutions: list[tuple[str, "Script"]] = field(default_factory=list)
    # It may run what a variable holds. Arithmetic does, if the value is like `a[$(cmd)]`.
    evaluates: bool = False


@dataclass
class Redirect:
    descriptor: str
    operator: str
    target: Token


@dataclass
class Piece:
    """A simple command, or the words of a `for`, `case` or function header."""

    tokens: list[Token] = field(default_factory=list)
    redirects: list[Redirect] = field(default_factory=list)


@dataclass
class Script:
    outline: str = ""
    # By their names in the outline.
    pieces: dict[str, Piece] = field(default_factory=dict)
    # Of compound commands, by where these end in the outline.
    redirects: dict[int, list[Redirect]] = field(default_factory=dict)


def read(text: str, budget: Budget) -> Script:
    budget.spend(characters=len(text))
    with budget.deeper():
        return _Outliner(_Scanner(text, budget), enclosed=False).read()


class _Scanner:
    """Reads words."""

    def __init__(self, text: str, budget: Budget) -> None:
        self.text = text
        self.at = 0
        self.budget = budget

    def take(self, pattern: re.Pattern[str]) -> str:
        found = pattern.match(self.text, self.at)
        if not found:
            return ""
        self.at = found.end()
        return found[0]

    def sees(self, *starts: str) -> bool:
        return self.text.startswith(starts, self.at)

    def skip(self, start: str) -> bool:
        if seen := self.sees(start):
            self.at += len(start)
        return seen

    def token(self) -> Token:
        self.take(_BLANKS)
        self.budget.spend(words=1)
        if self.sees("#"):
            raise Unparsable
        token, start = Token(quoted("")), self.at
        parts: list[Word] = []
        while True:
            if bare := self.take(_BARE):
                parts.append(Word(bare, bare))
            elif self.skip("\\\n"):
                continue
            elif self.skip("\\"):
                parts.append(quoted(self._character()))
            elif self.skip("'"):
                parts.append(quoted(self._until("'")))
            elif self.skip('"'):
                parts += self._interpolated(token, closer='"')
            elif self.sees("$'"):
                parts.append(self._ansi_c())
            elif self.sees("$", "`", "<(", ">("):
                parts.append(self._expansion(token, ANY_WORDS))
            elif self.at == start:
                raise Unparsable
            else:
                return _joined(token, parts)

    def document(self) -> Token:
        token = Token(quoted(""))
        return _joined(token, self._interpolated(token, closer=""))

    def arithmetic(self, token: Token) -> None:
        """Reads from `((` to its `))`."""
        depth, start = 0, self.at
        while depth or self.at == start:
            depth += {"(": 1, ")": -1}.get(self._character(), 0)
            # In `((a); (b))` the outer pair is a subshell.
            if depth == 1 and self.at > start + 1 and not self.sees(")"):
                raise Unparsable
        sum_ = self.text[start : self.at]
        if not _ARITHMETIC.fullmatch(sum_):
            raise Unparsable
        token.evaluates |= bool(re.search(r"[A-Za-z_$]", sum_))

    def _character(self) -> str:
        if self.at >= len(self.text):
            raise Unparsable
        self.at += 1
        return self.text[self.at - 1]

    def _until(self, closer: str) -> str:
        start, end = self.at, self.text.find(closer, self.at)
        if end < 0:
            raise Unparsable
        self.at = end + 1
        return self.text[start:end]

    def _ansi_c(self) -> Word:
        written = self.take(_ANSI_C)
        if not written:
            raise Unparsable
        pieces = re.split(r"(?s)\\(.)", written[2:-1])
        if not _ESCAPES.keys() >= set(pieces[1::2]):
            return Word(written, ANY_WORD * len(written))
        pieces[1::2] = [_ESCAPES[letter] for letter in pieces[1::2]]
        return quoted("".join(pieces))

    def _interpolated(self, token: Token, closer: str) -> list[Word]:
        parts = []
        while not (self.skip(closer) if closer else self.at == len(self.text)):
            if self.sees("$", "`"):
                parts.append(self._expansion(token, ANY_WORD))
            elif self.skip("\\"):
                if (escaped := self._character()) != "\n":
                    parts.append(quoted(escaped if escaped in f"$`\\{closer}" else f"\\{escaped}"))
            else:
                parts.append(quoted(self.take(_IN_QUOTES) or self._character()))
        return parts

    def _expansion(self, token: Token, kind: str) -> Word:
        start = self.at
        if self.sees("$(("):
            self.at += 1
            self.arithmetic(token)
            kind = OPERAND
        elif self.sees("$(", "<(", ">("):
            opener = self._character() + self._character()
            with self.budget.deeper():
                token.substitutions.append((opener, _Outliner(self, enclosed=True).read()))
            kind = kind if opener == "$(" else OPERAND
        elif self.skip("`"):
            if "\\" in (inner := self._until("`")):
                raise Unparsable
            token.substitutions.append(("$(", read(inner, self.budget)))
        elif name := self.take(_VARIABLE) or self.take(_PARAMETER):
            if "@" in name:
                kind = ANY_WORDS
            elif _NEVER_A_FLAG.fullmatch(name) and not self.sees("\\\n"):
                kind = OPERAND
        elif self.sees("${", "$[", "$\\\n") or (
            kind == ANY_WORDS and self.sees('$"', "$=", "$~", "$^")
        ):
            raise Unparsable
        else:
            return quoted(self._character())
        return Word(self.text[start : self.at], kind * (self.at - start))


def _joined(token: Token, parts: list[Word]) -> Token:
    token.word = Word("".join(p.text for p in parts), "".join(p.mask for p in parts))
    return token


class _Outliner:
    """Reads commands, up to the end of the text or of the substitution that it is `enclosed` in."""

    def __init__(self, scanner: _Scanner, *, enclosed: bool) -> None:
        self.scan = scanner
        self.enclosed = enclosed
        self.script = Script()
        self.piece: Piece | None = None
        self.after_command = False
        self.subshells = 0
        # Here-documents whose text begins on the next line, and whether it is expanded.
        self.waiting: list[tuple[Redirect, bool]] = []

    def read(self) -> Script:
        scan = self.scan
        while True:
            self._skip_comment()
            if scan.at == len(scan.text):
                complete = not self.enclosed
                break
            if self.enclosed and not self.subshells and scan.skip(")"):
                complete = True
                break
            self._next()
        if self.waiting or not complete:
            raise Unparsable
        return self.script

    def _next(self) -> None:
        scan = self.scan
        if scan.skip("\n"):
            self._documents()
            if self.after_command:
                self._emit(";")
        elif operator := scan.take(_REDIRECT):
            self._redirect(operator)
        elif self.piece and len(self.piece.tokens) == 1 and scan.take(_NO_PARAMETERS):
            self._emit("()")
        elif scan.sees("((") and not self.after_command:
            self._command().tokens.append(self._arithmetic())
        elif operator := scan.take(_OPERATOR):
            self.subshells += {"(": 1, ")": -1}.get(operator, 0)
            if operator == "(" and self.after_command:
                raise Unparsable
            self._emit(operator, ends=operator == ")")
            if operator == ";;":
                self._patterns()
        else:
            token, keyword = self._token()
            if self.piece or not self._keyword(keyword, token):
                piece = self._command()
                # To sh, `a &>f b` is two commands.
                if piece.redirects and piece.redirects[-1].operator.startswith("&"):
                    raise Unparsable
                piece.tokens.append(token)

    def _token(self) -> tuple[Token, str]:
        """The next word, and its text if nothing in it is quoted."""
        self.scan.take(_BLANKS)
        start = self.scan.at
        token = self.scan.token()
        written = self.scan.text[start : self.scan.at].replace("\\\n", "")
        if self.waiting and token.substitutions and "\n" in written:
            raise Unparsable
        # `{name}>file` sets a variable, and shells disagree on `10>file`.
        if self.scan.sees("<", ">") and re.fullmatch(r"\{.*\}|[0-9]+", written):
            raise Unparsable
        return token, written if written == token.word.text else ""

    def _emit(self, text: str, *, ends: bool = False) -> None:
        self.scan.budget.spend(words=1)
        self.script.outline += f" {text}"
        self.piece, self.after_command = None, ends

    def _name(self, piece: Piece) -> str:
        name = f"c{len(self.script.pieces)}"
        self.script.pieces[name] = piece
        return name

    def _command(self) -> Piece:
        if not self.piece:
            if self.after_command:
                raise Unparsable
            piece = Piece()
            self._emit(self._name(piece), ends=True)
            self.piece = piece
        return self.piece

    def _arithmetic(self) -> Token:
        token = Token(quoted("(("))
        self.scan.arithmetic(token)
        return token

    def _keyword(self, keyword: str, token: Token) -> bool:
        if keyword in _OPENERS or keyword in _CLOSERS:
            if self.after_command:
                self._emit(";")
            self._emit(keyword, ends=keyword in _CLOSERS)
        elif keyword == "for":
            self._for()
        elif keyword == "case":
            subject = Piece([self._token()[0]])
            if self._token()[1] != "in":
                raise Unparsable
            self._emit(f"case {self._name(subject)} in")
            self._patterns()
        elif keyword == "function":
            name = self._name(Piece([self._token()[0]]))
            self.scan.take(_BLANKS)
            self.scan.take(_NO_PARAMETERS)
            self._emit(f"{name} ()")
        elif keyword == "[[":
            self._command().tokens += [token, *self._test()]
        elif keyword in ("coproc", "select", "in", "]]"):
            raise Unparsable
        else:
            return keyword == "time" and bool(self.scan.take(_TIMED))
        return True

    def _for(self) -> None:
        scan = self.scan
        header = Piece([self._token()[0]])
        scan.take(_BLANKS)
        if not scan.sees(";", "\n") and self._token()[1] != "in":
            raise Unparsable
        self._skip_comment()
        while not scan.sees(";", "\n"):
            header.tokens.append(self._token()[0])
            self._skip_comment()
        self._emit(f"for {self._name(header)} in x", ends=True)

    def _patterns(self) -> None:
        scan = self.scan
        self._skip_comment()
        while scan.skip("\n"):
            self._documents()
            self._skip_comment()
        opened = scan.skip("(")
        token, keyword = self._token()
        if keyword == "esac" and not opened:
            self._emit("esac", ends=True)
            return
        patterns = Piece([token])
        scan.take(_BLANKS)
        while scan.skip("|"):
            patterns.tokens.append(self._token()[0])
            scan.take(_BLANKS)
        if not scan.skip(")"):
            raise Unparsable
        self._emit(f"{self._name(patterns)})")

    def _test(self) -> list[Token]:
        # sh has no `[[`, so it redirects at `>` and runs what follows `||`.
        tokens, depth = [], 0
        alternative = sh_runs_it = sh_writes_it = False
        while True:
            spaced = self.scan.take(_BLANKS)
            if operator := self.scan.take(_TEST_OPERATOR):
                depth += {"(": 1, ")": -1}.get(operator, 0)
                alternative |= operator == "|"
                sh_runs_it |= alternative and operator in ("|", "&&")
                sh_writes_it |= operator == ">"
                continue
            token, keyword = self._token()
            no_program = re.fullmatch(r"-[A-Za-z]|!|\$[?#]", token.word.text)
            token.evaluates |= sh_writes_it or (sh_runs_it and not no_program)
            sh_runs_it, sh_writes_it = sh_runs_it and keyword == "!", False
            if keyword != "]]" or token.evaluates:
                tokens.append(token)
            elif depth or not spaced.endswith((" ", "\t")):
                raise Unparsable
            else:
                return tokens

    def _skip_comment(self) -> None:
        self.scan.take(_BLANKS)
        self.scan.take(_COMMENT)

    def _redirect(self, written: str) -> None:
        operator = written.lstrip("0123456789")
        start = self.scan.at
        redirect = Redirect(written.removesuffix(operator), operator, self._token()[0])
        if operator in ("<<", "<<-"):
            delimiter = self.scan.text[start : self.scan.at]
            if not redirect.target.word.text or any(c in delimiter for c in "$`(\n"):
                raise Unparsable
            self.waiting.append((redirect, delimiter.strip(" \t") == redirect.target.word.text))
        if self.after_command and not self.piece:
            self.script.redirects.setdefault(len(self.script.outline), []).append(redirect)
        else:
            self._command().redirects.append(redirect)

    def _documents(self) -> None:
        for redirect, expanded in self.waiting:
            body = self._document(redirect, expanded=expanded)
            self.scan.budget.spend(characters=len(body))
            if expanded:
                redirect.target = _Scanner(body, self.scan.budget).document()
            else:
                redirect.target = Token(quoted(body))
        self.waiting = []

    def _document(self, redirect: Redirect, *, expanded: bool) -> str:
        scan, delimiter = self.scan, redirect.target.word.text
        lines: list[str] = []
        continued: list[str] = []
        while scan.at < len(scan.text):
            end = scan.text.find("\n", scan.at)
            line = scan.text[scan.at : end if end >= 0 else None]
            scan.at = end + 1 if end >= 0 else len(scan.text)
            if redirect.operator == "<<-":
                line = line.lstrip("\t")
            if line == delimiter and not continued:
                return "".join(lines)
            lines.append(f"{line}\n")
            if expanded and (len(line) - len(line.rstrip("\\"))) % 2:
                continued.append(line[:-1])
                continue
            whole, continued = "".join([*continued, line]), []
            # Some shells end the document at a continued line, or at `EOF)`, and some do not.
            if delimiter == line or (whole != line and delimiter == whole.lstrip("\t")):
                break
            if self.enclosed and whole.startswith(delimiter) and ")" in whole:
                break
        raise Unparsable
