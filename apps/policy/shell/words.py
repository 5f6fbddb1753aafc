"""A word after quote removal, and how much of it is known before it runs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from apps.policy.shell.limits import Budget, Unparsable

# What a word's mask holds in place of a character that is not bare.
QUOTED = "\1"
ANY_WORD = "\2"  # "$x"
ANY_WORDS = "\3"  # $x
OPERAND = "\4"  # $? or $HOME: unknown, but no flag
OPERANDS = "\5"  # The paths that find passes on

_EXPANSION = re.compile("[\2-\5]")
_OPEN = re.compile("[\2-\5*?[]")
_BRACES = re.compile(r"\{([^{}]*)\}")
_RANGE = re.compile(r"(0|[1-9][0-9]{0,5})\.\.(0|[1-9][0-9]{0,5})")
_FOLDER_STACK = re.compile(r"~[-+0-9]")


@dataclass(frozen=True)
class Word:
    # Expansions stay as they are written.
    text: str
    # As long as the text.
    mask: str
    # Part of its value comes from the network.
    downloaded: bool = False

    @cached_property
    def dynamic(self) -> bool:
        return bool(_EXPANSION.search(self.mask) or _FOLDER_STACK.match(self.mask))

    @cached_property
    def glob(self) -> bool:
        return "*" in self.mask or "?" in self.mask or "]" in self.mask.partition("[")[2]

    @property
    def literal(self) -> bool:
        return not (self.dynamic or self.glob)

    @property
    def several(self) -> bool:
        return self.glob or ANY_WORDS in self.mask or OPERANDS in self.mask

    @property
    def is_flag(self) -> bool:
        return self.text.startswith("-") and self.text != "-"

    @cached_property
    def may_be_any_flag(self) -> bool:
        if ANY_WORDS in self.mask:
            return True
        if self.literal or not (first := _OPEN.search(self.mask)):
            return False
        if known := self.text[: first.start()]:
            return known.startswith("-") and not (known.startswith("--") and "=" in known)
        return first[0] not in (OPERAND, OPERANDS)

    def after(self, length: int) -> "Word":
        """The value in `--flag=value`."""
        return replace(self, text=self.text[length:], mask=self.mask[length:])

    def filled(self, placeholder: str, kind: str) -> "Word":
        """The word once xargs or find has put something in place of `placeholder`."""
        mask, at = [], 0
        for piece in self.text.split(placeholder):
            mask.append(self.mask[at : at + len(piece)])
            at += len(piece) + len(placeholder)
        return replace(self, mask=(kind * len(placeholder)).join(mask))


def quoted(text: str) -> Word:
    return Word(text, QUOTED * len(text))


def expand_braces(word: Word, budget: Budget) -> Iterator[Word]:
    found = next((m for m in _BRACES.finditer(word.mask) if "," in m[1] or ".." in m[1]), None)
    before = word.mask[: found.start()] if found else word.mask
    # Shells disagree on nested and unbalanced braces.
    rest = before.partition("{")[2] if found else before.partition("{")[2].rpartition("}")[0]
    if "," in rest or ".." in rest or (found and "{" in before):
        raise Unparsable
    if not found:
        yield word
        return
    for text, mask in _choices(word.text[found.start(1) : found.end(1)], found[1]):
        text = word.text[: found.start()] + text + word.text[found.end() :]
        budget.spend(words=1, characters=len(text))
        if text:
            with budget.deeper():
                choice = replace(word, text=text, mask=before + mask + word.mask[found.end() :])
                yield from expand_braces(choice, budget)


def _choices(text: str, mask: str) -> Iterator[tuple[str, str]]:
    if "," in mask:
        at = 0
        for piece in mask.split(","):
            yield text[at : at + len(piece)], piece
            at += len(piece) + 1
    elif not (ends := _RANGE.fullmatch(mask)):
        raise Unparsable
    elif 0 <= int(ends[2]) - int(ends[1]) < 20:
        yield from ((str(n), str(n)) for n in range(int(ends[1]), int(ends[2]) + 1))
    else:
        yield f"{{{text}}}", OPERANDS * (len(text) + 2)
