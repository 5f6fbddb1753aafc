"""Put an agent of the OpenAI Agents SDK under a hub. The manual is ``docs/frameworks.md``."""

try:
    from ._adapters.openai_agents import gate
except ModuleNotFoundError as _error:
    raise ImportError(
        f"{__name__} needs an extra ({_error}): pip install 'wishub[openai-agents]'"
    ) from None

__all__ = ["gate"]
