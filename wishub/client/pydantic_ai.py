"""Put a Pydantic AI agent under a hub. The manual is ``docs/frameworks.md``."""

try:
    from ._adapters.pydantic_ai import gate
except ModuleNotFoundError as _error:
    raise ImportError(
        f"{__name__} needs an extra ({_error}): pip install 'wishub[pydantic-ai]'"
    ) from None

__all__ = ["gate"]
