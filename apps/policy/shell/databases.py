"""Database clients, whose class names the SQL that they are given."""

import re
from collections.abc import Callable
from dataclasses import replace

from apps.core import crypto
from apps.policy import sql
from apps.policy.effects import UNPARSABLE, Effect
from apps.policy.shell import options
from apps.policy.shell.calls import Call
from apps.policy.shell.words import Word

# Each with the flags that carry SQL, and the others that take a value.
_SERVERS = {
    "psql": ("-c --command", "-dfhpUvoFPRLT= --file="),
    "mysql": ("-e --execute", "-DhPSu= -p?"),
    "mariadb": ("-e --execute", "-DhPSu= -p?"),
}
_VALUED = ("-separator", "-newline", "-nullvalue", "-init")
_MOST_TEXT = 20_000


def _describe(call: Call) -> list[Effect]:
    if call.program in _SERVERS:
        carrying, valued = _SERVERS[call.program]
        listed = " ".join([valued, *(f"{flag}=" for flag in carrying.split())])
        found = options.parse(call.args, listed)
        texts, has_file = found.values(carrying), found.has("-f --file")
    else:
        before = ["", *(word.text for word in call.args)]
        pairs = list(zip(before, call.args, strict=False))
        operands = [w for flag, w in pairs if not w.is_flag and flag not in (*_VALUED, "-cmd")]
        texts = operands[1:] + [word for flag, word in pairs if flag == "-cmd"]
        has_file = "-init" in before or ("-cmd" in before and len(operands) < 2)
    texts += filter(None, [call.stdin.text])
    # It stays unknown: its own commands, such as `\!` and `.shell`, can do anything.
    effects = [effect for text in texts for effect in _statements(call, text)]
    return [*effects, call.unknown()] if has_file or not effects else effects


def _statements(call: Call, text: Word) -> list[Effect]:
    if text.dynamic:
        return [call.unknown(f"{call.program} {options.RUN_TIME}")]
    call.shell.budget.spend(parts=5, characters=30 * min(len(text.text), _MOST_TEXT))
    parts = sql.analyse(text.text) if len(text.text) <= _MOST_TEXT else [UNPARSABLE]
    own = call.unknown()
    return [
        replace(
            own,
            name=f"{call.program} {_opaque(text) if part.breach else part.name}",
            wildcard=part.wildcard,
        )
        for part in parts
    ]


def _opaque(text: Word) -> str:
    """Stands for this text alone, and quotes none that may hold a secret."""
    is_plain = re.fullmatch(r"[.\\][a-z]+", text.text)
    return text.text if is_plain else f"#{crypto.digest(text.text)[:16]}"


PROGRAMS: dict[str, Callable[[Call], list[Effect]]] = dict.fromkeys(
    [*_SERVERS, "sqlite3", "duckdb"], _describe
)
