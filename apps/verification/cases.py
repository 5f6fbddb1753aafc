"""Whether an output is the one that a test case expects. Pure functions."""

import math
from typing import Any


def matches(expected: Any, got: Any) -> bool:
    """Equal as JSON, but for the rounding of fractions."""
    if isinstance(expected, dict) and isinstance(got, dict):
        return expected.keys() == got.keys() and all(
            matches(v, got[k]) for k, v in expected.items()
        )
    if isinstance(expected, list) and isinstance(got, list):
        return len(expected) == len(got) and all(map(matches, expected, got))
    kinds = {type(expected), type(got)}
    if float in kinds and kinds <= {int, float}:
        try:
            return math.isclose(expected, got, rel_tol=1e-9, abs_tol=1e-12)
        except OverflowError:
            return False
    return len(kinds) == 1 and bool(expected == got)
