"""Tool results: what the model is told, and what the hub is told."""

from collections.abc import Sequence
from typing import Any

from .._proposal import Proposal
from .._records import Json
from .jsonrpc import member
from .upstream import UpstreamFailed

UNDO = "wishub/undo"


def not_run(reason: str) -> Json:
    return _tool_error(f"this call has not run. {reason}")


def unanswered(failure: UpstreamFailed) -> Json:
    if not failure.may_have_arrived:
        return not_run(str(failure))
    return _tool_error(
        f"this call may or may not have run, so check before repeating it. {failure}"
    )


def _tool_error(text: str) -> Json:
    """A tool error, because clients show those to the model and often hide protocol errors."""
    content = [{"type": "text", "text": f"WisHub: {text}"}]
    # Clients of the 2026 protocol refuse a result without its type; older ones ignore it.
    result = {"content": content, "isError": True, "resultType": "complete"}
    return {"jsonrpc": "2.0", "result": result}


def why_pending(proposal: Proposal) -> str:
    reason = {
        "paused": "The run is paused",
        "taken_over": "A person has taken over the run",
    }.get(proposal.run.status, "It is pending a person's approval")
    return (
        f"{reason}: {proposal.url} Tell the user, then repeat the call with exactly the same "
        "arguments. That joins this request and does not ask again."
    )


def add_notes(response: Json, notes: Sequence[str]) -> None:
    lines = [f"WisHub: {note}" for note in notes]
    result, error = response.get("result"), response.get("error")
    if lines and isinstance(result, dict):
        content = result.get("content")
        added = [{"type": "text", "text": line} for line in lines]
        result["content"] = [*content, *added] if isinstance(content, list) else added
    elif lines and isinstance(error, dict):
        error["message"] = "\n".join([str(error.get("message", "")), *lines])


def needs_input(response: Json) -> bool:
    return bool(member(response, "result", "resultType") == "input_required")


def outcome(response: Json) -> Json:
    """What to report: the output and any undo that the server named, or else the error."""
    output, error = _output_or_error(response)
    if error is not None:
        return {"error": error}
    undo = member(response, "result", "_meta", UNDO)
    tool, arguments = member(undo, "tool"), member(undo, "arguments") or {}
    if isinstance(tool, str) and isinstance(arguments, dict):
        return {"output": output, "undo": {"tool": tool, "arguments": arguments}}
    return {"output": output}


def _output_or_error(response: Json) -> tuple[Any, str | None]:
    result = response.get("result")
    if not isinstance(result, dict):
        return None, str(member(response, "error", "message") or "The server sent no result.")
    content = result.get("content")
    texts = [member(each, "text") for each in content] if isinstance(content, list) else []
    text = "\n".join(each for each in texts if isinstance(each, str))
    if result.get("isError"):
        return None, text or "The tool reported an error."
    # Plain text reads best in the live view, where it is all that the model was given.
    only_text = texts and all(isinstance(each, str) for each in texts)
    if only_text and result.get("structuredContent") in (None, {"content": text}, {"result": text}):
        return text, None
    return result, None
