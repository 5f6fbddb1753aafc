"""What SQL statements do, read from their text alone and for any dialect."""

import re

from apps.policy.effects import UNPARSABLE, Effect
from apps.policy.sql.splitting import MAX_CHARACTERS, split
from apps.policy.sql.statements import effects


def analyse(text: str) -> list[Effect]:
    """One effect for each statement, and for each write nested in one. Never raises."""
    if len(text) > MAX_CHARACTERS or re.search("[\0\ud800-\udfff]", text):
        return [UNPARSABLE]
    try:
        return [effect for statement in split(text) for effect in effects(statement)]
    except Exception:  # Also a tree of a shape that sqlglot builds only for invalid input.
        return [UNPARSABLE]
