import pytest

from tests.safety.samples import github_token
from tests.support.tools import tool


def test_only_the_edited_call_runs_and_the_original_asks_again(admin, run):
    action = run.propose("refund", {"amount": 500})
    admin.decide(action["approval_id"], "modify", arguments={"amount": 50}, comment="Half a day.")

    claimed = run.propose("refund", {"amount": 500}, key=action["key"])

    assert (claimed["execute"], claimed["edited"]) == (True, True)
    assert (claimed["arguments"], claimed["comment"]) == ({"amount": 50}, "Half a day.")
    again = run.propose("refund", {"amount": 500})
    assert (again["status"], again["verdict"]["code"]) == ("pending", "repeat")


def test_a_rejected_call_asks_again_even_where_it_would_now_run_alone(admin, agent, run):
    action = run.propose("add_note", {"text": "x"}, confidence=0.1)
    admin.decide(action["approval_id"], "reject", comment="No.")
    assert run.propose("add_note", {"text": "x"})["status"] == "pending"
    assert run.propose("add_note", {"text": "y"})["execute"]


@pytest.mark.parametrize("arguments", [{"amount": "50"}, {}, {"amount": 5, "x": "\x00"}, None, []])
def test_a_bad_edit_leaves_the_request_as_it_was(admin, run, arguments):
    action = run.propose("refund", {"amount": 500})
    assert admin.answer(action["approval_id"], "modify", arguments=arguments).status == 400
    approval = admin.get(f"/approvals/{action['approval_id']}")
    assert (approval["status"], approval["revision"]) == ("pending", 1)
    assert approval["details"]["arguments"] == {"amount": 500}


def test_approve_does_not_silently_drop_an_edit(admin, run):
    action = run.propose("refund", {"amount": 500})
    assert admin.answer(action["approval_id"], "approve", arguments={"amount": 5}).status == 400


def test_an_edit_that_raises_the_risk_goes_to_an_approver(admin):
    run = admin.new_agent([tool("send", {}, openWorldHint=True)], level="confirm").start_run()
    operator, approver = admin.new_person("operator"), admin.new_person("approver")
    action = run.propose("send", {"path": "/a"}, confidence=0.5)
    worse = {"path": "/home/me/.ssh/id_rsa", "recursive": True}

    revised = operator.decide(action["approval_id"], "modify", arguments=worse)

    assert (revised["status"], revised["revision"], revised["audience"]) == (
        "pending",
        2,
        "approver",
    )
    assert not run.repeat(action)["execute"]
    assert operator.answer(action["approval_id"], revision=2).status == 403
    assert approver.answer(action["approval_id"], revision=1).refusal == (409, "stale_revision")
    approver.decide(action["approval_id"], revision=2)
    assert run.repeat(action)["arguments"] == worse


def test_an_edit_made_while_paused_is_still_checked(admin, run):
    action = run.propose("refund", {"amount": 500})
    admin.control(run, "pause")
    assert admin.answer(action["approval_id"], "modify", arguments={}).status == 400


def test_an_untouched_mask_keeps_its_secret_and_a_broken_one_is_refused(admin, run):
    token = github_token(1)
    action = run.propose("refund", {"amount": 500, "auth": token})
    mask = admin.get(f"/actions/{action['action_id']}")["arguments"]["auth"]

    broken = {"amount": 50, "auth": mask[:-3]}
    assert admin.answer(action["approval_id"], "modify", arguments=broken).status == 400
    admin.decide(action["approval_id"], "modify", arguments={"amount": 50, "auth": mask})

    assert run.repeat(action)["arguments"] == {"amount": 50, "auth": token}
