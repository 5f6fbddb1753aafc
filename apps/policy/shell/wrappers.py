"""Programs that run another program."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from apps.policy.effects import Effect, Harm
from apps.policy.shell import options, places, variables
from apps.policy.shell.calls import Call, Stdin
from apps.policy.shell.words import ANY_WORD, ANY_WORDS, Word, quoted

_TRANSPARENT = {
    "time": "-pvl -f= --verbose --portability --format=",
    "timeout": "-v -ks= --foreground --preserve-status --verbose --kill-after= --signal=",
    "nice": "-0123456789 -n= --adjustment=",
    "ionice": "-t -cn=",
    "nohup": "",
    "setsid": "-fw",
    "stdbuf": "-ioe=",
    "exec": "-c",
    "busybox": "",
}
_XARGS = """-0rtxp -i? -IJnLPdEsa= --null --no-run-if-empty --verbose --max-args= --max-procs=
    --delimiter= --arg-file= --replace"""
_WATCH = "-bcdegptx -n= --interval= --differences --no-title --color --exec"
_SUDO = "-nEHSkAb -ugp= --non-interactive --user= --group="


def _inner(call: Call, words: Sequence[Word]) -> list[Effect]:
    return call.shell.command(words, call.where, call.stdin).effects or [call.reading(words=())]


def _transparent(call: Call) -> list[Effect]:
    found = options.parse(call.args, _TRANSPARENT[call.program], in_front=True)
    own = found.operands[: call.program == "timeout"]
    if found.odd or any(word.several or word.may_be_any_flag for word in own):
        return [call.hidden(source=call.args)]
    if call.program == "exec" and not found.operands:
        # Its redirects stay, so a later program may read or write what they opened.
        return [call.unknown()]
    return _inner(call, found.operands[len(own) :])


def _env(call: Call) -> list[Effect]:
    found = options.parse(
        call.args, "-i0 -uC= --ignore-environment --null --unset= --chdir=", in_front=True
    )
    settings, words = _settings(found.operands)
    if found.odd or (words and words[0].text == "-") or any(w.several for w in settings):
        return [call.hidden(source=call.args)]
    effects = variables.setting(call, settings + found.values("-u --unset"))
    for folder in found.values("-C --chdir")[-1:]:
        call = replace(call, where=places.enter(call.where, folder))
    return effects + _inner(call, words)


def _settings(words: list[Word]) -> tuple[list[Word], list[Word]]:
    count = next((n for n, w in enumerate(words) if not re.match(r"\w+=", w.text)), len(words))
    return words[:count], words[count:]


def _xargs(call: Call) -> list[Effect]:
    found = options.parse(call.args, _XARGS, in_front=True)
    marks = found.values("-I -J -i --replace")
    if found.odd or len(marks) > 1 or not all(mark.literal for mark in marks):
        return [call.hidden(source=call.args)]
    words = found.operands or [quoted("echo")]
    for mark in marks:
        kind = ANY_WORDS if found.has("-J") else ANY_WORD
        words = [word.filled(mark.text or "{}", kind) for word in words]
    # A later -n or -L cancels -I.
    if not marks or found.has("-n -L -J --max-args"):
        words = [*words, Word("{}", ANY_WORDS * 2)]
    if call.stdin.downloaded:
        words = [replace(word, downloaded=True) if word.dynamic else word for word in words]
    lists = found.values("-a --arg-file")
    stdin = call.stdin if lists else Stdin()
    effects = _inner(replace(call, stdin=stdin), words)
    return [call.reading(words=lists), *effects] if lists else effects


def _watch(call: Call) -> list[Effect]:
    found = options.parse(call.args, _WATCH, in_front=True)
    if found.odd or not all(word.literal for word in found.operands):
        return [call.hidden(source=call.args)]
    if found.has("-x --exec"):
        return _inner(call, found.operands)
    script = " ".join(word.text for word in found.operands)
    return call.shell.script(script, call.where, call.stdin).effects or [call.reading()]


def _sudo(call: Call) -> list[Effect]:
    found = options.parse(call.args, _SUDO, in_front=True)
    settings, words = _settings(found.operands)
    if found.odd or not words or any(word.several for word in settings):
        return [_as_another_user(call)]
    return _elevated(call, variables.setting(call, settings) + _inner(call, words))


def _su(call: Call) -> list[Effect]:
    found = options.parse(call.args, "-l -c= --login --command=")
    scripts = found.values("-c --command")
    users = [word for word in found.operands if word.text != "-"]
    if found.odd or len(scripts) != 1 or len(users) > 1 or not scripts[0].literal:
        return [_as_another_user(call)]
    effects = call.shell.script(scripts[0].text, places.ANYWHERE, call.stdin).effects
    return _elevated(call, effects or [call.unknown()])


def _as_another_user(call: Call) -> Effect:
    return call.unknown(breach="runs_download" if call.stdin.downloaded else "elevated")


def _elevated(call: Call, effects: list[Effect]) -> list[Effect]:
    return [
        replace(
            effect,
            name=f"{call.program} {effect.name}",
            breach=effect.breach or ("" if effect.harm == Harm.READS else "elevated"),
        )
        for effect in effects
    ]


PROGRAMS: dict[str, Callable[[Call], list[Effect]]] = {
    **dict.fromkeys(_TRANSPARENT, _transparent),
    **dict.fromkeys(["sudo", "doas", "pkexec"], _sudo),
    **dict.fromkeys(["su", "runuser"], _su),
    "env": _env,
    "xargs": _xargs,
    "watch": _watch,
}
