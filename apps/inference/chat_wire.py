"""One streamed request to the chat server."""

import email.utils
import json
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache
from itertools import chain
from typing import Any

from django.conf import settings

from apps.core import payloads
from apps.inference.chat_types import Malformed, Usage
from apps.safety import storage

_LONGEST_REPLY = 1_000_000
_LONGEST_EVENT = 8 << 20
_CHARACTERS_PER_TOKEN = 4
_CUT_SHORT = {
    "": "ended before it was complete",
    "error": "ended before it was complete",
    "length": "was cut off at the model's length limit",
    "content_filter": "was cut off by its server's content filter",
}
# Stands for a chunk, after the last of a reply that came in full.
_DONE = object()


class Failure(Exception):
    """The message completes "The model's server…"."""

    def __init__(self, message: str, status: int = 0, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.status, self.retry_after = status, retry_after

    @property
    def may_pass(self) -> bool:
        return self.status in (0, 408, 409, 429) or (self.status >= 500 and self.status != 501)


class _Silence(Failure):
    """The server has not complained, but says no more."""


@dataclass
class Received:
    text: str = ""
    # By index: `name`, and the text of its `arguments`.
    calls: dict[Any, dict[str, str]] = field(default_factory=dict)
    finish_reason: str = ""
    size: int = 0
    tokens: tuple[int, int] | None = None
    is_from_llama_cpp: bool = False


def send(body: dict[str, Any], hear: Callable[[str], None], usage: Usage) -> Received:
    """`hear` is called for every sign of life, with text or with none. It may raise to hang up."""
    received, deadline = Received(), time.monotonic() + settings.WISHUB_LLM_SECONDS
    chunks = _chunks(body)
    try:
        for chunk in chunks:
            if chunk is _DONE:
                received.finish_reason = received.finish_reason or "stop"
                break
            try:
                said = _add(received, chunk)
            except (AttributeError, LookupError, TypeError, ValueError, OverflowError):
                raise Malformed("is not a chat completion") from None
            hear(said)
            if received.size > _LONGEST_REPLY:
                raise Malformed("does not end")
            if time.monotonic() > deadline:
                raise _too_slow()
    except _Silence:
        # After its finish reason, a reply lacks at most its count of tokens.
        if not received.finish_reason:
            raise
    finally:
        chunks.close()
        _count(usage, body, received)
    if flaw := _CUT_SHORT.get(received.finish_reason):
        raise Malformed(flaw)
    return received


def _chunks(body: dict[str, Any]) -> Generator[Any, None, None]:
    import httpx2
    import openai

    client = _client(settings.WISHUB_LLM_URL, settings.WISHUB_LLM_KEY)
    try:
        with client.chat.completions.with_streaming_response.create(
            **body, stream=True, timeout=settings.WISHUB_LLM_SECONDS
        ) as response:
            yield from _read(response.iter_bytes())
    except openai.APIStatusError as error:
        status = error.status_code
        # These two tend to quote a part of the key.
        why = "Check WISHUB_LLM_KEY." if status in (401, 403) else _complaint(error.body)
        wait = _seconds(error.response.headers.get("retry-after", ""))
        raise Failure(f"answered {status}. {why}".strip(), status, wait) from None
    except (openai.APITimeoutError, httpx2.TimeoutException):
        raise _too_slow() from None
    except (openai.APIConnectionError, httpx2.HTTPError, httpx2.InvalidURL):
        raise _Silence("could not be reached, or hung up. Check WISHUB_LLM_URL.") from None
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise Malformed("is not a chat completion") from None


def _read(pieces: Iterator[bytes]) -> Iterator[Any]:
    """Chunks, with an empty one for each piece.

    The library's reader passes over keep-alives, so no deadline would be checked during them, and
    over llama.cpp's `error:` lines.
    """
    start = b""
    while not start and (piece := next(pieces, None)) is not None:
        start = piece.lstrip()
        yield {}
    # Some gateways ignore `stream`, and their content type is no guide.
    yield from (_whole if start.startswith(b"{") else _events)(chain([start], pieces))


def _whole(pieces: Iterable[bytes]) -> Iterator[Any]:
    text = bytearray()
    for piece in pieces:
        text += piece
        if len(text) > _LONGEST_EVENT:
            raise Malformed("does not end")
        yield {}
    yield json.loads(text)
    yield _DONE


def _events(pieces: Iterable[bytes]) -> Iterator[Any]:
    rest, data = b"", bytearray()
    for piece in chain(pieces, [b"\n\n"]):
        *lines, rest = (rest + piece).split(b"\n")
        for line in lines:
            name, _colon, value = line.strip().partition(b":")
            if name == b"data":
                data += value + b"\n"
            elif name == b"error":
                yield {"error": _json_or_text(value)}
            elif not line.strip() and (event := data.strip()):
                data.clear()
                yield _DONE if event == b"[DONE]" else json.loads(event)
        if len(rest) + len(data) > _LONGEST_EVENT:
            raise Malformed("does not end")
        yield {}


def _json_or_text(value: bytes) -> Any:
    with suppress(ValueError):
        return json.loads(value)
    return value.decode(errors="replace")


@cache
def _client(url: str, key: str) -> Any:
    import openai

    base = url.rstrip("/").removesuffix("/chat/completions")
    # Without a key of its own the library would send OPENAI_API_KEY to this server.
    return openai.OpenAI(base_url=base, api_key=key or "none", max_retries=0)


def _add(received: Received, chunk: Any) -> str:
    if error := chunk.get("error"):
        raise Failure(f"gave up. {_complaint(error)}".strip())
    counted = chunk.get("usage") or {}
    match counted.get("prompt_tokens"), counted.get("completion_tokens"):
        case int(read), int(written) if 0 <= read < 10**9 and 0 <= written < 10**9:
            # Zeros are how some servers say that they do not count.
            received.tokens = (read, written) if read or written else received.tokens
    received.is_from_llama_cpp |= "timings" in chunk
    if not chunk.get("choices"):
        return ""
    choice = chunk["choices"][0]
    delta = choice.get("delta") or choice.get("message") or {}
    text = delta.get("content") or delta.get("refusal") or ""
    if isinstance(text, list):
        text = "".join(part["text"] for part in text if part.get("type") == "text")
    said: str = (delta.get("reasoning_content") or delta.get("reasoning") or "") + text
    received.text += text
    received.size += len(said)
    for place, part in enumerate(delta.get("tool_calls") or ()):
        # Some servers give every call the same index, and only its id sets it apart.
        index = part.get("index", place)
        known = [key for key in received.calls if key[0] == index]
        key = (index, part["id"]) if part.get("id") else known[-1] if known else (index, "")
        call = received.calls.setdefault(key, {"name": "", "arguments": ""})
        function = part.get("function") or {}
        arguments = function.get("arguments") or ""
        arguments = arguments if isinstance(arguments, str) else json.dumps(arguments)
        call["name"] = call["name"] or str(function.get("name") or "")
        call["arguments"] += arguments
        received.size += len(arguments) + 1
    received.finish_reason = str(choice.get("finish_reason") or received.finish_reason)
    return said


def _count(usage: Usage, body: dict[str, Any], received: Received) -> None:
    if received.tokens:
        read, written = received.tokens
    elif received.size:
        # A guess, or a server that counts nothing would never reach a cost cap.
        sizes = len(json.dumps(body, ensure_ascii=False)), received.size
        read, written = (size // _CHARACTERS_PER_TOKEN + 1 for size in sizes)
    else:
        return
    usage.input_tokens += read
    usage.output_tokens += written
    price = read * settings.WISHUB_LLM_INPUT_USD + written * settings.WISHUB_LLM_OUTPUT_USD
    usage.cost += Decimal(price) / 10**6


def _complaint(body: Any) -> str:
    text = str((body.get("message") if isinstance(body, dict) else None) or body or "")
    if settings.WISHUB_LLM_KEY:
        text = text.replace(settings.WISHUB_LLM_KEY, "[key]")
    return payloads.shorten(" ".join(storage.hide(text[:10_000]).split()), 300)


def _seconds(retry_after: str) -> float | None:
    with suppress(ValueError):
        return max(0, float(retry_after))
    with suppress(ValueError):
        return max(0, email.utils.parsedate_to_datetime(retry_after).timestamp() - time.time())
    return None


def _too_slow() -> Failure:
    return _Silence(f"did not answer within {settings.WISHUB_LLM_SECONDS} s (WISHUB_LLM_SECONDS).")
