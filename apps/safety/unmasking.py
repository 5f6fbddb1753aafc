"""Put secrets back into a masked value that a person may have edited."""

import re
from collections.abc import Mapping
from typing import Any

from apps.safety.scanning import Redactor
from apps.safety.spans import MASK
from apps.safety.walk import leaves, rewrite

_NOT_GIVEN = object()


class BrokenMask(ValueError):
    """A mask was edited or made up, so there is no secret to put in its place."""

    def __init__(self, where: str) -> None:
        self.where = where
        super().__init__(
            f"A mask in {where or 'the value'} was changed or is unknown. "
            "Leave a mask as it is, or replace all of it."
        )


def unmask(value: object, secrets: Mapping[str, str], *, original: object = _NOT_GIVEN) -> Any:
    """Restore the untouched masks, and raise `BrokenMask` for a damaged or unknown one.

    Text that looks like a mask is accepted if `original`, masked or not, has it too. Without
    `original` it is accepted only while every mask in `secrets` is intact.
    """
    restored, used = _restore(value, secrets)
    if original is _NOT_GIVEN and len(used) == len(secrets):
        return restored

    remnant = _remnant_pattern(secrets)
    before = leaves(_restore(original, secrets)[0])
    accepted = {piece for text, _, _ in before for piece in remnant.findall(text)}
    # The path is taken from the masked value, whose keys hold no restored secret.
    for text, _, path in leaves(value):
        if not accepted.issuperset(remnant.findall(_fill(text, secrets, used))):
            raise BrokenMask(Redactor({}).where(path))
    return restored


def _restore(value: object, secrets: Mapping[str, str]) -> tuple[Any, set[str]]:
    used: set[str] = set()

    def change(text: str, _key: str, leaf: object) -> object:
        if "[masked:" not in text:
            return leaf
        filled = _fill(text, secrets, used)
        return int(filled) if text.endswith(":int]") and text in secrets else filled

    return rewrite(value, change), used


def _fill(text: str, secrets: Mapping[str, str], used: set[str]) -> str:
    def secret(found: re.Match[str]) -> str:
        if found[0] in secrets:
            used.add(found[0])
        return secrets.get(found[0], found[0])

    return MASK.sub(secret, text)


def _remnant_pattern(secrets: Mapping[str, str]) -> re.Pattern[str]:
    """Matches a mask, or the start, middle or end of one."""
    kinds = "|".join(sorted({m[1] for m in map(MASK.fullmatch, secrets) if m})) or "(?!)"
    return re.compile(
        rf"\[masked\b[\w:]{{0,60}}\]?|masked:(?:{kinds})[\w:]{{0,16}}\]?"
        rf"|(?:{kinds}):[0-9]{{1,9}}(?::int)?\]"
    )
