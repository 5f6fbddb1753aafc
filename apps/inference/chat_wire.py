"""One streamed request to the chat server."""

import email.utils
import json
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache
from typing import Any

from django.conf import settings

from apps.core import payloads
from apps.inference.chat_types import Malformed, Usage
from apps.safety import storage

_LONGEST_REPLY = 1_000_000
_CHARACTERS_PER_TOKEN = 4


class Failure(Exception):
    """The message completes "The model's server…"."""

    def __init__(self, message: str, status: int = 0, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.status, self.retry_after = status, retry_after

    @property
    def may_pass(self) -> bool:
        return self.status in (0, 408, 409, 429) or (self.status >= 500 and self.status != 501)


@dataclass
class Received:
    text: str = ""
    # By index: `name`, and the text of its `arguments`.
    calls: dict[Any, dict[str, str]] = field(default_factory=dict)
    finish_reason: str = ""
    size: int = 0
    tokens: tuple[int, int] | None = None


def send(body: dict[str, Any], hear: Callable[[str], None], usage: Usage) -> Received:
    """`hear` is called for every chunk, with its text or with none. It may raise to hang up."""
    received, deadline = Received(), time.monotonic() + settings.WISHUB_LLM_SECONDS
    chunks = _chunks(body)
    try:
        for chunk in chunks:
            try:
                said = _add(received, chunk)
            except (AttributeError, KeyError, TypeError, ValueError, OverflowError):
                raise Malformed("is not a chat completion") from None
            hear(said)
            if received.size > _LONGEST_REPLY:
                raise Malformed("does not end")
            if time.monotonic() > deadline and not received.finish_reason:
                raise _too_slow()
    finally:
        chunks.close()
        _count(usage, body, received)
    if received.finish_reason == "length":
        raise Malformed("was cut off at the model's length limit")
    if not received.finish_reason:
        raise Malformed("ended before it was complete")
    return received


def _chunks(body: dict[str, Any]) -> Generator[Any, None, None]:
    import httpx2
    import openai

    client = _client(settings.WISHUB_LLM_URL, settings.WISHUB_LLM_KEY)
    try:
        with client.chat.completions.create(
            **body, stream=True, timeout=settings.WISHUB_LLM_SECONDS
        ) as stream:
            yield from _read(stream)
    except openai.APIStatusError as error:
        status = error.status_code
        # These two tend to quote a part of the key.
        why = "Check WISHUB_LLM_KEY." if status in (401, 403) else _complaint(error.body)
        wait = _seconds(error.response.headers.get("retry-after", ""))
        raise Failure(f"answered {status}. {why}".strip(), status, wait) from None
    except (openai.APITimeoutError, httpx2.TimeoutException):
        raise _too_slow() from None
    except (openai.APIConnectionError, httpx2.HTTPError, httpx2.InvalidURL):
        raise Failure("could not be reached, or hung up. Check WISHUB_LLM_URL.") from None
    except openai.APIError as error:
        raise Failure(f"gave up. {_complaint(error.body)}".strip()) from None
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise Malformed("is not a chat completion") from None


def _read(stream: Any) -> Iterator[Any]:
    if "json" in stream.response.headers.get("content-type", "").partition(";")[0]:
        # Some gateways ignore `stream`.
        whole = json.loads(stream.response.read())
        for choice in whole.get("choices") or ():
            choice.setdefault("finish_reason", "stop")
        yield whole
    else:
        yield from (chunk.to_dict(warnings=False) for chunk in stream)


@cache
def _client(url: str, key: str) -> Any:
    import openai

    base = url.rstrip("/").removesuffix("/chat/completions")
    # Without a key of its own the library would send OPENAI_API_KEY to this server.
    return openai.OpenAI(base_url=base, api_key=key or "none", max_retries=0)


def _add(received: Received, chunk: Any) -> str:
    if counted := chunk.get("usage"):
        read, written = (int(counted[f"{side}_tokens"]) for side in ("prompt", "completion"))
        if 0 <= read < 10**9 and 0 <= written < 10**9:
            received.tokens = read, written
    if not chunk.get("choices"):
        return ""
    choice = chunk["choices"][0]
    delta = choice.get("delta") or choice.get("message") or {}
    text = delta.get("content") or delta.get("refusal") or ""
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
    received.finish_reason = choice.get("finish_reason") or received.finish_reason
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
    return Failure(f"did not answer within {settings.WISHUB_LLM_SECONDS} s (WISHUB_LLM_SECONDS).")
