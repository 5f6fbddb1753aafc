"""Asking the model within a turn: the caps, its reasoning in the run, and what it cost."""

import re
import time
from decimal import Decimal
from typing import Any

from django.conf import settings

from apps.budgets import spending
from apps.inference import chat
from apps.runner import toolbox
from apps.runner.turns import Turn

_BATCH_SECONDS = 2
# A secret that was split over two events would be masked in neither.
_UP_TO_A_SENTENCE_END = re.compile(r".{40,}(?:\D[.!?]\s|[。！？])", re.DOTALL)


class GiveUp(Exception):
    """The task fails with this message, and another attempt would do no better."""


def next_step(turn: Turn, reminder: str = "") -> chat.Reply:
    reasoning = _Reasoning(turn)
    reply = _ask(turn, reminder, None, reasoning)
    reasoning.flush(besides="" if reply.calls else reply.text)
    return reply


def value(turn: Turn, question: str, schema: dict[str, Any]) -> tuple[Any, chat.Usage]:
    """A question beside the conversation, which leaves no trace in it."""
    reply = _ask(turn, question, schema, _Reasoning(turn, is_shown=False))
    return reply.value, reply.usage


def _ask(turn: Turn, aside: str, schema: Any, reasoning: "_Reasoning") -> chat.Reply:
    messages = turn.state.messages + ([{"role": "user", "content": aside}] if aside else [])
    spent = turn.run.model_cost - Decimal(turn.state.uncounted_cost)
    if spent and spent >= (cap := settings.WISHUB_HOSTED_USD):
        raise GiveUp(f"It spent ${spent:.4f}, and its cap is ${cap} (WISHUB_HOSTED_USD).")
    if budget := spending.used_up(turn.run):
        raise GiveUp(f"The budget of {budget} is used up until midnight UTC.")
    try:
        reply = chat.complete(messages, tools=toolbox.offered(), schema=schema, on_text=reasoning)
    except chat.ChatError as error:
        _report(turn, error.usage)
        raise GiveUp(str(error)) from None
    _report(turn, reply.usage)
    return reply


def _report(turn: Turn, usage: chat.Usage) -> None:
    if usage.input_tokens or usage.output_tokens:
        facts = {"cost": float(usage.cost), "model": settings.WISHUB_LLM_MODEL}
        turn.note("usage", data=vars(usage) | facts)


class _Reasoning:
    """Passes text on to the run in batches, and hangs up if the task has ended meanwhile."""

    def __init__(self, turn: Turn, *, is_shown: bool = True) -> None:
        self._turn, self._is_shown = turn, is_shown
        self._text, self._since = "", time.monotonic()

    def __call__(self, piece: str) -> None:
        self._text += piece if self._is_shown else ""
        if time.monotonic() - self._since >= _BATCH_SECONDS:
            self._since = time.monotonic()
            self._turn.look()
            if whole := _UP_TO_A_SENTENCE_END.match(self._text):
                self._text = self._text[whole.end() :]
                self._send(whole[0])

    def flush(self, *, besides: str) -> None:
        self._send(self._text.removesuffix(besides))

    def _send(self, text: str) -> None:
        if text.strip():
            self._turn.note("reasoning", text.strip())
