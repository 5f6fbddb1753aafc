"""Commands of the shell itself."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

from apps.policy.effects import Effect
from apps.policy.shell import interpreters, options, places, variables
from apps.policy.shell.calls import Call, Outcome
from apps.policy.shell.places import ANYWHERE, either
from apps.policy.shell.words import Word

_ACTIVATE = re.compile(r"(?:\./)?(\.?venv/bin/activate)")
_STRICTNESS = re.compile(r"[-+][euxvE]*o?|pipefail|errexit|nounset|xtrace")
_NUMERIC = {"-eq", "-ne", "-lt", "-le", "-gt", "-ge"}


def _cd(call: Call) -> Outcome:
    found = options.parse(call.args, "-LP" if call.program == "cd" else "", in_front=True)
    folder = found.operands[0] if found.operands else Word("~", "~")
    stack = call.program != "cd" and not found.operands
    if found.odd or stack or len(found.operands) > 1 or folder.text.startswith(("-", "+")):
        after = ANYWHERE
    else:
        after = places.enter(call.where, folder)
    return Outcome([call.reading()], after, call.where)


def _exit(call: Call) -> Outcome:
    # With more arguments, some shells complain and carry on.
    after = () if len(call.args) < 2 and all(w.text.isdigit() for w in call.args) else call.where
    return Outcome([call.reading(words=())], after, after)


def _eval(call: Call) -> Outcome:
    if not all(word.literal for word in call.args):
        return Outcome([call.hidden(source=call.args)], ANYWHERE, ANYWHERE)
    words = [word.text for word in call.args]
    script = " ".join(words[1:] if words[:1] == ["--"] else words)
    return call.shell.script(script, call.where, call.stdin)


def _source(call: Call) -> Outcome:
    if call.args and (venv := _ACTIVATE.fullmatch(call.args[0].text)):
        return Outcome([call.unknown(f"source {venv[1]}")], call.where, call.where)
    effects = interpreters.from_file(replace(call, program="source"), call.args[:1])
    return Outcome(effects, ANYWHERE, ANYWHERE)


def _command(call: Call) -> Outcome:
    found = options.parse(call.args, "-pvV" if call.program == "command" else "", in_front=True)
    if found.odd:
        return Outcome([call.hidden()], ANYWHERE, ANYWHERE)
    if found.has("-v -V") or not found.operands:
        return Outcome([call.reading(words=())], call.where, call.where)
    inner = call.shell.command(found.operands, call.where, call.stdin)
    # In zsh, `command cd` is a program and moves nothing.
    after = either(call.where, inner.places)
    return Outcome(inner.effects, after, after)


def _trap(call: Call) -> Outcome:
    action = [word for word in call.args if not word.is_flag][:1]
    if not all(word.literal for word in action):
        return Outcome([call.hidden(source=action)], ANYWHERE, ANYWHERE)
    inner = call.shell.script(action[0].text if action else "", ANYWHERE, call.stdin)
    after = ANYWHERE if any(effect.name in MOVERS for effect in inner.effects) else call.where
    return Outcome([call.unknown(), *inner.effects], after, after)


def _alias(call: Call) -> list[Effect]:
    return [call.hidden() if call.args else call.reading()]


def _set(call: Call) -> list[Effect]:
    odd = [word.text for word in call.args if not _STRICTNESS.fullmatch(word.text)]
    return [call.doubting(call.reading(words=()), odd)]


def _printf(call: Call) -> list[Effect]:
    odd = options.parse(call.args[:1], "").odd
    # `%n` assigns to the variable that its argument names.
    if call.args and re.search(r"%[-+ #0-9.*lh]*n", "".join(w.text for w in call.args[:2])):
        odd.append("%n")
    return [call.doubting(call.reading(words=filter(places.leads_elsewhere, call.args)), odd)]


def _test(call: Call) -> list[Effect]:
    """`-v` evaluates a subscript in its operand, and `[[ a -eq b ]]` both of its operands."""
    evaluates = call.program != "[[" and any(w.several and w.may_be_any_flag for w in call.args)
    for left, right in pairwise(call.args):
        may_be_v = left.text == "-v" or (call.program != "[[" and left.may_be_any_flag)
        evaluates |= may_be_v and (right.dynamic or "[" in right.text)
        if call.program == "[[" and (left.text in _NUMERIC or right.text in _NUMERIC):
            operand = right if left.text in _NUMERIC else left
            evaluates |= not re.fullmatch(r"-?[0-9]+|\$[?#]|\$\{#\w+\}", operand.text)
    paths = [word for word in call.args if word.text not in ("]", "=", "==", "!=", "!")]
    effect = call.reading("test", [word for word in paths if not word.is_flag])
    return [call.doubting(effect, [options.RUN_TIME] if evaluates else [])]


# These can change the folder, or end the shell.
MOVERS: dict[str, Callable[[Call], Outcome]] = {
    **dict.fromkeys(["cd", "pushd", "popd"], _cd),
    **dict.fromkeys(["command", "builtin", "noglob"], _command),
    **dict.fromkeys(["source", "."], _source),
    "exit": _exit,
    "eval": _eval,
    "trap": _trap,
}
PROGRAMS: dict[str, Callable[[Call], list[Effect]]] = {
    **dict.fromkeys(["export", "declare", "typeset", "local", "readonly"], variables.declare),
    **dict.fromkeys(["test", "[", "[["], _test),
    "unset": variables.declare,
    "read": variables.read,
    "alias": _alias,
    "set": _set,
    "printf": _printf,
}
