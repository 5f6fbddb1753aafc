"""JSON replies, and tool calls written as JSON for models that make no native ones."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from apps.core import payloads
from apps.core.errors import Invalid
from apps.inference.chat_types import Call, Malformed, Message, Reply, Tool

_WRAPPED = re.compile(r"(?:<think>.*?</think>)?\s*(?:```(?:json)?)?(.*?)(?:```)?", re.DOTALL)
_TEXT = {"type": "string"}
# A small model copies the form of its earlier replies, so answering is one more tool.
_ANSWER = Tool(
    "final_answer",
    "Give the user your answer, which ends the task.",
    {"type": "object", "properties": {"answer": _TEXT}, "required": ["answer"]},
)
_HOW = """\
Each of your replies is one JSON object that calls one tool:
{"thought": "why, in one sentence", "action": {"tool": "NAME", "arguments": {…}}}"""
# Without it, a small model that has the answer goes on calling tools.
_REMINDER = """\
The task was: "{}"
In "thought", write a sentence on what this result tells you. If it answers the task, or the task \
is done, call final_answer."""


def parse(text: str) -> Any:
    """Servers that do not enforce a schema let a model think aloud first, or fence its JSON."""
    inner = _WRAPPED.fullmatch(text.strip())
    try:
        return payloads.loads(inner[1] if inner else text)
    except Invalid:
        raise Malformed("is not valid JSON") from None


def fitting(text: str, schema: dict[str, Any]) -> Any:
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match
    from referencing import Registry

    value = parse(text)
    if error := best_match(Draft202012Validator(schema, registry=Registry()).iter_errors(value)):
        rule = payloads.shorten(f"{error.validator} {json.dumps(error.validator_value)}", 200)
        raise Malformed(f"does not fit its schema: {error.json_path[:100]} breaks {rule}")
    return value


def action_schema(tools: Sequence[Tool]) -> dict[str, Any]:
    calls = [record(tool={"const": t.name}, arguments=_embeddable(t)) for t in (*tools, _ANSWER)]
    return record(thought=_TEXT | {"maxLength": 400}, action={"anyOf": calls})


def action_in(text: str, new_id: Callable[[], str]) -> Reply:
    """Whether the tool exists and takes these arguments is for the caller to say, as natively."""
    value = parse(text)
    match value:
        case {"action": {"tool": _ANSWER.name, "arguments": {"answer": str(answer)}}}:
            if answer.strip():
                return Reply(answer)
        case {"action": {"tool": str(name), "arguments": dict(given)}} if name != _ANSWER.name:
            return Reply(str(value.get("thought") or ""), [Call(new_id(), name, given)])
    raise Malformed("has no `action` with a tool and its arguments")


def thoughts_to(hear: Callable[[str], None]) -> Callable[[str], None]:
    """Takes the pieces of a JSON reply, and passes on those of its `thought`."""
    from pydantic_core import from_json

    text, told, is_over = "", 0, False

    def take(piece: str) -> None:
        nonlocal text, told, is_over
        value = None
        if not is_over:
            text += piece
            with suppress(ValueError):
                value = from_json(text.encode(errors="replace"), allow_partial="trailing-strings")
        thought = value.get("thought") if isinstance(value, dict) else None
        new = thought[told:] if isinstance(thought, str) else ""
        told += len(new)
        is_over = len(text) > 10_000 or (told > 0 and isinstance(value, dict) and len(value) > 1)
        hear(new)

    return take


def plain(messages: Sequence[Message], tools: Sequence[Tool]) -> list[Message]:
    """The conversation without tool roles, and with no role twice in a row."""
    names: dict[str, str] = {}
    turns = []
    for message in messages:
        role, text = message["role"], message.get("content") or ""
        if role == "tool":
            name = names.get(message["tool_call_id"], "the tool")
            turns.append(("user", f"Result of {name}:\n{text}"))
        elif calls := message.get("tool_calls"):
            for call in calls:
                name = names[call["id"]] = call["function"]["name"]
                action = {"tool": name, "arguments": json.loads(call["function"]["arguments"])}
                turns.append((role, _dumps({"thought": text, "action": action})))
        elif role == "assistant" and tools:
            action = {"tool": _ANSWER.name, "arguments": {"answer": text}}
            turns.append((role, _dumps({"thought": "", "action": action})))
        else:
            turns.append((role, text))
    if tools:
        if messages and messages[-1]["role"] == "tool":
            asked = next((text for role, text in turns if role == "user"), "")
            turns.append(("user", _REMINDER.format(payloads.shorten(asked, 300))))
        listed = "\n".join(map(_described, (*tools, _ANSWER)))
        after = next((i for i, (role, _text) in enumerate(turns) if role != "system"), len(turns))
        turns.insert(after, ("system", f"Your tools:\n{listed}\n\n{_HOW}"))
    joined: list[Message] = []
    for role, text in turns:
        if joined and joined[-1]["role"] == role:
            joined[-1]["content"] += f"\n\n{text}"
        else:
            joined.append({"role": role, "content": text})
    return joined


def _described(tool: Tool) -> str:
    """A signature where that says it all, which is a third of the schema's length."""
    required = tool.parameters.get("required") or []
    arguments = []
    for name, schema in (tool.parameters.get("properties") or {}).items():
        rest = dict(schema) if isinstance(schema, dict) else {}
        rest.pop("title", None)
        about = rest.pop("description", "")
        shape = rest["type"] if rest.keys() == {"type"} else _dumps(rest)
        mark = "" if name in required else "?"
        arguments.append(f"{name}{mark}: {shape}" + (f" /* {about} */" if about else ""))
    shared = tool.parameters.get("$defs")
    where = f" Definitions: {_dumps(shared)}" if shared else ""
    return f"- {tool.name}({', '.join(arguments)}): {' '.join(tool.description.split())}{where}"


def _embeddable(tool: Tool) -> dict[str, Any]:
    # A reference would point at the root of the schema that this one is put into.
    if not tool.parameters or "$ref" in payloads.strings(tool.parameters):
        return {"type": "object"}
    return {name: value for name, value in tool.parameters.items() if name != "$schema"}


def record(**properties: Any) -> dict[str, Any]:
    """The schema of an object with exactly these fields, which a model writes in this order."""
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties} | closed


def _dumps(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
