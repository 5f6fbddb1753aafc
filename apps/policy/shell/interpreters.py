"""Shells and interpreters, and where their script comes from."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from apps.policy.effects import Effect
from apps.policy.shell import options, tools
from apps.policy.shell.calls import Call, Stdin, label
from apps.policy.shell.words import Word

_STDIN = re.compile(r"-|.*/(?:stdin|fd/[0-9]+)")
# Each with its harmless flags, and those that carry a script.
_LANGUAGES = {
    "node": ("--no-warnings --test --check --input-type=", "-e -p --eval --print"),
    "ruby": ("-wnpla", "-e"),
    "perl": ("-wnpla0 -i?", "-e -E"),
    "php": ("-l", "-r"),
    "lua": ("", "-e"),
    "Rscript": ("", "-e"),
    "fish": ("", "-c"),
    "csh": ("", "-c"),
    "tcsh": ("", "-c"),
    "pwsh": ("", "-c"),
}


def from_file(call: Call, script: Sequence[Word], odd: Sequence[str] = ()) -> list[Effect]:
    """The script is in a file, or on standard input if none is named."""
    if script and not script[0].literal:
        return [call.hidden(source=script)]
    text = call.stdin.text
    if not script or _STDIN.fullmatch(script[0].text):
        another_stream = bool(script) and script[0].text[-1].isdigit()
        if call.stdin.piped or another_stream or (text and not text.literal):
            return [call.hidden()]
        return [call.doubting(call.unknown(f"{call.program} -"), odd)]
    # An unknown flag may have taken the file's name as its value.
    if odd and (call.stdin.piped or any(word.downloaded for word in call.args)):
        return [call.hidden(source=call.args)]
    name = " ".join([call.program, *tools.harsh_verbs(call.args)])
    return [call.doubting(call.unknown(name), odd)]


def _shell(call: Call) -> list[Effect]:
    found = options.parse(call.args, "-ceuxvlsn -o= --login --norc --noprofile", in_front=True)
    strict = ("pipefail", "errexit", "nounset", "xtrace")
    found.odd += ["-o" for word in found.values("-o") if word.text not in strict]
    first = found.operands[:1]
    if first and first[0].text.startswith("+"):
        return [call.hidden(source=call.args)]
    own = []
    if found.has("-c"):
        if not first or first[0].text == "-":
            return [call.hidden()]
        script = first[0]
    elif call.stdin.text and (not first or found.has("-s") or _STDIN.fullmatch(first[0].text)):
        # A command that reads its input takes lines out of the script, and changes its meaning.
        script, own = call.stdin.text, [call.unknown(f"{call.program} -")]
    else:
        return from_file(call, [] if found.has("-s") else first, found.odd)
    if not script.literal:
        return [call.hidden(f"{call.program} -c", [script])]
    if found.odd:
        return [call.hidden(f"{call.program} -c")]
    stdin = Stdin(piped=True) if own else call.stdin
    effects = own + call.shell.script(script.text, call.where, stdin).effects
    if found.operands[1:] or not effects:
        effects = [call.reading(f"{call.program} -c", found.operands[1:]), *effects]
    return effects


def _inline(call: Call, flag: str, scripts: Sequence[Word]) -> list[Effect]:
    name = f"{call.program} {flag}"
    if not all(word.literal for word in scripts):
        return [call.hidden(name, scripts)]
    evaluates = any(re.search(r"\b(?:exec|eval|system)\b", word.text) for word in scripts)
    return [call.hidden(name) if evaluates and call.stdin.downloaded else call.unknown(name)]


def _python(call: Call) -> list[Effect]:
    # -c and -m end Python's own flags.
    ends = (n for n, word in enumerate(call.args) if re.match(r"-[BuIsSEOqb]*[cm]", word.text))
    end = next(ends, len(call.args))
    attached = end < len(call.args) and not re.fullmatch(r"-[BuIsSEOqb]*[cm]", call.args[end].text)
    own = end + (1 if attached else 2)
    found = options.parse(call.args[:own], "-BuIsSEOqb -WXcm=", in_front=True)
    rest = [*found.operands, *call.args[own:]]
    if scripts := found.values("-c"):
        return _inline(call, "-c", scripts)
    if modules := found.values("-m"):
        if not modules[0].literal:
            return [call.hidden("python -m", modules)]
        effects = tools.describe(replace(call, program=label(modules[0].text), args=rest))
        return [call.doubting(replace(e, name=f"python -m {e.name}"), found.odd) for e in effects]
    if rest and rest[0].text in ("manage.py", "./manage.py"):
        effects = tools.describe(replace(call, program="manage.py", args=rest[1:]))
        return [call.doubting(replace(e, name=f"python {e.name}"), found.odd) for e in effects]
    return from_file(call, rest[:1], found.odd)


def _language(call: Call) -> list[Effect]:
    harmless, inline = _LANGUAGES[call.program]
    listed = " ".join([harmless, *(f"{flag}=" for flag in inline.split())])
    found = options.parse(call.args, listed, in_front=True)
    if scripts := found.values(inline):
        return _inline(call, inline.split()[0], scripts)
    if found.has("--test"):
        return [call.doubting(call.unknown("node --test"), found.odd)]
    return from_file(call, found.operands[:1], found.odd)


PROGRAMS: dict[str, Callable[[Call], list[Effect]]] = {
    **dict.fromkeys(["sh", "bash", "dash", "ash", "ksh", "zsh"], _shell),
    **dict.fromkeys(_LANGUAGES, _language),
    "python": _python,
}
