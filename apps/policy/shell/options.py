"""Sorts a program's arguments into flags and operands, the way getopt does."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from apps.policy.shell.words import Word, quoted

# Stands in a class for flags that are known only at run time.
RUN_TIME = "$ARGS"


@dataclass
class Options:
    flags: list[tuple[str, Word]] = field(default_factory=list)
    operands: list[Word] = field(default_factory=list)
    # Flags that are not on the list, and so may do anything.
    odd: list[str] = field(default_factory=list)

    def has(self, names: str) -> bool:
        return bool(self.values(names))

    def values(self, names: str) -> list[Word]:
        wanted = names.split()
        return [value for name, value in self.flags if name in wanted]


def parse(args: Sequence[Word], listed: str, *, in_front: bool = False) -> Options:
    """`listed` is like `-abc -no= --all --name=`, where `=` takes a value and `?` an attached one.

    With `in_front`, the first operand ends the flags, as it does for a wrapper.
    """
    known, found, rest = _kinds(listed), Options(), iter(args)
    for word in rest:
        if word.text == "--":
            found.operands += rest
        elif word.is_flag:
            _flag(word, rest, known, found)
        else:
            found.operands.append(word)
            if in_front:
                found.operands += rest
            elif word.may_be_any_flag:
                found.odd.append(RUN_TIME)
    return found


def _flag(word: Word, rest: Iterator[Word], known: dict[str, str], found: Options) -> None:
    def add(name: str, value: Word | None) -> None:
        if value is None and known.get(name) == "=":
            value = next(rest, None)
            if value and value.several and value.may_be_any_flag:
                found.odd.append(RUN_TIME)
        if name not in known:
            found.odd.append(RUN_TIME if word.may_be_any_flag else name)
        found.flags.append((name, value or quoted("")))

    if word.several and word.may_be_any_flag:
        found.odd.append(RUN_TIME)
    if word.text.startswith("--"):
        name, equals, _ = word.text.partition("=")
        add(name, word.after(len(name) + 1) if equals else None)
        return
    for end, letter in enumerate(word.text[1:], 2):
        if (kind := known.get(f"-{letter}")) != "":
            value = word.after(end)
            # If the value turns out empty, the flag takes the next word.
            if kind == "=" and value.dynamic and value.may_be_any_flag:
                found.odd.append(RUN_TIME)
            add(f"-{letter}", value if value.text else None)
            if kind or end > 20:
                return
        else:
            add(f"-{letter}", None)


@cache
def _kinds(listed: str) -> dict[str, str]:
    kinds: dict[str, str] = {}
    for entry in listed.split():
        name = entry.rstrip("=?")
        names = [name] if name.startswith("--") else [f"-{letter}" for letter in name[1:]]
        kinds |= dict.fromkeys(names, entry[len(name) :])
    return kinds


def among(args: Sequence[Word], names: str) -> list[str]:
    """Which of these flags may be there, also abbreviated or in a cluster.

    For programs with too many flags to list. It reads past `--`, which may be a flag's value.
    """
    given = {word.text.partition("=")[0] for word in args if word.is_flag} - {"--"}
    return [name for name in names.split() if any(_spells(text, name) for text in given)]


def _spells(text: str, name: str) -> bool:
    if len(name) == 2:
        return not text.startswith("--") and name[1] in text
    if name.startswith("--"):
        return text.startswith("--") and name.startswith(text)
    return text.lstrip("-") == name[1:]


def at_run_time(args: Sequence[Word], valueless: str = "") -> list[str]:
    """Whether a word may turn into a flag. `valueless` flags cannot swallow a `--` after them."""
    ends_flags = True
    for word in args:
        if word.text == "--" and ends_flags:
            break
        if word.may_be_any_flag:
            return [RUN_TIME]
        ends_flags = not word.is_flag or "=" in word.text or word.text in valueless.split()
    return []
