"""Replace secrets with masks."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from apps.safety import spans
from apps.safety.detectors import assignments
from apps.safety.detectors.plausibility import is_inert
from apps.safety.findings import Category, Kind, Match
from apps.safety.walk import Leaf, leaves, rewrite

_SHORTEST_ECHO = 6


@dataclass(frozen=True)
class Masked:
    """`secrets` maps each mask that this call put into `value` to the text it replaced."""

    value: Any
    secrets: dict[str, str] = field(repr=False)


def mask(value: object, known: Mapping[str, str] | None = None) -> Masked:
    """Mask credentials, payment and government numbers, and the `known` secrets."""
    texts = leaves(value)
    masker = _Masker(known or {}, texts)
    for _ in range(spans.MAX_PASSES):
        if not masker.locate(texts):
            break
        value = rewrite(value, masker.replace)
        # A mask that is a whole string has no neighbour to uncover.
        texts = [leaf for leaf in leaves(value) if leaf[0] not in masker.secrets]
    return Masked(value, masker.secrets)


def _may_echo(secret: str, kind: Kind) -> bool:
    # An agent could call a command its password, to have it hidden in another field.
    by_name_only = kind in assignments.DETECTOR.kinds
    return len(secret) >= _SHORTEST_ECHO and (not by_name_only or is_inert(secret))


class _Masker:
    def __init__(self, known: Mapping[str, str], texts: list[Leaf]) -> None:
        self.secrets: dict[str, str] = {}
        self._known = known
        self._detected: dict[tuple[str, str], list[Match]] = {}
        self._located: dict[tuple[str, str], list[Match]] = {}
        self._echoed: dict[str, Kind] = {}
        self._numbers: dict[str, int] = {}
        # A name is a mask's `kind:number`, shared by the text and integer forms of one secret.
        self._names: dict[str, str] = {}
        self._taken = {
            f"{found[1]}:{found[2]}"
            for text, _, _ in texts
            if "[masked:" in text
            for found in spans.MASK.finditer(text)
        }
        for old_mask, secret in known.items():
            parts = spans.MASK.fullmatch(old_mask)
            self._echoed[secret] = Kind(Category.credential, parts[1] if parts else "secret", "")
            # A mask already in the value is not reused, or unmasking would fill that one in too.
            if parts and (name := f"{parts[1]}:{parts[2]}") not in self._taken:
                self._names.setdefault(secret, name)
        self._taken.update(f"{m[1]}:{m[2]}" for m in map(spans.MASK.fullmatch, known) if m)

    def locate(self, texts: list[Leaf]) -> bool:
        """Find what the next pass replaces, and say whether there is anything."""
        found = False
        for text, key, _ in texts:
            if (matches := self._detected.get((text, key))) is None:
                matches = self._detected[text, key] = spans.detected(text, key)
            for kind, start, end, _ in matches:
                found = True
                if _may_echo(text[start:end], kind):
                    self._echoed.setdefault(text[start:end], kind)
        if not found and not self._echoed:
            return False
        echoes = spans.Echoes(self._echoed)
        self._located = {}
        for text, key in {leaf[:2] for leaf in texts}:
            matches = self._detected[text, key] + echoes.find(text)
            if matches and (matches := spans.settle(text, matches, self._known)):
                self._located[text, key] = matches
        return bool(self._located)

    def replace(self, text: str, key: str, leaf: object) -> object:
        matches = self._located.get((text, key))
        if not matches:
            return leaf
        if isinstance(leaf, int):
            return self._mask(text, matches[0].kind, ":int")
        pieces: list[str] = []
        done = 0
        for kind, start, end, _ in matches:
            pieces += text[done:start], self._mask(text[start:end], kind)
            done = end
        return "".join(pieces) + text[done:]

    def _mask(self, secret: str, kind: Kind, suffix: str = "") -> str:
        while secret not in self._names:
            number = self._numbers[kind.slug] = self._numbers.get(kind.slug, 0) + 1
            if (name := f"{kind.slug}:{number}") not in self._taken:
                self._names[secret] = name
        text = f"[masked:{self._names[secret]}{suffix}]"
        self.secrets[text] = secret
        return text
