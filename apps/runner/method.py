"""What a task's band adds to the loop: a plan, options, a critique, and evidence."""

from typing import Any

from apps.approvals.models import Status
from apps.core import payloads
from apps.inference import chat
from apps.runner import built_in, thinking, wording
from apps.runner.hosting import CALLER
from apps.runner.turns import Turn, Wait
from apps.runs.models import Phase, PlanState
from apps.runs.services import plans
from apps.scheduling.scoring import Band

_REFINEMENTS = 2
_CITED = 10
_LINE = {"type": "string", "minLength": 1, "maxLength": 400}
_GO_ON = {
    2: "",
    3: " Back your answer with what your tools return.",
    4: " Before you answer, run a test or a simulation that shows that it worked.",
}


def plan(turn: Turn, band: Band) -> None:
    fields: dict[str, Any] = {}
    question = "Before you act, plan this task in a few short steps."
    if "options" in band.expects:
        fields["options"] = _list(chat.record(name=_LINE, pros=_LINE, cons=_LINE), 2, 3)
        fields["chosen"] = _LINE
        question += " First weigh two or three ways to do it, name the best, and plan that."
    fields["steps"] = _list(_LINE, 1, 8)
    if band.confirms_plan:
        fields["risks"] = _list(_LINE, 0, 5)
        fields["estimated_seconds"] = {"type": "integer", "minimum": 1, "maximum": 10**6}
    _enter(turn, Phase.PLAN)
    planned, usage = thinking.value(turn, question, chat.record(**fields))
    planned = payloads.storable(planned)
    with turn.saving():
        if options := planned.pop("options", None):
            turn.note("options", data={"options": options, "chosen": planned.pop("chosen")})
        if band.confirms_plan:
            # One request for each step, one for the answer and one for the critique.
            planned["estimated_cost"] = float(usage.cost * (len(planned["steps"]) + 2)) or None
        else:
            turn.note("plan", wording.steps(planned["steps"]), {"steps": planned["steps"]})
        turn.state.plan = planned


def begin(turn: Turn, band: Band) -> None:
    """Once the plan is confirmed, where it must be."""
    state, run = turn.state, turn.run
    assert state.plan
    if band.confirms_plan and run.plan_state != PlanState.CONFIRMED:
        asked = plans.Plan(**state.plan)
        _run, request = plans.propose(actor=CALLER, run_id=run.pk, key="plan", plan=asked)
        if request.status == Status.EXPIRED:
            raise thinking.GiveUp("Nobody confirmed its plan before the deadline.")
        raise Wait
    with turn.saving():
        _enter(turn, Phase.IMPLEMENT)
        turn.note("checkpoint", "The plan")
        steps = wording.steps(run.plan)
        state.tell(f"The plan:\n{steps}\nNow carry it out.{_GO_ON[band.evidence_level]}")
        state.has_begun = True


def review(turn: Turn) -> None:
    """The model picks among its calls by number, so its evidence can cite only real ones."""
    state = turn.state
    ran = [call for call in state.done if call["tool"] != built_in.SEARCH]
    calls = dict(list(enumerate(ran, 1))[-50:])
    fields: dict[str, Any] = {"weakness": _LINE, "is_sound": {"type": "boolean"}}
    fields["how_to_check"] = _LINE
    question = (
        "Criticise your answer. Name its main weakness, say whether it is sound all the same, and "
        "say how a person can check it."
    )
    if calls:
        fields["supported_by"] = _list({"enum": list(calls)}, 0, _CITED)
        fields["test"] = {"enum": [None, *calls]}
        fields["test_passed"] = {"enum": [None, True, False]}
        listed = "\n".join(f"{n}. {_named(call)}" for n, call in calls.items())
        question += (
            " Give the numbers of the calls whose results support it. If a call tested your final "
            f"work, give its number and whether the test passed; otherwise null.\n{listed}"
        )
    _enter(turn, Phase.TEST)
    said, _usage = thinking.value(turn, question, chat.record(**fields))
    said = payloads.storable(said)
    test = calls.get(said.get("test")) if said.get("test_passed") is not None else None
    tested = [_citing(test) | {"passed": said["test_passed"] and test["ok"]}] if test else []
    has_failed = any(not item["passed"] for item in tested)
    may_refine = state.refinements < _REFINEMENTS and state.steps_left > 0
    with turn.saving():
        turn.note("critique", said["weakness"])
        if (has_failed or not said["is_sound"]) and may_refine:
            state.refinements += 1
            state.tell(f"You found a weakness in your answer: {said['weakness']}\nPut that right.")
            if has_failed:
                # The hub takes the run back to its checkpoint, and says so in a message.
                turn.note("evidence", said["weakness"], tested[0])
            else:
                _enter(turn, Phase.REFINE)
        elif has_failed or not said["is_sound"]:
            # With no evidence for it, the answer goes to a person.
            state.evidence = tested if has_failed else []
        else:
            cited = [calls[number] for number in dict.fromkeys(said.get("supported_by", ()))]
            steps = [_named(call) for call in state.done if call["ok"]][-100:]
            state.evidence = [
                {"text": said["how_to_check"], "steps": steps},
                *(_citing(call) for call in cited if call["ok"] and call is not test),
                *tested,
            ]


def _enter(turn: Turn, phase: Phase) -> None:
    if turn.run.phase != phase:
        turn.note("phase", phase.value)


def _named(call: dict[str, Any]) -> str:
    return f"{call['tool']}({call['summary']})" + ("" if call["ok"] else ", which failed")


def _citing(call: dict[str, Any]) -> dict[str, Any]:
    return {"text": _named(call), "action_id": call["action_id"]}


def _list(items: dict[str, Any], least: int, most: int) -> dict[str, Any]:
    return {"type": "array", "items": items, "minItems": least, "maxItems": most}
