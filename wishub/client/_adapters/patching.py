"""Getting between a framework and its tools.

The frameworks' own hooks belong to one agent, and miss the agents and tools that it reaches while
it runs. So the adapters wrap the functions that every run goes through. Outside an invocation of a
gated agent, a wrapper only passes the call on.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any


def wrap(owner: object, name: str, wrapper: Callable[..., Any]) -> None:
    """Send calls of ``owner.name`` to ``wrapper``, with the original as the first argument."""
    # If a release has renamed it, this raises, and no agent is taken for gated.
    original = getattr(owner, name)
    if hasattr(original, "_wishub_original"):
        return

    def plain(*args: Any, **kwargs: Any) -> Any:
        return wrapper(original, *args, **kwargs)

    async def awaiting(*args: Any, **kwargs: Any) -> Any:
        return await wrapper(original, *args, **kwargs)

    replacement = awaiting if inspect.iscoroutinefunction(original) else plain
    functools.update_wrapper(replacement, original)
    replacement.__dict__["_wishub_original"] = original
    setattr(owner, name, replacement)


def unwrapped(function: Callable[..., Any]) -> Callable[..., Any]:
    return getattr(function, "_wishub_original", function)
