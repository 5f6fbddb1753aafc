"""Names the class of a program that may do anything: build tools, runners and all the rest."""

import re
from collections.abc import Iterable
from dataclasses import replace

from apps.policy.effects import Effect
from apps.policy.shell import options, places, tool_tables
from apps.policy.shell.calls import Call, label
from apps.policy.shell.usual import USUAL
from apps.policy.shell.words import Word

_USUAL = {re.sub(r"^(?:python (?:-m )?|npx |\./)", "", n) for each in USUAL.values() for n in each}
_HERE = re.compile(r"(?:--?[\w-]+=)?(?:\$PWD|\$\{PWD\})(?:/[\w./-]*)?")


def asks_version(call: Call) -> bool:
    # Any other program may ignore the flag and do its work.
    if len(call.args) != 1 or call.program not in tool_tables.VERSIONED:
        return False
    return call.args[0].text in ("--version", tool_tables.VERSION_FLAGS.get(call.program))


def describe(call: Call) -> list[Effect]:
    if call.program in tool_tables.RUNNERS:
        return _runner(call, call.program)
    if call.program in tool_tables.TARGETS:
        named = _targets(call)
    elif call.program in tool_tables.SUBCOMMANDS:
        named, rest = _subcommand(call)
        runner = " ".join([call.program, *(word.text for word in named)])
        if runner in tool_tables.RUNNERS:
            return _runner(replace(call, args=rest), runner)
        # With unknown flags in front, it is not certain where the command starts.
        if any(f"{call.program} {word.text}" in tool_tables.RUNNERS for word in named):
            return [call.hidden(source=call.args)]
    else:
        named = []
    if not all(word.literal for word in named):
        return [call.hidden(f"{call.program} {options.RUN_TIME}", named)]

    name = " ".join([call.program, *(label(word.text) for word in named)])
    if name in tool_tables.LISTINGS and not any(w.is_flag or not w.literal for w in call.args):
        return [call.reading(name, ())]
    others = [word for word in call.args if not any(word is own for own in named[:20])]
    effect = replace(call, args=others).unknown(name)
    if tool_tables.ONLINE.match(name):
        effect = replace(effect, open_world=True)
    given = {word.text.partition("=")[0] for word in others} - set(tool_tables.MILD_FLAGS)
    flags = [word for word in others if word.text.partition("=")[0] in given]
    odd = options.among(flags, tool_tables.HARSH_FLAGS.get(call.program, ""))
    if name.endswith("compose down") and options.among(flags, "-v"):
        odd.append("--volumes")
    # What the shell fills in may be a flag, or a path outside the workspace.
    if any(word.dynamic and not _HERE.fullmatch(word.text) for word in others):
        odd.append(options.RUN_TIME)
    # To a test runner such a word names a test.
    verbs = [] if name in _USUAL else [v for v in harsh_verbs(others) if v not in name.split()]
    return [replace(effect, name=" ".join([name, *verbs, *dict.fromkeys(odd)]))]


def harsh_verbs(args: Iterable[Word]) -> list[str]:
    """Words like `destroy`, so that a yes to `fly status` is none to `fly apps destroy`."""
    return sorted({label(word.text) for word in args if tool_tables.VERB.fullmatch(word.text)})


def _subcommand(call: Call) -> tuple[list[Word], list[Word]]:
    """The words that name the subcommand, and those after them."""
    named: list[Word] = []
    wanted, may_be_value = 1, False
    for index, word in enumerate(call.args):
        if word.text in tool_tables.QUIET_FLAGS:
            continue
        # A flag that is not known stays in the class, with the word that may be its value.
        named.append(word)
        if word.is_flag:
            may_be_value = "=" not in word.text
        elif may_be_value or word.text.startswith("+"):
            may_be_value = False
            wanted += _is_group(call.program, word)
        else:
            wanted += _is_group(call.program, word) - 1
        if not wanted or len(named) > 20:
            return named, list(call.args[index + 1 :])
    return named, []


def _is_group(program: str, word: Word) -> bool:
    return word.text in tool_tables.SUBCOMMANDS[program].split()


def _targets(call: Call) -> list[Word]:
    """make and its like run every target that they are given."""
    named = []
    rest = iter(call.args)
    for word in rest:
        if word.text in tool_tables.TARGETS[call.program].split():
            value = next(rest, None)
            named += [value] if value and value.several else []
        elif word.text in ("-j", "--jobs") or word.text.isdigit():
            continue
        elif not word.is_flag:
            # A variable's value varies from call to call, and can be a command.
            setting = re.match(r"\w+[:+?!]*=", word.text)
            keep = setting.end() if setting and not word.several else len(word.text)
            named.append(Word(word.text[:keep], word.mask[:keep]))
    return named


def _runner(call: Call, runner: str) -> list[Effect]:
    found = options.parse(call.args, tool_tables.RUNNERS[runner], in_front=True)
    if found.odd:
        return [call.hidden(runner, call.args)]
    flags = sorted({name for name, _ in found.flags} - set(tool_tables.QUIET_RUNNER_FLAGS))
    name = " ".join([runner, *flags])
    values = [value for _, value in found.flags]
    where = call.where
    for folder in found.values("--directory -C"):
        where = places.enter(where, folder)
    own = replace(call, args=values)
    inner = call.shell.command(found.operands, where, call.stdin).effects
    # The runner chooses which program of that name runs, and may first install it.
    return [own.distrusting(e, f"{name} {e.name}") for e in inner] or [own.unknown(name)]
