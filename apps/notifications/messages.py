"""What a message says. It names the request and never quotes its arguments."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from apps.core import payloads
from apps.notifications.models import Delivery, Reason
from apps.safety import storage

_FOR_A_LINK = "For a link here, an admin must set WISHUB_PUBLIC_URL."
_NO_LINK = f"Open the hub's inbox. {_FOR_A_LINK}"
_HEADINGS: dict[str, str] = {
    Reason.OPENED: "Waiting for an answer",
    Reason.REVISED: "Changed, and waiting for an answer",
    Reason.NEXT_STAGE: "Waiting at its next stage",
    Reason.ESCALATED: "Escalated",
    Reason.DEAD_END: "Too few people may answer",
    Reason.BOUNTY_CLAIMED: "A claim on a bounty waits for an answer",
    Reason.SYNC_CONFLICT: "Changes from another hub wait for an admin",
}
# The type of a notice's event, and what it calls the subject.
_NOTICES: dict[str, tuple[str, str]] = {
    Reason.BOUNTY_CLAIMED: ("bounty.claimed", "claim_id"),
    Reason.SYNC_CONFLICT: ("sync.conflict", "peer"),
}
# An underscore inside a word, as in most tools' names, is markup nowhere.
_MARKUP = re.compile(r"[@#<>&*~`|\\\[\]]|(?<![^\W_])_|_(?![^\W_])")
_TO_FULL_WIDTH = 0xFEE0


@dataclass(frozen=True)
class Message:
    delivery: Delivery
    address: str = ""
    look_alikes: int = 0
    dead_end: str = ""

    def as_text(self, quote: Callable[[str], str] = str) -> tuple[str, str]:
        """A subject and a body. `quote` is applied to whatever an agent chose."""
        approval, link = self.delivery.approval, self.delivery.link
        if self.delivery.subject_id:
            heading, title = _HEADINGS[self.delivery.reason], quote(_one_line(self.delivery.title))
            subject = f"[WisHub] {heading}: {payloads.shorten(title, 80)}"
            return subject, f"{heading}: {title}\n\n{link or _FOR_A_LINK}"
        if approval is None:
            return "[WisHub] Test message", f"This channel works.\n\n{link or _NO_LINK}"
        title = quote(_one_line(storage.hide(approval.title)))
        subject = f"[WisHub] {_HEADINGS[self.delivery.reason]}: {payloads.shorten(title, 80)}"
        lines = [
            f"Request: {title}",
            *([f"Agent: {quote(approval.agent_id)}"] if approval.agent_id else []),
            f"Priority: {approval.priority}",
            f"Deadline: {approval.deadline:%Y-%m-%d %H:%M} UTC",
        ]
        if len(approval.chain) > 1:
            lines.append(f"Stage: {approval.stage + 1} of {len(approval.chain)}")
        if self.look_alikes:
            subject += f" (and {self.look_alikes} more)"
            lines.append(f"Look-alikes also waiting: {self.look_alikes}")
        if self.dead_end:
            lines += ["", self.dead_end]
        return subject, "\n".join([*lines, "", link or _NO_LINK])

    def as_event(self) -> dict[str, Any]:
        delivery, approval = self.delivery, self.delivery.approval
        data: dict[str, Any] = {"url": delivery.link or None}
        kind = f"approval.{delivery.reason}" if approval else "channel.test"
        if delivery.subject_id:
            kind, subject = _NOTICES[delivery.reason]
            data |= {subject: delivery.subject_id, "title": delivery.title}
        if approval is not None:
            data |= {
                "approval_id": str(approval.pk),
                "kind": approval.kind,
                "title": storage.hide(approval.title),
                "agent_id": approval.agent_id,
                "run_id": approval.run_id and str(approval.run_id),
                "audience": approval.audience,
                "priority": approval.priority,
                "revision": delivery.revision,
                "stage": delivery.stage,
                "group": approval.group or None,
                "deadline": approval.deadline.isoformat(),
                "dead_end": self.dead_end or None,
            }
        return {"type": kind, "timestamp": delivery.created_at.isoformat(), "data": data}


def without_markup(text: str) -> str:
    """Chat services share no way to escape, so their signs become full-width twins."""
    return _MARKUP.sub(lambda sign: chr(ord(sign[0]) + _TO_FULL_WIDTH), text)


def _one_line(text: str) -> str:
    """Unable to start a header or a line, to reorder text, or to pass as the hub's link."""
    seen = "".join(" " if unicodedata.category(c) in ("Cc", "Cf") else c for c in text)
    # "=?" opens an encoded word, which a mail header would decode into anything.
    return " ".join(seen.split()).replace("=?", "=？").replace("://", "：//")
