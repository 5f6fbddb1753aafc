"""Finds the setting that a misspelt name was meant for."""

import os
from collections.abc import Iterable
from difflib import get_close_matches

from django.conf import settings

from apps.configuration.kinds import PREFIX

# Read by the client, the terminal commands and the Compose file.
_OTHERS = frozenset({"URL", "KEY", "API_KEY", "PUBLIC_KEY", "BIND"})


def nearest(name: str, known: Iterable[str]) -> str:
    return next(iter(get_close_matches(name, known, n=1, cutoff=0.5)), "")


def unknown_variables() -> dict[str, str]:
    """The `WISHUB_` variables that nothing reads, each with the nearest real one, if any."""
    known = {key.upper() for key in settings.WISHUB_SETTINGS}
    names = sorted(name.removeprefix(PREFIX) for name in os.environ if name.startswith(PREFIX))
    return {
        PREFIX + name: (near := nearest(name.upper(), known)) and PREFIX + near
        for name in names
        if name not in known | _OTHERS and not name.startswith("TEST_")
    }
