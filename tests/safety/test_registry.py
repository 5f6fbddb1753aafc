import re

import pytest

from apps.safety import Category, Detector, Kind, Match, labels, mask, register, registry, scan

BADGE = Kind(Category.government_id, "badge", "Badge number")


def find_badges(text, key):
    return (Match(BADGE, *found.span()) for found in re.finditer(r"B-\d{6}", text))


@pytest.fixture(autouse=True)
def _own_registry(monkeypatch):
    for name in ("KINDS", "_secret_detectors", "_other_detectors"):
        monkeypatch.setattr(registry, name, getattr(registry, name).copy())


def test_a_registered_detector_scans_and_masks():
    register(Detector((BADGE,), find_badges))

    assert labels()["badge"] == "Badge number"
    assert [finding.kind for finding in scan("B-204817")] == ["badge"]
    assert mask("for B-204817").value == "for [masked:badge:1]"


@pytest.mark.parametrize("slug", ["jwt", "Not a slug"])
def test_a_taken_or_malformed_kind_is_refused(slug):
    with pytest.raises(ValueError, match=slug):
        register(Detector((BADGE._replace(slug=slug),), find_badges))
