"""Finding the words that title a run."""

from collections.abc import Mapping
from typing import Any

_ROLES = ("user", "human", "assistant", "ai", "system")
_FROM_USER = ("user", "human", "text", "input_text")


def prompt_text(prompt: Any) -> str:
    """The text of a prompt, or of the last user message in a history, in any framework's shape."""
    if isinstance(prompt, str):
        return prompt
    if isinstance(prompt, tuple) and len(prompt) == 2 and prompt[0] in _ROLES:
        return prompt_text({"role": prompt[0], "content": prompt[1]})
    if isinstance(prompt, list | tuple):
        return next(filter(None, map(prompt_text, reversed(prompt))), "")
    fields = prompt if isinstance(prompt, Mapping) else getattr(prompt, "__dict__", {})
    if (fields.get("role") or fields.get("type") or "user") not in _FROM_USER:
        return ""
    for name in ("messages", "content", "text", "input", "question", "query"):
        if fields.get(name):
            return prompt_text(fields[name])
    return ""
