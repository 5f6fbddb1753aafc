"""What a redirect opens."""

import re
from dataclasses import replace

from apps.policy.effects import Effect, Harm
from apps.policy.shell import places
from apps.policy.shell.calls import Stdin, changing, label
from apps.policy.shell.lexer import Redirect
from apps.policy.shell.places import Places
from apps.policy.shell.words import ANY_WORD, ANY_WORDS, OPERAND, Word

_SOCKET = re.compile(r"/dev/(tcp|udp)/([^/]*)")
_SOCKET_FOLDERS = ("/dev/tcp/", "/dev/udp/")


def effects(redirect: Redirect, target: Word, where: Places) -> list[Effect]:
    operator = redirect.operator
    # Once a file is open as standard output, `>/dev/stdout` overwrites it.
    if operator.endswith("&") and re.fullmatch(r"0+-?", target.text):
        return [Effect(">&0", Harm.DESTROYS, known=False)]
    if operator == "<" and redirect.descriptor not in ("", "0"):
        operator = "<>"
    if places.is_stream(target) or _is_substitution(target):
        return []
    if operator.endswith("&") and re.fullmatch(r"[0-9]+-?|-", target.text):
        return []
    if socket := _SOCKET.match(target.text):
        return [Effect(f"/dev/{socket[1]} {label(socket[2])}", Harm.DESTROYS, open_world=True)]
    if operator not in ("<", "<&"):
        # Bash expands the word after `>&` twice.
        if operator == ">&" and (not target.literal or re.search(r"[$`(]", target.text)):
            return [Effect(">&", Harm.DESTROYS, known=False, breach="hidden_command")]
        return [changing(Effect(">", Harm.ADDS), where, edits=[target])]
    read = Effect("<", Harm.READS, reads=places.mentioned(where, [target]))
    start = re.split(f"[{ANY_WORD}{ANY_WORDS}]", target.mask, maxsplit=1)[0]
    if target.dynamic and any(d.startswith(target.text[: len(start)]) for d in _SOCKET_FOLDERS):
        read = replace(read, open_world=True)
    return [read]


def feed(redirect: Redirect, target: Word, before: Stdin) -> Stdin:
    """What the command reads after this redirect."""
    if redirect.descriptor not in ("", "0") or not redirect.operator.startswith("<"):
        return before
    if redirect.operator.startswith("<<"):
        return Stdin(text=target, downloaded=target.downloaded)
    socket = bool(_SOCKET.match(target.text))
    if socket or target.dynamic or redirect.operator == "<&" or target.text.startswith("/dev/"):
        return Stdin(piped=True, downloaded=socket or target.downloaded or before.downloaded)
    return Stdin()


def _is_substitution(word: Word) -> bool:
    return word.text.startswith(("<(", ">(")) and not word.mask.strip(OPERAND)
