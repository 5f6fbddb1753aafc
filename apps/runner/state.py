"""All that the hosted agent needs to go on with a task after a wait or a crash."""

from dataclasses import dataclass, field
from typing import Any

from django.conf import settings

from apps.inference.chat import Message


@dataclass
class State:
    messages: list[Message] = field(default_factory=list)
    # Calls without a result yet: `id`, which is also the action's key, `tool`, `arguments`, `why`.
    pending: list[dict[str, Any]] = field(default_factory=list)
    # What the model is yet to be told. Nothing may come between a call and its result.
    news: list[str] = field(default_factory=list)
    # The calls that ran: `action_id`, `tool`, `summary`, `ok`, `seconds`.
    done: list[dict[str, Any]] = field(default_factory=list)
    plan: dict[str, Any] | None = None
    has_begun: bool = False
    answer: str | None = None
    # Set once the answer has been reviewed.
    evidence: list[dict[str, Any]] | None = None
    refinements: int = 0
    steps: int = 0
    # If it gave up and a person has it try again, the caps count from where it stopped.
    uncounted_steps: int = 0
    uncounted_cost: str = "0"

    @property
    def steps_left(self) -> int:
        return int(settings.WISHUB_HOSTED_STEPS) - (self.steps - self.uncounted_steps)

    def tell(self, text: str) -> None:
        """An answer that was given without knowing this no longer stands."""
        self.news.append(text)
        self.answer = self.evidence = None

    def timings(self) -> dict[str, dict[str, Any]]:
        seconds: dict[str, list[float]] = {}
        for call in self.done:
            if call["seconds"] is not None:
                seconds.setdefault(call["tool"], []).append(call["seconds"])
        return {tool: {"count": len(each), "seconds": each} for tool, each in seconds.items()}
