"""Finds what describes a program."""

import re
from collections.abc import Callable
from dataclasses import replace

from apps.policy.effects import Effect
from apps.policy.shell import (
    builtins,
    databases,
    files,
    find,
    git,
    interpreters,
    network,
    places,
    readers,
    sed_awk,
    tools,
    wrappers,
)
from apps.policy.shell.calls import Call, Outcome, label
from apps.policy.shell.words import Word

_SYSTEM = re.compile(r"(?:/usr|/usr/local|/opt/homebrew)?/s?bin/([^/]+)")
_ALIASES = re.compile(r"(python|pip)3(?:\.[0-9]+)?")
_DESCRIBED: dict[str, Callable[[Call], list[Effect]]] = {
    **readers.PROGRAMS,
    **builtins.PROGRAMS,
    **databases.PROGRAMS,
    **files.PROGRAMS,
    **sed_awk.PROGRAMS,
    **network.PROGRAMS,
    **interpreters.PROGRAMS,
    **wrappers.PROGRAMS,
    "find": find.describe,
    "git": git.describe,
}


def run(program: Word, call: Call) -> Outcome:
    if not program.literal:
        return Outcome([call.hidden("$COMMAND", [program])], places.ANYWHERE, places.ANYWHERE)
    if mover := builtins.MOVERS.get(program.text):
        return mover(replace(call, program=program.text))
    system = _SYSTEM.fullmatch(program.text)
    folder, slash, name = (system[1] if system else program.text).rpartition("/")
    if alias := _ALIASES.fullmatch(name):
        name = alias[1]
    call = replace(call, program=name if name in _DESCRIBED else label(name))
    if tools.asks_version(call):
        effects = [call.reading(f"{call.program} --version", ())]
    else:
        effects = _DESCRIBED.get(call.program, tools.describe)(call)
    if slash:
        effects = _lookalike(call, program, label(folder + slash), effects)
    return Outcome(effects, call.where, call.where)


def _lookalike(call: Call, program: Word, folder: str, effects: list[Effect]) -> list[Effect]:
    """A program in any other folder may be the one of that name, or anything else."""
    own = replace(call, args=[program, *call.args])
    if not effects or not effects[0].name.startswith(call.program):
        return [own.unknown(folder + call.program), *effects]
    return [own.distrusting(effects[0], folder + effects[0].name), *effects[1:]]
