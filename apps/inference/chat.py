"""Chat completions from any OpenAI-compatible server."""

import json
import re
import secrets
from collections.abc import Callable, Sequence
from dataclasses import replace
from time import sleep
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _

from apps.core import payloads
from apps.inference import chat_json, chat_wire
from apps.inference.chat_json import record
from apps.inference.chat_types import Call, ChatError, Malformed, Message, Reply, Tool, Usage

__all__ = [
    "Call",
    "ChatError",
    "Message",
    "Reply",
    "Tool",
    "Usage",
    "advice",
    "complete",
    "is_set",
    "message_of",
    "record",
    "result_of",
]

_TRIES = 4
_FIRST_WAIT = 0.5
_LONGEST_WAIT = 60
_TOO_LONG = re.compile(
    r"context[ _-](length|size|window)|(prompt|input) is too long", re.IGNORECASE
)
# Where a server has no parser for a model's reasoning, it comes as the start of the text.
_THOUGHTS = re.compile(r"\A\s*<think>.*?</think>\s*", re.DOTALL)

# By server and model: whether it makes native tool calls. `auto` finds out once in each process.
_is_native: dict[tuple[str, str], bool] = {}


def is_set() -> bool:
    return bool(settings.WISHUB_LLM_URL and settings.WISHUB_LLM_MODEL)


def advice() -> str:
    return _(
        "No model is set. Set WISHUB_LLM_URL and WISHUB_LLM_MODEL to an OpenAI-compatible server "
        "and its model, and WISHUB_LLM_KEY if it needs one, then restart the hub."
    )


def complete(
    messages: Sequence[Message],
    *,
    tools: Sequence[Tool] = (),
    schema: dict[str, Any] | None = None,
    model: str = "",
    on_text: Callable[[str], None] | None = None,
) -> Reply:
    """The model's next turn: text, calls of these tools, or a `value` that fits `schema`.

    With a schema the tools are only described. `on_text` gets the text and reasoning as they come,
    also of a try that is then repeated, and an empty text for any other sign of life. What it
    raises ends the request. Raises `ChatError`. Never call it inside a transaction.
    """
    if not is_set():
        raise ChatError(advice())
    request = _Request(messages, tools, schema, model, on_text or (lambda text: None))
    return replace(request.reply(), usage=request.usage)


def message_of(reply: Reply) -> Message:
    """The reply as the next message of its conversation."""
    calls = [
        {
            "id": call.id,
            "type": "function",
            "function": {"name": call.name, "arguments": json.dumps(call.arguments)},
        }
        for call in reply.calls
    ]
    return {"role": "assistant", "content": reply.text} | ({"tool_calls": calls} if calls else {})


def result_of(call_id: str, text: str) -> Message:
    return {"role": "tool", "tool_call_id": call_id, "content": text}


