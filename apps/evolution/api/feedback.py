from datetime import timedelta
from typing import Any

from apps.core.access import AGENT, Caller, Role
from apps.core.api import View, route
from apps.core.serializers import PageQuery, page_of, present, present_page
from apps.core.waiting import Answer
from apps.evolution import selectors
from apps.evolution import serializers as shapes
from apps.evolution.services import cases, course, feedback

_READERS = (Role.VIEWER, AGENT)
_VERSIONS_TOLD = 100


class CallsView(View):
    @route(
        "feedback.report",
        who=(Role.OPERATOR, AGENT),
        body=shapes.UnitCallInput,
        returns=shapes.UnitCallOutput,
    )
    def post(self, caller: Caller, inputs: Any = None, **told: Any) -> Any:
        """Record a call of a unit. It may start an evolution, or move a rollout on."""
        shown = (inputs, told.pop("expected")) if "expected" in told else None
        if shown:
            cases.check(*shown)
        call = feedback.report(actor=caller, **told)
        case = cases.report(call, *shown) if shown else None
        started = course.consider(call.version.unit_id)
        beside = {"evolution_id": str(started.pk) if started else None}
        data = {
            "call_recorded": True,
            "version": call.version.number,
            "case_id": case.pk if case else None,
            "evolution_triggered": started is not None,
        }
        return Answer(data | beside, beside=beside)


class CheckView(View):
    @route(
        "feedback.check",
        who=_READERS,
        body=shapes.TriggerCheckInput,
        returns=shapes.TriggerCheckOutput,
    )
    def post(self, caller: Caller, ref: str, time_window: timedelta) -> Any:
        """Whether a trigger holds for the current version. It starts nothing."""
        unit = selectors.unit(caller, ref)
        sums = selectors.fresh_feedback(unit.head, time_window, exact=True)
        holding = selectors.holding(unit.head, sums)
        kind, reason = next(iter(holding.items()), (None, "No trigger holds."))
        running = selectors.under_way(unit.pk)
        return present(shapes.FeedbackSums, sums) | {
            "should_trigger": kind is not None,
            "trigger_type": kind,
            "reason": reason,
            "evolution_id": str(running.pk) if running else None,
        }


class FeedbackView(View):
    @route(
        "feedback.by_version",
        who=_READERS,
        query=PageQuery,
        returns=page_of(shapes.VersionFeedbackOutput),
    )
    def get(self, caller: Caller, ref: str, **paging: int) -> Any:
        """Use, success and ratings of the latest 100 versions, newest first."""
        rows = selectors.by_version(selectors.unit(caller, ref), _VERSIONS_TOLD)
        told = [
            {name: getattr(sums, name) for name in (*vars(sums), "success_rate", "mean_rating")}
            | {"version": version.number, "status": version.state}
            for version, sums in rows
        ]
        return present_page(shapes.VersionFeedbackOutput, told, **paging)


class CasesView(View):
    @route("cases.list", who=_READERS, query=PageQuery, returns=page_of(shapes.CaseOutput))
    def get(self, caller: Caller, ref: str, **paging: int) -> Any:
        """A unit's test cases beside its examples, masked. An agent sees none that is held out."""
        rows = selectors.cases(caller, selectors.unit(caller, ref))
        return present_page(shapes.CaseOutput, rows, **paging)

    @route("cases.add", who=(Role.OPERATOR,), body=shapes.CaseInput, returns=shapes.CaseOutput)
    def post(self, caller: Caller, ref: str, **case: Any) -> Any:
        """Add a test case, or replace the one with the same input."""
        return present(shapes.CaseOutput, cases.add(actor=caller, ref=ref, **case))


class CaseView(View):
    @route("cases.remove", who=(Role.OPERATOR,), returns=shapes.CaseOutput)
    def delete(self, caller: Caller, ref: str, case_id: int) -> Any:
        """Remove a test case."""
        return present(shapes.CaseOutput, cases.remove(actor=caller, ref=ref, case_id=case_id))


class CorrectionsView(View):
    @route(
        "corrections.list",
        who=(Role.VIEWER,),
        query=PageQuery,
        returns=page_of(shapes.CorrectionOutput),
    )
    def get(self, caller: Caller, ref: str, **paging: int) -> Any:
        """Edits and rejections in runs that used the unit, newest first."""
        rows = selectors.corrections(caller, version__unit=selectors.unit(caller, ref))
        return present_page(shapes.CorrectionOutput, rows, **paging)


class CorrectedCaseView(View):
    @route(
        "corrections.make_case",
        who=(Role.OPERATOR,),
        body=shapes.CorrectedCaseInput,
        returns=shapes.CaseOutput,
    )
    def post(self, caller: Caller, correction_id: int, **written: Any) -> Any:
        """Turn a correction into a test case of its unit."""
        made = cases.make_case(actor=caller, correction_id=correction_id, **written)
        return present(shapes.CaseOutput, made)
