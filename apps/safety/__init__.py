"""Detectors for secrets, personal data, sensitive paths and prompt injection. No Django here."""

from apps.safety.findings import Category, Detector, Finding, Kind, Match
from apps.safety.masking import Masked, mask
from apps.safety.paths import is_absolute, is_inside, normalise_path
from apps.safety.registry import labels, register
from apps.safety.scanning import scan, sensitive_path
from apps.safety.unmasking import BrokenMask, unmask

__all__ = [
    "BrokenMask",
    "Category",
    "Detector",
    "Finding",
    "Kind",
    "Masked",
    "Match",
    "is_absolute",
    "is_inside",
    "labels",
    "mask",
    "normalise_path",
    "register",
    "scan",
    "sensitive_path",
    "unmask",
]