class _Request:
    def __init__(
        self,
        messages: Sequence[Message],
        tools: Sequence[Tool],
        schema: dict[str, Any] | None,
        model: str,
        hear: Callable[[str], None],
    ) -> None:
        self.usage = Usage()
        self._messages, self._tools, self._schema, self._hear = list(messages), tools, schema, hear
        self._model = model or settings.WISHUB_LLM_MODEL
        self._server = (settings.WISHUB_LLM_URL, self._model)
        self._sends_schema = True
        self._may_drop_tools = False

    def reply(self) -> Reply:
        for tries in range(1, _TRIES + 1):
            wait = _FIRST_WAIT * 2 ** (tries - 1)
            try:
                return self._try()
            except Malformed as flaw:
                cause, wait = f"The model's reply {flaw}.", 0
                correction = f"Your last reply {flaw}. Reply again, briefly."
                self._messages.append({"role": "user", "content": correction})
            except chat_wire.Failure as failure:
                cause = f"The model's server {failure}"
                wait = wait if failure.retry_after is None else failure.retry_after
                if not failure.may_pass:
                    raise ChatError(cause, self.usage) from None
                if wait > _LONGEST_WAIT:
                    raise ChatError(f"{cause} It asks to wait {wait:.0f} s.", self.usage) from None
            if tries < _TRIES:
                sleep(wait)
                self._hear("")
        raise ChatError(f"{cause} It was tried {_TRIES} times.", self.usage)

    def _try(self) -> Reply:
        if self._schema is not None:
            return self._as_value(self._schema)
        if not self._tools:
            return self._natively()
        mode, known = settings.WISHUB_LLM_TOOL_CALLS, _is_native.get(self._server)
        if mode == "native" or (mode == "auto" and known):
            return self._natively()
        return self._as_action(self._hear) if mode == "json" or known is False else self._find_out()

    def _find_out(self) -> Reply:
        try:
            reply = self._natively()
        except chat_wire.Failure as failure:
            if not _refuses(failure, "tool"):
                raise
            reply = self._as_action(self._hear)
            _is_native[self._server] = False
            return reply
        if reply.calls:
            _is_native[self._server] = True
            return reply
        if not self._may_drop_tools:
            return reply
        # Either it needs no tool, or its server dropped them and it has made its answer up.
        try:
            second = self._as_action(lambda text: self._hear(""))
        except Malformed:
            return reply
        except chat_wire.Failure as failure:
            if failure.may_pass:
                raise
            return reply
        if second.calls:
            _is_native[self._server] = False
            self._hear(f"\n\n{second.text}")
        return second if second.calls else reply

    def _natively(self) -> Reply:
        if self._tools:
            tools = [_as_function(tool) for tool in self._tools]
            received = self._send(self._messages, self._hear, tools=tools)
        else:
            received = self._send(chat_json.plain(self._messages, ()), self._hear)
        # Other servers refuse tools that their model cannot call.
        self._may_drop_tools = received.is_from_llama_cpp
        text, calls = _THOUGHTS.sub("", received.text), []
        for call in received.calls.values() if self._tools else ():
            arguments = chat_json.parse(call["arguments"].strip() or "{}")
            if not call["name"] or not isinstance(arguments, dict):
                raise Malformed("has a tool call without a name or an object of arguments")
            calls.append(Call(_new_id(), call["name"], arguments))
        if not calls and not text.strip():
            raise Malformed("is empty")
        return Reply(text, calls)

    def _as_action(self, hear: Callable[[str], None]) -> Reply:
        schema = chat_json.action_schema(self._tools)
        text = self._json(self._messages, schema, chat_json.thoughts_to(hear))
        return chat_json.action_in(text, _new_id)

    def _as_value(self, schema: dict[str, Any]) -> Reply:
        # Last, so that a server's cache of the conversation so far still fits.
        ask = (
            f"This time, reply with one JSON value that fits this schema: {payloads.dumps(schema)}"
        )
        text = self._json([*self._messages, {"role": "user", "content": ask}], schema, self._hear)
        return Reply(text, value=chat_json.fitting(text, schema))

    def _json(
        self, messages: list[Message], schema: dict[str, Any], hear: Callable[[str], None]
    ) -> str:
        plain = chat_json.plain(messages, self._tools)
        if self._sends_schema:
            form = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
            try:
                return self._send(plain, hear, response_format=form).text
            except chat_wire.Failure as failure:
                if not _refuses(failure, "schema"):
                    raise
                self._sends_schema = False
        return self._send(plain, hear).text

    def _send(
        self, messages: list[Message], hear: Callable[[str], None], **more: Any
    ) -> chat_wire.Received:
        body = payloads.storable({"model": self._model, "messages": messages} | more)
        counted = body | {"stream_options": {"include_usage": True}}
        try:
            return chat_wire.send(counted, hear, self.usage)
        except chat_wire.Failure as failure:
            if failure.status not in (400, 422) or "stream_options" not in str(failure):
                raise
        return chat_wire.send(body, hear, self.usage)


def _as_function(tool: Tool) -> dict[str, Any]:
    # MCP lets a tool with no arguments leave `properties` out, and OpenAI refuses that.
    parameters = {"type": "object", "properties": {}} | tool.parameters
    return {"type": "function", "function": vars(tool) | {"parameters": parameters}}


def _refuses(failure: chat_wire.Failure, feature: str) -> bool:
    if _TOO_LONG.search(str(failure)):
        return False
    # llama.cpp answers 500 to what it does not support.
    is_named = failure.status == 500 and feature in str(failure).lower()
    return failure.status in (400, 422, 501) or is_named


def _new_id() -> str:
    # Our own, since servers repeat theirs. Mistral's takes exactly nine letters and digits.
    return secrets.token_hex(5)[:9]
