"""Code or prose from a model, in whatever form it chose to reply."""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from markdown_it import MarkdownIt

from apps.core import payloads
from apps.inference import chat, chat_json
from apps.inference.chat_types import Malformed

_THOUGHTS = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
_FENCED = re.compile(r"(`{3,})(?:markdown|md|text)?[ \t]*\n(.*)\n\1", re.DOTALL)
_FRONT_MATTER = re.compile(r"\A---\n[\w-]+:.*?\n---\n", re.DOTALL)
_PROSE_KEYS = ("instructions", "body", "explanation", "text", "content")
# Reasoning is heard like text, and a block that comes later than this may be a mere sketch.
_LONGEST_PREAMBLE = 200


class _Enough(Exception):
    pass


def quoted(value: Any, length: int = 600) -> str:
    """As JSON on one line, so that it cannot pass for a part of the prompt."""
    return payloads.shorten(json.dumps(value, ensure_ascii=False), length)


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.strip()}\n{fence}"


def ask_for_code(messages: Sequence[chat.Message]) -> str | None:
    """A small model goes on to explain its code at length, so this hangs up once it has it."""
    heard = ""

    def hear(piece: str) -> None:
        nonlocal heard
        heard += piece
        if "`" in piece and 0 <= heard.find("```") <= _LONGEST_PREAMBLE:
            end = heard.find("\n```", heard.find("```"))
            if end > 0 and (code := code_in(heard[: end + 4])):
                raise _Enough(code)

    try:
        return code_in(chat.complete(messages, on_text=hear).text)
    except _Enough as enough:
        return str(enough)


def code_in(reply: str) -> str | None:
    """The last Python in it that defines `run`, without any calls that show it off."""
    text = _THOUGHTS.sub("", payloads.storable(reply)).strip()
    for source in reversed([text, *_blocks(text)]):
        for each in (*payloads.strings(value_in(source)), source):
            for inner in (each, *_blocks(each)):
                if code := _defining_run(inner):
                    return code
    return None


def prose_in(reply: str) -> str:
    text = _THOUGHTS.sub("", payloads.storable(reply)).replace("\r\n", "\n").strip()
    if isinstance(value := value_in(text), dict):
        text = next((value[k] for k in _PROSE_KEYS if isinstance(value.get(k), str)), "").strip()
    opening, _colon, rest = text.partition(":\n")
    for each in (text, rest.strip() if "\n" not in opening else ""):
        if whole := _FENCED.fullmatch(each):
            text = whole[2]
            break
    return str(payloads.storable(_FRONT_MATTER.sub("", text).strip()))


def value_in(reply: str, default: Any = None) -> Any:
    """The JSON that is the whole reply, or its only fenced block."""
    blocks = list(_blocks(reply))
    for text in (reply, *blocks) if len(blocks) == 1 else (reply,):
        with suppress(Malformed):
            return payloads.storable(chat_json.parse(text))
    return default


def _blocks(text: str) -> Iterator[str]:
    # Parsing takes seconds for a reply that a model has filled with short lines.
    if "```" not in text and "~~~" not in text:
        return iter(())
    tokens = MarkdownIt("commonmark").disable("html_block").parse(text)
    return (token.content for token in tokens if token.type == "fence")


def _defining_run(source: str) -> str | None:
    source = source.replace("\r\n", "\n").replace("\r", "\n")
    try:
        body = ast.parse(source).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    runs = [n for n in body if isinstance(n, ast.FunctionDef) and n.name == "run"]
    if not runs:
        return None
    kept = body[: body.index(runs[-1]) + 1]
    for node in body[len(kept) :]:
        calls_run = any(isinstance(n, ast.Name) and n.id == "run" for n in ast.walk(node))
        if calls_run and not isinstance(node, ast.FunctionDef | ast.ClassDef):
            break
        kept.append(node)
    return "\n".join(source.split("\n")[: kept[-1].end_lineno]).strip() + "\n"
