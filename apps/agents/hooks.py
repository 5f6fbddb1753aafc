"""What higher apps do when an agent changes. Each runs in the change's transaction."""

from collections.abc import Callable

from apps.agents.models import Agent
from apps.core.access import Caller

Hook = Callable[[Agent, Caller], None]

# The set of unverified tools, or one of their definitions, is no longer what it was.
unverified_tools_changed: list[Hook] = []
level_set: list[Hook] = []
deactivated: list[Hook] = []
