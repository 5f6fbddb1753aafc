"""The detectors in use."""

import re

from apps.safety import sensitive_paths
from apps.safety.described import Described
from apps.safety.detectors import (
    assignments,
    government,
    http_auth,
    injection,
    payment,
    personal,
    private_keys,
    tokens,
)
from apps.safety.findings import SECRET_CATEGORIES, Detector, Kind, Match

SLUG = r"[a-z][a-z0-9_]{0,39}"

KINDS: dict[str, Kind] = {kind.slug: kind for kind in sensitive_paths.KINDS}
_secret_detectors: list[Detector] = []
_other_detectors: list[Detector] = []
# Those of the domain packs that are on.
described: Described | None = None


def register(detector: Detector) -> None:
    """Add a detector. Where two report the same span, the earlier one names it."""
    for kind in detector.kinds:
        if not re.fullmatch(SLUG, kind.slug):
            raise ValueError(f"The kind {kind.slug!r} does not match {SLUG}.")
        if KINDS.get(kind.slug, kind) != kind:
            raise ValueError(f"The kind {kind.slug!r} already has another meaning.")
    KINDS.update((kind.slug, kind) for kind in detector.kinds)
    secret = {kind.category in SECRET_CATEGORIES for kind in detector.kinds}
    if True in secret and detector not in _secret_detectors:
        _secret_detectors.append(detector)
    if False in secret and detector not in _other_detectors:
        _other_detectors.append(detector)


def describe(detectors: Described | None) -> None:
    """Put these in the place of the earlier ones."""
    global described
    described = detectors


def is_kind(slug: str) -> bool:
    return slug in KINDS or bool((added := described) and slug in added.slugs)


def labels() -> dict[str, str]:
    """Every kind with its label."""
    return {slug: kind.label for slug, kind in KINDS.items()}


def detect(text: str, key: str, *, secret: bool) -> list[Match]:
    """Run the detectors of secrets, or those of everything else."""
    size = len(text)
    matches = []
    for detector in _secret_detectors if secret else _other_detectors:
        if size >= detector.shortest:
            for match in detector.find(text, key):
                if (match.kind.category in SECRET_CATEGORIES) is secret:
                    matches.append(match)
    if added := described:
        matches += (added.masked if secret else added.noted).find(text, key)
    return matches


for _module in (
    private_keys,
    tokens,
    http_auth,
    government,
    payment,
    assignments,
    personal,
    injection,
):
    register(_module.DETECTOR)
