"""One event in, one answer out.

Claude Code runs a call whose hook crashes or is late, and only exit status 2 prevents that. So the
work is done on a thread, while the main one keeps the deadline whatever the work is stuck in.
"""

import json
import os
import select
import signal
import sys
import threading
import time

from wishub._hook import exchange
from wishub._hook.errors import HookError
from wishub._hook.hub import Hub, Json

DEFAULT_HOLD = 540
LONGEST_HOLD = 7 * 24 * 3600

# With a very short hold, the hub still needs time to answer at all.
_LEAST_SECONDS = 3
_GRACE_SECONDS = 0.7
_TICK_SECONDS = 0.1
_BLOCK = 2


def usual_options(words: list[str]) -> tuple[float, str | None] | None:
    """`--hold` and `--config`, if they are plain enough to need no parser."""
    given = dict(zip(words[::2], words[1::2], strict=False))
    if 2 * len(given) != len(words) or given.keys() - {"--hold", "--config"}:
        return None
    try:
        hold = float(given.get("--hold", DEFAULT_HOLD))
    except ValueError:
        return None
    return (hold, given.get("--config")) if 0 <= hold <= LONGEST_HOLD else None


def run(hold: float, config: str | None) -> int:
    """The exit status."""
    work = _Work(hold, config)
    try:
        answer = work.supervise()
        print(json.dumps(answer), flush=True)
    except BaseException as error:
        why = str(error) if isinstance(error, HookError) else f"The hook failed: {error!r}."
        why = " ".join(why.split())
        if work.may_block:
            _complain(f"WisHub blocked this call, and it has not run. {why}")
            return _BLOCK
        _complain(f"WisHub did not record this event. {why}")
        print("{}")
    return 0


class _Work:
    def __init__(self, hold: float, config: str | None) -> None:
        self._config, started = config, time.monotonic()
        self._until = started + hold
        self._deadline = started + max(hold, _LEAST_SECONDS) + _GRACE_SECONDS
        self._request: exchange.Request | None = None
        self._outcome: Json | BaseException = HookError("The hook ended without an answer.")
        self._is_killed = False
        # Input that cannot be read may have been a call.
        self.may_block = True

    def supervise(self) -> Json:
        for name in "SIGTERM", "SIGINT", "SIGHUP":
            if hasattr(signal, name):
                signal.signal(getattr(signal, name), self._note_signal)
        parent = os.getppid()
        thread = threading.Thread(target=self._work, daemon=True)
        thread.start()
        while True:
            thread.join(_TICK_SECONDS)
            # A signal for the hook may reach only the shell that started it.
            if self._is_killed or (thread.is_alive() and _is_forsaken(parent)):
                if self._request:
                    self._request.withdraw()
                raise HookError("The hook was interrupted.")
            if not thread.is_alive():
                if isinstance(self._outcome, BaseException):
                    raise self._outcome
                return self._outcome
            if time.monotonic() >= self._deadline:
                if self._request and self._request.pending:
                    return self._request.pending
                raise HookError("The hub did not answer in time.")

    def _note_signal(self, *_details: object) -> None:
        self._is_killed = True

    def _work(self) -> None:
        try:
            event = _read_event()
            if event["hook_event_name"] == "PreToolUse":
                self._request = exchange.Request(Hub.find(self._config), event, self._until)
                self._outcome = self._request.answer()
            else:
                self.may_block = False
                self._deadline = time.monotonic() + exchange.REPORT_SECONDS
                self._outcome = exchange.report(Hub.find(self._config), event)
        except BaseException as error:
            self._outcome = error


def _read_event() -> Json:
    # Not through sys.stdin, whose lock this thread could still hold when Python exits.
    content = b"".join(iter(lambda: os.read(0, 1 << 20), b""))
    try:
        event = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise HookError(f"The hook's input is not JSON: {error}.") from None
    if not isinstance(event, dict) or not isinstance(event.get("hook_event_name"), str):
        raise HookError("The hook's input names no event.")
    return event


def _is_forsaken(parent: int) -> bool:
    """Whether nobody is left to read the answer."""
    if os.getppid() != parent:
        return True
    if not hasattr(select, "poll"):
        return False
    output = select.poll()
    output.register(1, 0)
    return any(state & (select.POLLERR | select.POLLHUP) for _fd, state in output.poll(0))


def _complain(line: str) -> None:
    try:
        os.write(sys.stderr.fileno(), f"{line}\n".encode(errors="replace"))
    except OSError:
        return  # The exit status must still be ours.
