"""What people said, put into words for the model and told once."""

import json
from typing import Any

from apps.core import db
from apps.hooks.conversations import Conversation
from apps.runs import selectors
from apps.runs.models import Action, Message
from apps.runs.services import messages

_CAP = 10_000
_CUT = "… (cut)"
_SHOWN_INPUT = 4000


def after(lead: str, conversation: Conversation) -> str:
    """`lead`, then the unread messages that fit under the cap. The rest wait for the next event."""
    text = fitted(lead)
    for stale in reversed(conversation.runs):
        if not stale.has_messages:
            continue
        # Under the lock, or parallel calls would each tell the same message.
        with db.atomic():
            run = selectors.locked_run(conversation.actor, stale.pk)
            told = []
            unread = messages.unacknowledged(run)
            for message in unread:
                longer = f"{text}\n\n{_words(message)}".strip()
                if text and _length(longer) > _CAP:
                    break
                text = fitted(longer)
                told.append(message.pk)
            messages.acknowledge(actor=conversation.actor, run_id=run.pk, message_ids=told)
        if len(told) < len(unread):
            break
    return text


def on_approval(action: Action) -> str:
    who = action.decided_by or "A person"
    said = f" They said: {action.comment}" if action.comment else ""
    if action.edited:
        return (
            f"{who} edited this call to {action.tool} before approving it. It runs with "
            f"{_brief(action.whole_arguments())} instead. Do not repeat the original call.{said}"
        )
    return f"{who} approved this call to {action.tool}.{said}" if said else ""


def fitted(text: str, cap: int = _CAP) -> str:
    if _length(text) <= cap:
        return text
    kept = _units(text)[: 2 * (cap - len(_CUT))]
    return kept.decode("utf-16-le", errors="ignore") + _CUT


def _words(message: Message) -> str:
    text = message.whole_content()["text"]
    if message.kind == Message.Kind.HAND_BACK:
        said = f" They said: {text}" if text else ""
        return f"{message.author} took over in WisHub and has handed control back.{said}"
    return f"{message.author}, who supervises this session in WisHub, says: {text}"


def _brief(value: Any) -> str:
    return fitted(json.dumps(value, ensure_ascii=False), _SHOWN_INPUT)


def _length(text: str) -> int:
    """As JavaScript counts it."""
    return len(_units(text)) // 2


def _units(text: str) -> bytes:
    return text.encode("utf-16-le", errors="surrogatepass")
