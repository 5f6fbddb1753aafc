"""The agent loop: ask the model, make its calls through the gate, give it the results."""

import logging
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any
from uuid import UUID

from django.conf import settings

from apps.core import draining, payloads
from apps.core.errors import Conflict
from apps.inference import chat
from apps.runner import built_in, method, thinking, toolbox, turns, wording
from apps.runner.hosting import CALLER
from apps.runner.outcomes import CutOff, Unreachable
from apps.runner.state import State
from apps.runner.thinking import GiveUp
from apps.runner.turns import Lost, Turn, Wait
from apps.runs import selectors as runs
from apps.runs.models import ActionStatus, Message, RunStatus
from apps.runs.services import messages, questions
from apps.scheduling import selectors as tasks
from apps.scheduling.services import attempts

logger = logging.getLogger(__name__)

_CALLS_PER_STEP = 20
_ORDERS = (Message.Kind.CALL, Message.Kind.UNDO)
_ENDED = ("lease_lapsed", "task_cancelled", "run_ended")


def work_on(run_id: UUID) -> None:
    """Take a turn at this run's task, if one is due."""
    if (turn := turns.take(run_id)) is None:
        return
    with closing(toolbox.Toolbox(turn)) as tools:
        with turn.renewing():
            waits = _Loop(turn, tools).run()
        turn.end(waits=waits)


class _Loop:
    def __init__(self, turn: Turn, tools: toolbox.Toolbox) -> None:
        self.turn, self.tools = turn, tools
        self.task = tasks.of_run(turn.run)
        self.band = self.task.score.band

    @property
    def state(self) -> State:
        return self.turn.state

    def run(self) -> bool:
        """Whether it stopped to wait."""
        try:
            self._work_or_fail()
        except Wait:
            return True
        except Lost:
            return False
        except Conflict as conflict:
            return conflict.code not in _ENDED
        return False

    def _work_or_fail(self) -> None:
        try:
            while self._advance():
                if draining.begun.is_set():
                    raise Wait
        except GiveUp as cause:
            with self.turn.saving():
                self._report_timings()
                self.state.uncounted_steps = self.state.steps
                self.state.uncounted_cost = str(self.turn.look().model_cost)
                attempts.fail(**self.turn.holding, error=str(cause), retry=False)
        except CutOff as cause:
            # Ending the attempt marks the call unknown, and the next one has a person asked.
            attempts.fail(**self.turn.holding, error=f"{cause} Its outcome is unknown.")
        except (Wait, Lost):
            raise
        except Exception as error:
            if isinstance(error, Conflict) and error.code in (*_ENDED, "run_taken_over"):
                raise
            logger.exception("The hosted agent failed on task %s", self.task.task_id)
            if not self.turn.lease:
                raise Wait from None
            message = "The hosted agent failed. The hub's log has the cause."
            attempts.fail(**self.turn.holding, error=message)

    def _advance(self) -> bool:
        """Do the one next thing, and say whether there is more to do."""
        state, run = self.state, self.turn.look()
        self._hear()
        if not run.is_open:
            return False
        if run.status != RunStatus.RUNNING:
            raise Wait
        if not state.messages:
            state.messages.append({"role": "system", "content": wording.SYSTEM})
            state.messages.append({"role": "user", "content": wording.task(self.task)})
        if state.pending:
            self._act(state.pending[0])
        elif "plan" in self.band.expects and not state.has_begun:
            self._pass_on_news()
            (method.begin if state.plan else method.plan)(self.turn, self.band)
        elif state.answer is None:
            self._think()
        elif "critique" in self.band.expects and state.evidence is None:
            method.review(self.turn)
        else:
            self._report_timings()
            result, evidence = {"answer": state.answer}, state.evidence or []
            attempts.complete(**self.turn.holding, result=result, evidence=evidence)
            return False
        return True

    def _hear(self) -> None:
        waits = False
        for message in messages.unacknowledged(self.turn.run):
            if not self.turn.lease and message.kind != Message.Kind.UNDO:
                continue
            try:
                if message.kind in _ORDERS:
                    self._obey(message.whole_content()["data"])
            except Wait:
                waits = True
                continue
            with self.turn.saving():
                if message.kind not in _ORDERS:
                    self.state.tell(wording.message(message))
                messages.acknowledge(actor=CALLER, run_id=message.run_id, message_ids=[message.pk])
        if waits:
            raise Wait

    def _obey(self, call: dict[str, Any]) -> None:
        """A call by hand or an undo. Its action says how it went."""
        with suppress(Unreachable, CutOff):
            self.tools.call(call["key"], call["tool"], call["arguments"])

    def _think(self) -> None:
        state, cap = self.state, settings.WISHUB_HOSTED_STEPS
        left = state.steps_left
        if left <= 0:
            raise GiveUp(f"It had no answer after {cap} steps (WISHUB_HOSTED_STEPS).")
        self._pass_on_news()
        reply = thinking.next_step(self.turn, wording.LAST_STEP if left == 1 and cap > 1 else "")
        reply = replace(reply, calls=reply.calls[:_CALLS_PER_STEP])
        pending = [self._prepared(call, reply.text) for call in reply.calls]
        with self.turn.saving():
            state.steps += 1
            state.messages.append(chat.message_of(reply))
            state.pending, state.answer = pending, None if pending else reply.text.strip()

    def _prepared(self, call: chat.Call, why: str) -> dict[str, Any]:
        tool, arguments = payloads.storable([call.name, call.arguments])
        tool, arguments = built_in.as_gated(CALLER, self.turn.run.pk, tool, arguments)
        why = payloads.storable(why) if len(why) <= 10_000 else ""
        return {"id": call.id, "tool": tool, "arguments": arguments, "why": why}

    def _act(self, call: dict[str, Any]) -> None:
        key, tool, made = call["id"], call["tool"], None
        is_asked = runs.action_by_key(self.turn.run, key) is not None
        names = [offer.name for offer in toolbox.offered()]
        if tool == toolbox.ASK.name:
            said = self._ask(key, call["arguments"].get("question"))
        elif self.state.news and not is_asked:
            said = wording.SKIPPED
        elif not is_asked and tool not in (*names, *built_in.NAMES):
            said = f"There is no such tool. The tools are: {', '.join(names)}."
        else:
            try:
                made = self.tools.call(key, tool, call["arguments"], call["why"])
                said = wording.result(made, key)
            except Unreachable as cause:
                said = f"Not run. {cause}"
                self.turn.note("log", f"{tool} was not called. {cause}")
        with self.turn.saving():
            self.state.messages.append(chat.result_of(self.state.pending.pop(0)["id"], said))
            if made and made.action.status in (ActionStatus.SUCCEEDED, ActionStatus.FAILED):
                action = made.action
                done = {"action_id": str(action.pk), "tool": tool, "summary": action.summary}
                is_ok = action.status == ActionStatus.SUCCEEDED
                self.state.done.append(done | {"ok": is_ok, "seconds": made.seconds})

    def _ask(self, key: str, question: Any) -> str:
        if not isinstance(question, str) or not 0 < len(question.strip()) <= 10_000:
            return "Error: `question` is a text of up to 10,000 characters."
        asked = questions.ask(actor=CALLER, run_id=self.turn.run.pk, key=key, question=question)
        if asked.approval.is_pending:
            raise Wait
        return wording.answer(asked.approval)

    def _pass_on_news(self) -> None:
        if self.state.news:
            self.state.messages.append({"role": "user", "content": "\n\n".join(self.state.news)})
            self.state.news = []

    def _report_timings(self) -> None:
        if timings := self.state.timings():
            self.turn.note("log", "Tool timings", timings)
