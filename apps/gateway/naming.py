"""Serving a skill under a name other than the one in its document."""

import copy

from apps.wisunits.models import Version


def renamed(version: Version, name: str) -> Version:
    """A copy, never saved. Clients refuse a skill whose frontmatter and address disagree."""
    other = copy.copy(version)
    other.document = version.document | {"name": name}
    return other
