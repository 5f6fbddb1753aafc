"""Decide which spans of a text are secret."""

import re
from bisect import bisect_right
from collections.abc import Container, Mapping

from apps.safety import registry
from apps.safety.findings import Kind, Match
from apps.safety.literals import Literals
from apps.safety.walk import leaves

MASK = re.compile(rf"\[masked:({registry.SLUG}):([0-9]{{1,9}})(:int)?\]")
# A mask puts a word boundary where there was none, which can uncover the secret next to it.
MAX_PASSES = 8


def detected(text: str, key: str) -> list[Match]:
    """The secrets that detectors see, in order and without overlaps."""
    matches = registry.detect(text, key, secret=True)
    return settle(text, matches) if matches else matches


def masked_kinds(value: object) -> set[str]:
    return {found[1] for text, _key, _path in leaves(value) for found in MASK.finditer(text)}


def settle(text: str, matches: list[Match], masks: Container[str] = ()) -> list[Match]:
    """Order matches, drop those that touch a mask, and join those that overlap."""
    if len(matches) == 1 and "[masked:" not in text and matches[0].start < matches[0].end:
        return matches
    taken = [m.span() for m in MASK.finditer(text) if registry.is_kind(m[1]) or m[0] in masks]
    ends = [end for _, end in taken]
    settled: list[Match] = []
    for match in sorted(matches, key=lambda match: (match.start, -match.end)):
        index = bisect_right(ends, match.start)
        if match.start >= match.end or (index < len(taken) and taken[index][0] < match.end):
            continue
        if not settled or match.start >= settled[-1].end:
            settled.append(match)
        elif match.end > settled[-1].end:
            settled[-1] = settled[-1]._replace(end=match.end)
    return settled


def with_uncovered(text: str, key: str, matches: list[Match]) -> list[Match]:
    """Add the secrets that would show once `matches` were masked."""
    for _ in range(MAX_PASSES):
        matches = settle(text, matches)
        pieces: list[str] = []
        done = 0
        for _kind, start, end, _decoded in matches:
            pieces += text[done:start], "]".rjust(end - start, "[")
            done = end
        more = settle(text, matches + detected("".join(pieces) + text[done:], key))
        if more == matches:
            break
        matches = more
    return matches


class Echoes:
    """Finds secrets that were seen elsewhere, whatever surrounds them here."""

    def __init__(self, kinds: Mapping[str, Kind]) -> None:
        self._kinds = kinds
        self._literals = Literals(kinds)

    def find(self, text: str) -> list[Match]:
        spans = self._literals.spans(text)
        return [Match(self._kinds[text[start:end]], start, end) for start, end in spans]
