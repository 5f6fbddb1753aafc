from datetime import datetime

import pytest

from apps.approvals import decisions
from tests.support.clock import later
from tests.support.tools import TOOLS

A = {"path": "/work/a"}


def test_a_rejection_needs_a_comment_which_reaches_the_agent(admin, run):
    action = run.propose("delete_file", A)
    assert admin.answer(action["approval_id"], "reject", comment=" ").status == 400
    admin.decide(action["approval_id"], "reject", comment="We need it.")
    told = run.repeat(action)
    assert (told["status"], told["comment"], told["execute"]) == ("rejected", "We need it.", False)


def test_a_late_answer_is_told_who_decided_what(admin, run):
    approval_id, first = run.propose("delete_file", A)["approval_id"], admin.new_person("operator")
    first.decide(approval_id)
    late = admin.answer(approval_id, "reject", comment="No.")
    assert late.refusal == (409, "already_decided")
    assert late.error["message"] == f"{first.name} has already approved this request."


@pytest.mark.parametrize(("level", "answers"), [("approve", "approver"), ("confirm", "operator")])
def test_who_answers(admin, level, answers):
    action = admin.new_agent(TOOLS, level=level).start_run().propose("delete_file", A)
    for role in {"viewer", "operator", "approver"} - {answers}:
        assert admin.new_person(role).answer(action["approval_id"]).status == 403
    assert admin.new_person(answers).decide(action["approval_id"])["status"] == "approved"


@pytest.mark.parametrize(
    ("asked", "seconds"),
    [
        ({"priority": "urgent"}, 900),
        ({"priority": "high", "timeout_seconds": 10**6}, 3600),
        ({}, 86400),
        ({"priority": "low"}, 3 * 86400),
        ({"timeout_seconds": 30}, 30),
    ],
)
def test_deadlines(admin, run, asked, seconds):
    approval = admin.get(f"/approvals/{run.propose('delete_file', A, **asked)['approval_id']}")
    deadline, opened = (datetime.fromisoformat(approval[at]) for at in ("deadline", "created_at"))
    assert (deadline - opened).total_seconds() == pytest.approx(seconds, abs=5)


@pytest.mark.parametrize("swept", [True, False])
def test_silence_expires_in_the_name_of_the_system_and_may_be_asked_again(admin, run, swept):
    action = run.propose("add_note", {"text": "x"}, confidence=0.1)
    with later(hours=25):
        if swept:
            decisions.enforce_deadlines()
        assert admin.answer(action["approval_id"]).status == 409
    approval = admin.get(f"/approvals/{action['approval_id']}")
    assert (approval["status"], approval["decided_by"]) == ("expired", "system")
    assert run.repeat(action)["status"] == "expired"
    assert run.propose("add_note", {"text": "x"})["execute"]


def test_an_urgent_request_escalates_once_and_then_expires(admin, run):
    path = f"/approvals/{run.propose('delete_file', A, priority='urgent')['approval_id']}"
    with later(minutes=16):
        decisions.enforce_deadlines()
        decisions.enforce_deadlines()
    assert (admin.get(path)["status"], admin.get(path)["escalated"]) == ("pending", True)
    with later(minutes=32):
        decisions.enforce_deadlines()
    assert admin.get(path)["status"] == "expired"
    assert admin.get("/audit?kind=approval.escalated")["total"] == 1


def test_the_escalation_group_answers_only_what_has_escalated(admin, run, settings):
    settings.WISHUB_ESCALATION_GROUP = "on-call"
    on_call = admin.new_person("approver", groups=["on-call"])
    approval_id = run.propose("delete_file", A, priority="urgent")["approval_id"]
    assert on_call.answer(approval_id).status == 403
    with later(minutes=16):
        decisions.enforce_deadlines()
    assert on_call.decide(approval_id)["status"] == "approved"


def test_one_answer_for_many_reports_each(admin, agent, run):
    ids = [run.propose("delete_file", {"path": f"/work/{n}"})["approval_id"] for n in range(3)]
    run.propose("delete_file", {"path": "/etc/other"})
    likeness = {a["approval_id"]: a["likeness"] for a in admin.pending(agent)}
    assert len({likeness[pk] for pk in ids}) == 1 != len(set(likeness.values()))
    admin.decide(ids[0], "reject", comment="No.")

    seen = [{"approval_id": pk, "revision": 1} for pk in ids]
    results = admin.post("/approvals/decisions", decision="approve", approvals=seen)["results"]

    assert [result["status"] for result in results] == [None, "approved", "approved"]
    assert results[0]["error"]["code"] == "already_decided"
