"""Put a LangChain agent or a LangGraph graph under a hub. The manual is ``docs/frameworks.md``."""

try:
    from ._adapters.langchain import gate
except ModuleNotFoundError as _error:
    raise ImportError(
        f"{__name__} needs an extra ({_error}): pip install 'wishub[langchain]'"
    ) from None

__all__ = ["gate"]
