"""One session of Claude Code, and the runs that it has had."""

from pathlib import PureWindowsPath

from apps.core.access import Caller
from apps.runs import selectors
from apps.runs.models import HOOKED, Run
from apps.runs.services import lifecycle
from apps.safety import storage

_SCANNED_FOR_TITLE = 20_000


class Conversation:
    def __init__(self, actor: Caller, session_id: str, cwd: str) -> None:
        self.actor, self.cwd = actor, cwd
        self._name = HOOKED + session_id
        self.runs = selectors.conversation(actor, self._name)

    @property
    def current(self) -> Run | None:
        """The run that is open, or whose stop still holds."""
        return next((run for run in self.runs if run.is_open or run.blocks_conversation), None)

    def run(self, prompt: str = "") -> Run:
        return self.current or self.reopen(prompt)

    def reopen(self, prompt: str = "") -> Run:
        run = lifecycle.start(actor=self.actor, title=self._title(prompt), conversation=self._name)
        self.runs.insert(0, run)
        return run

    def _title(self, prompt: str) -> str:
        if self.runs:
            return self.runs[0].title
        # Masked first, since some secrets are known by their line breaks.
        words = storage.hide(prompt[:_SCANNED_FOR_TITLE]).split()
        # A Windows path is split at either kind of slash.
        folder = PureWindowsPath(self.cwd).name
        return " ".join(words) or (f"Claude Code in {folder}" if folder else "Claude Code")
