"""One program with its arguments, and the effects that describe it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol
from urllib.parse import quote

from apps.policy.effects import Effect, Harm, shortened
from apps.policy.shell import places
from apps.policy.shell.limits import Budget
from apps.policy.shell.options import RUN_TIME
from apps.policy.shell.places import Places
from apps.policy.shell.words import Word, quoted

HERE = quoted(".")
_BEFORE_A_PATH = re.compile(r"[^=/]*=@?|-[A-Za-z]@?(?=[/~.])|@")


@dataclass(frozen=True)
class Stdin:
    # A here-document or here-string.
    text: Word | None = None
    piped: bool = False
    downloaded: bool = False


@dataclass(frozen=True)
class Outcome:
    effects: list[Effect]
    # Where the shell may be afterwards. Nowhere, if the command cannot end that way.
    succeeded: Places
    failed: Places

    @property
    def places(self) -> Places:
        return places.either(self.succeeded, self.failed)


class Shell(Protocol):
    budget: Budget

    def script(self, text: str, where: Places, stdin: Stdin) -> Outcome: ...

    def command(self, words: Sequence[Word], where: Places, stdin: Stdin) -> Outcome: ...


@dataclass(frozen=True)
class Call:
    program: str
    args: Sequence[Word]
    where: Places
    stdin: Stdin
    shell: Shell

    def reading(self, name: str = "", words: Iterable[Word] | None = None) -> Effect:
        paths = list(path_like(self.args) if words is None else words)
        return Effect(
            name or self.program,
            Harm.READS,
            wildcard=any(word.glob for word in paths),
            reads=places.mentioned(self.where, paths),
        )

    def unknown(self, name: str = "", breach: str = "") -> Effect:
        paths = list(path_like(self.args))
        away = [w for w in paths if places.leads_elsewhere(w) and not places.is_stream(w)]
        away += [w for w in paths if w.dynamic and w.text.startswith(("$HOME", "${HOME}"))]
        reaches = [*filter(None, self.where), *places.mentioned(self.where, away)]
        return Effect(
            name or self.program,
            Harm.DESTROYS,
            known=False,
            breach=breach,
            reads=places.mentioned(self.where, paths),
            reaches=tuple(dict.fromkeys(reaches)),
            unresolved=(".",) if None in self.where else (),
        )

    def hidden(self, name: str = "", source: Iterable[Word] = ()) -> Effect:
        """It runs something that cannot be read here."""
        downloaded = self.stdin.downloaded or any(word.downloaded for word in source)
        return self.unknown(name, "runs_download" if downloaded else "hidden_command")

    def doubting(self, effect: Effect, odd: Iterable[str]) -> Effect:
        """The effect, unless there are flags that may make it do anything."""
        flags = sorted({flag if flag == RUN_TIME else label(flag) for flag in odd})
        return self.distrusting(effect, " ".join([effect.name, *flags])) if flags else effect

    def distrusting(self, effect: Effect, name: str) -> Effect:
        """It may do what the effect says, and anything else."""
        unknown = self.unknown()
        return replace(
            effect,
            name=name,
            harm=Harm.DESTROYS,
            known=False,
            reads=tuple(dict.fromkeys(effect.reads + unknown.reads)),
            reaches=tuple(dict.fromkeys(effect.reaches + unknown.reaches)),
            unresolved=tuple(dict.fromkeys(effect.unresolved + unknown.unresolved)),
        )


def changing(
    effect: Effect,
    where: Places,
    *,
    edits: Iterable[Word] = (),
    deletes: Iterable[Word] = (),
    reaches: Iterable[Word] = (),
) -> Effect:
    unresolved, wildcard = list(effect.unresolved), effect.wildcard

    def resolved(before: tuple[str, ...], words: Iterable[Word], *, edited: bool) -> list[str]:
        nonlocal wildcard
        found = list(before)
        for word in words:
            wildcard |= word.glob
            paths = places.resolve(where, word)
            if word.glob and _hides_its_target(word, edited=edited):
                paths = places.ANYWHERE
            found += filter(None, paths)
            if None in paths:
                unresolved.append(word.text)
        return list(dict.fromkeys(found))

    edited = resolved(effect.edits, edits, edited=True)
    deleted = resolved(effect.deletes, deletes, edited=False)
    reached = resolved(effect.reaches, reaches, edited=False)
    return replace(
        effect,
        harm=max(effect.harm, Harm.ADDS),
        wildcard=wildcard,
        edits=tuple(edited),
        deletes=tuple(deleted),
        reaches=tuple(reached),
        unresolved=tuple(dict.fromkeys(unresolved)),
    )


def _hides_its_target(pattern: Word, *, edited: bool) -> bool:
    """`.*` may match `..` or `.git`, and `.claude/s*` a file that must not be edited."""
    hidden = [p for p in pattern.text.split("/") if p.startswith(".") and p not in (".", "..")]
    return any(edited or re.search(r"[*?[]", part) for part in hidden)


def path_like(args: Iterable[Word]) -> Iterator[Word]:
    """Operands, and the values in `--flag=path`, `-fpath`, `name=path` and `@path`."""
    for word in args:
        if not word.is_flag:
            yield word
        if lead := _BEFORE_A_PATH.match(word.text):
            yield word.after(lead.end())


def label(text: str) -> str:
    """A word as part of a class. Encoded, so that no word can pass for two or for a joiner."""
    return shortened(quote(text, safe="/:@=,"), 60) or "''"
