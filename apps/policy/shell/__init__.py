"""What a shell command does, read from its text alone."""

import re
from dataclasses import replace

from apps.policy.effects import UNPARSABLE, Effect, shortened
from apps.policy.shell import places
from apps.policy.shell.calls import Stdin
from apps.policy.shell.limits import MAX_CHARACTERS, Unparsable
from apps.policy.shell.usual import USUAL
from apps.policy.shell.walker import Walker

__all__ = ["USUAL", "analyse"]


_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def analyse(command: str, cwd: str = "") -> list[Effect]:
    """One effect for each simple command or redirect, in order. Never raises."""
    if len(command) > MAX_CHARACTERS or _NOT_TEXT.search(command):
        return [UNPARSABLE]
    try:
        effects = Walker().script(command, places.start(cwd), Stdin()).effects
    except (Unparsable, RecursionError):
        return [UNPARSABLE]
    return [replace(effect, name=shortened(effect.name, 150)) for effect in effects]
