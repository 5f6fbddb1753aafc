"""Getting the hub's answer to one event."""

import threading
import time

from wishub._hook import cutting, links
from wishub._hook.errors import HookError, Unreachable
from wishub._hook.hub import Hub, Json, decision_in

# A hub that has not answered yet is more likely down than restarting.
_FIRST_CONTACT_SECONDS = 5
_REPLY_SECONDS = 20
_POLL_SECONDS = 30
# Short, to learn early that the hub is there. A wait of 0 would ask for the last word.
_FIRST_POLL_SECONDS = 0.05
_PAUSE_SECONDS = 0.2
_WITHDRAW_SECONDS = 2

REPORT_SECONDS = 8


def report(hub: Hub, event: Json) -> Json:
    """For every event but PreToolUse."""
    body = {"event": {name: cutting.cut(v) for name, v in event.items() if name != "tool_input"}}
    # A result is worth a short wait. The user's prompt should not be kept waiting.
    is_result = event["hook_event_name"] in ("PostToolUse", "PostToolUseFailure")
    give_up = time.monotonic() + (_FIRST_CONTACT_SECONDS if is_result else 0)
    while True:
        try:
            return hub.send(body, timeout=REPORT_SECONDS)[0]
        except Unreachable:
            if time.monotonic() >= give_up:
                raise
            time.sleep(_PAUSE_SECONDS)


class Request:
    """A call that asks to run."""

    def __init__(self, hub: Hub, event: Json, until: float) -> None:
        self._hub, self._event, self._until = hub, event, until
        self._body: Json = {"event": event}
        self._heard, self._withdrawn = threading.Event(), False
        # The hub's latest "pending", which stands if nothing better comes in time.
        self.pending: Json | None = None

    def answer(self) -> Json:
        before = self._body["resolved_paths"] = self._links()
        answer = self._poll()
        # An approval can come before the hub has once said "pending".
        waited = self.pending or decision_in(answer) == "allow"
        if waited and decision_in(answer) != "deny" and self._links() != before:
            self.withdraw()
            why = "A symbolic link in its paths changed while it waited, so it was withdrawn."
            # The hub counts these as told.
            notes = answer.get("hookSpecificOutput", {}).get("additionalContext", "")
            raise HookError(f"{why} {notes}")
        return answer

    def withdraw(self) -> None:
        self._withdrawn = True
        # Or it could overtake the request that it takes back.
        self._heard.wait(_WITHDRAW_SECONDS)
        try:
            self._hub.send(self._body | {"withdraw": True}, timeout=_WITHDRAW_SECONDS)
        except HookError:
            return  # The request ends with its run, and nothing runs without a hook to claim it.

    def _links(self) -> dict[str, str]:
        return links.resolve(self._event.get("tool_input"), str(self._event.get("cwd") or ""))

    def _poll(self) -> Json:
        give_up = min(self._until, time.monotonic() + _FIRST_CONTACT_SECONDS)
        while not self._withdrawn:
            longest = _POLL_SECONDS if self.pending else _FIRST_POLL_SECONDS
            wait = round(max(0, min(longest, self._until - time.monotonic())), 3)
            try:
                answer, waiting_for = self._hub.send(
                    self._body, wait=wait, timeout=wait + _REPLY_SECONDS
                )
            except Unreachable:
                if time.monotonic() >= give_up:
                    raise
                time.sleep(_PAUSE_SECONDS)
                continue
            finally:
                self._heard.set()
            if waiting_for is None or not wait:
                return answer
            self._body["waiting_for"], self.pending, give_up = waiting_for, answer, self._until
        raise HookError("It was withdrawn.")
