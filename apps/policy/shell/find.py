"""find, whose expression can delete, write and run commands."""

import re
from collections.abc import Iterator
from dataclasses import replace

from apps.policy.effects import Effect, Harm
from apps.policy.shell import options, places
from apps.policy.shell.calls import HERE, Call, changing
from apps.policy.shell.words import ANY_WORD, ANY_WORDS, OPERAND, OPERANDS, Word

_ALONE = re.compile(
    r"[()!,]|-(?:a|o|and|or|not|print0?|ls|prune|quit|empty|depth|xdev|mount|true|false|readable"
    r"|writable|executable|nouser|nogroup|daystart|noleaf|follow|[HLPE])"
)
_WITH_VALUE = re.compile(
    r"-(?:i?(?:name|path|wholename|regex|lname)|x?type|(?:max|min)depth|size|perm|user|group|[ug]id"
    r"|[acm](?:time|min)|[ac]?newer|newer[aBcm][aBcmt]|links|inum|samefile|fstype|regextype|printf)"
)


def describe(call: Call) -> list[Effect]:
    roots: list[Word] = []
    written: list[Word] = []
    odd: list[str] = []
    inner: list[Effect] = []
    given = set()
    rest = iter(call.args)
    for word in rest:
        given.add(word.text)
        if word.may_be_any_flag:
            odd.append(options.RUN_TIME)
            roots.append(word)
        elif word.text in ("-exec", "-execdir", "-ok", "-okdir"):
            words = _command(rest)
            # Such a word may turn out to be the `;`, and what follows it part of the expression.
            odd += [options.RUN_TIME for w in words if ANY_WORD in w.mask or ANY_WORDS in w.mask]
            where = places.ANYWHERE if word.text.endswith("dir") else call.where
            inner += call.shell.command(words, where, call.stdin).effects
        elif word.text in ("-fprint", "-fprint0", "-fprintf", "-fls"):
            written += filter(None, [next(rest, None)])
            if word.text == "-fprintf":
                odd += _value(rest)
        elif _WITH_VALUE.fullmatch(word.text):
            odd += _value(rest)
        elif word.text != "-delete" and not _ALONE.fullmatch(word.text):
            if word.is_flag:
                odd.append(word.text)
            else:
                roots.append(word)

    effect = replace(call.reading(words=roots or [HERE]), recursive=True)
    # `find ~ -name id_rsa -exec cat {} +` names its file only in a test.
    names = [w for w in call.args if inner and not w.is_flag and w.text.startswith((".", "id_"))]
    effect = replace(effect, reads=effect.reads + places.mentioned(call.where, names))
    if written:
        effect = changing(replace(effect, name="find -fprint"), call.where, edits=written)
    if "-delete" in given:
        effect = replace(effect, name="find -delete", harm=Harm.DESTROYS, wildcard=True)
        effect = changing(effect, call.where, deletes=roots or [HERE])
        if given & {"-L", "-follow"}:
            effect = replace(effect, unresolved=(*effect.unresolved, "{}"))
    return [call.doubting(effect, odd), *inner]


def _value(rest: Iterator[Word]) -> list[str]:
    value = next(rest, None)
    return [options.RUN_TIME] if value and value.several and value.may_be_any_flag else []


def _command(rest: Iterator[Word]) -> list[Word]:
    words: list[Word] = []
    for word in rest:
        if word.text == ";":
            break
        if word.text == "+" and words and words[-1].text == "{}":
            words[-1] = words[-1].filled("{}", OPERANDS)
            break
        words.append(word.filled("{}", OPERAND))
    return words
