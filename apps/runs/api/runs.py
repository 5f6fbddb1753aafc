from typing import Any
from uuid import UUID

from apps.core.access import AGENT, Caller, Role
from apps.core.api import View, route
from apps.core.serializers import (
    WaitQuery,
    history_of,
    page_of,
    paginate_history,
    present,
    present_page,
)
from apps.runs import replies, selectors
from apps.runs import serializers as shapes
from apps.runs.api import inputs
from apps.runs.models import Run
from apps.runs.services import control, evidence, lifecycle, messages, plans, questions, rollback
from apps.trust.serializers import ReviewInput, ReviewOutput

READERS = (Role.VIEWER, AGENT)


def _present_runs(runs: list[Run]) -> list[dict[str, Any]]:
    return [present(shapes.RunOutput, run) for run in selectors.with_standings(runs)]


class RunsView(View):
    @route("runs.list", who=READERS, query=inputs.RunQuery, returns=history_of(shapes.RunOutput))
    def get(self, caller: Caller, limit: int, offset: int, **filters: Any) -> Any:
        """Runs, newest first."""
        runs = selectors.runs(caller, **filters)
        return paginate_history(runs, _present_runs, limit=limit, offset=offset)

    @route("runs.start", who=AGENT, body=inputs.RunInput, returns=shapes.RunReply, status=201)
    def post(self, caller: Caller, **run: Any) -> Any:
        """Start a run."""
        return replies.run_for(caller, lifecycle.start(actor=caller, **run))


class RunView(View):
    @route("runs.get", who=READERS, returns=shapes.RunReply)
    def get(self, caller: Caller, run_id: UUID) -> Any:
        """One run."""
        return replies.run_for(caller, selectors.run(caller, run_id))


class EventsView(View):
    @route(
        "runs.events", who=READERS, query=inputs.EventQuery, returns=page_of(shapes.RunEventOutput)
    )
    def get(self, caller: Caller, run_id: UUID, after: int, **page: int) -> Any:
        """A run's events after a number, in order."""
        events = selectors.events(selectors.run(caller, run_id).pk, after=after)
        return present_page(shapes.RunEventOutput, events, **page)

    @route("runs.report", who=AGENT, body=inputs.NoteInput, returns=shapes.NoteReply, status=201)
    def post(self, caller: Caller, **note: Any) -> Any:
        """Report a step, reasoning, a plan or another note."""
        run, seq = lifecycle.report(actor=caller, **note)
        return {"seq": seq} | replies.news(run)


class FinishView(View):
    @route("runs.finish", who=AGENT, body=inputs.FinishInput, returns=shapes.RunReply)
    def post(self, caller: Caller, **ending: Any) -> Any:
        """Finish a run. One that has already ended stays as it is."""
        return replies.run_for(caller, lifecycle.finish(actor=caller, **ending))


class ControlView(View):
    @route("runs.control", who=Role.OPERATOR, body=inputs.ControlInput, returns=shapes.RunOutput)
    def post(self, caller: Caller, **command: Any) -> Any:
        """Pause, resume, stop, give feedback, or take over and hand back."""
        return replies.run_for(caller, control.command(actor=caller, **command))


class RollbackView(View):
    @route("runs.rollback_plan", who=Role.VIEWER, returns=shapes.RollbackOutput)
    def get(self, caller: Caller, run_id: UUID) -> Any:
        """What the command `rollback` would undo, and what it cannot."""
        return present(shapes.RollbackOutput, rollback.plan(selectors.run(caller, run_id)))


class ReviewView(View):
    @route("runs.review", who=Role.OPERATOR, body=ReviewInput, returns=ReviewOutput)
    def post(self, caller: Caller, run_id: UUID, **review: Any) -> Any:
        """Rate a run that has ended."""
        return present(ReviewOutput, evidence.review(actor=caller, run_id=run_id, **review))


class WatchView(View):
    @route("runs.watch", who=Role.OPERATOR, body=inputs.WatchInput, returns=shapes.RunOutput)
    def post(self, caller: Caller, **watch: Any) -> Any:
        """Say that you are watching, which level `supervise` counts for 25 seconds."""
        return replies.run_for(caller, control.watch(actor=caller, **watch))


class QuestionsView(View):
    @route(
        "runs.ask",
        who=AGENT,
        query=WaitQuery,
        body=inputs.QuestionInput,
        returns=shapes.QuestionReply,
    )
    def post(self, caller: Caller, wait: float, **question: Any) -> Any:
        """Ask a person a question. Repeat the request to keep waiting."""
        asked = questions.ask(actor=caller, **question)
        seconds = wait if asked.approval.is_pending else 0
        return replies.waiting(asked.run, replies.question(asked), seconds=seconds)


class PlanView(View):
    @route(
        "runs.confirm_plan",
        who=AGENT,
        query=WaitQuery,
        body=inputs.PlanInput,
        returns=shapes.PlanReply,
    )
    def post(self, caller: Caller, run_id: UUID, wait: float, key: str, **plan: Any) -> Any:
        """Ask a person to confirm a plan. Repeat the request to keep waiting."""
        run, asked = plans.propose(actor=caller, run_id=run_id, key=key, plan=plans.Plan(**plan))
        return replies.waiting(run, replies.plan(asked), seconds=wait if asked.is_pending else 0)


class HandOverView(View):
    @route("runs.hand_over", who=AGENT, body=inputs.HandOverInput, returns=shapes.RunReply)
    def post(self, caller: Caller, **offer: Any) -> Any:
        """Hand control to a person."""
        return replies.run_for(caller, questions.hand_over(actor=caller, **offer))


class MessagesView(View):
    @route("runs.messages", who=AGENT, query=inputs.MessageQuery, returns=shapes.NewsOutput)
    def get(self, caller: Caller, run_id: UUID, wait: float, known_status: str = "") -> Any:
        """Wait for a message, or for a change of status."""
        run = messages.check_in(actor=caller, run_id=run_id)
        unchanged = run.status == known_status if known_status else run.is_open
        seconds = wait if unchanged and not run.has_messages else 0
        return replies.waiting(run, {}, seconds=seconds)


class AcknowledgeView(View):
    @route("runs.acknowledge", who=AGENT, body=inputs.AcknowledgeInput, returns=shapes.NewsOutput)
    def post(self, caller: Caller, **read: Any) -> Any:
        """Stop these messages from being repeated."""
        return replies.news(messages.acknowledge(actor=caller, **read))
