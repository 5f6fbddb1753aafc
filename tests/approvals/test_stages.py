import pytest

from apps.approvals import decisions, eligibility, stages
from apps.core.access import Caller
from tests.support.clock import later

CHAIN = [{"group": "finance", "quorum": 2}, {"group": "legal"}]


@pytest.fixture
def people(admin):
    groups = [["finance"], ["finance"], ["finance", "legal"], ["legal"]]
    return [admin.new_person("approver", groups=own) for own in groups]


def require(admin, chain, **fields):
    fields = {"name": "Large", "condition": "arguments.amount > 100"} | fields
    admin.post("/rules", effect="approve", tool="refund", stages=chain, **fields)


def inbox_of(person):
    return eligibility.waiting_for(Caller("person", person.name, frozenset({"approver"}))).count()


def test_stages_run_in_order_and_one_person_counts_once(admin, run, people):
    first, _second, both, legal = people
    require(admin, CHAIN)
    action = run.propose("refund", {"amount": 500})
    approval_id = action["approval_id"]
    assert [admin.answer(approval_id).status, legal.answer(approval_id).status] == [403, 403]
    assert [inbox_of(person) for person in people] == [1, 1, 1, 0]

    assert both.decide(approval_id)["stage"] == 0
    assert both.answer(approval_id).refusal == (409, "already_voted")
    assert first.decide(approval_id)["stage"] == 1
    assert both.answer(approval_id).refusal == (409, "already_voted")
    assert [inbox_of(person) for person in people] == [0, 0, 0, 1]
    assert not run.repeat(action)["execute"]

    done = legal.decide(approval_id)
    assert [vote["voter"] for vote in done["votes"]] == [both.name, first.name, legal.name]
    assert run.repeat(action)["execute"]


def test_one_no_ends_it_and_a_repeat_goes_back_to_the_same_stages(admin, run, people):
    require(admin, CHAIN)
    approval_id = run.propose("refund", {"amount": 500})["approval_id"]
    people[0].decide(approval_id)
    assert people[1].decide(approval_id, "reject", comment="No.")["status"] == "rejected"
    admin.put("/rules/file", yaml="rules: []")
    again = admin.get(f"/approvals/{run.propose('refund', {'amount': 500})['approval_id']}")
    assert [stage["group"] for stage in again["stages"]] == ["finance", "legal"]


def test_an_edit_makes_votes_lapse_and_keeps_the_stricter_chain(admin, run, people):
    first, second, _both, legal = people
    require(admin, CHAIN[:1])
    require(admin, CHAIN[1:], name="Very large", condition="arguments.amount > 1000")
    approval_id = run.propose("refund", {"amount": 500})["approval_id"]
    first.decide(approval_id)

    raised = second.decide(approval_id, "modify", arguments={"amount": 5000})
    assert (len(raised["stages"]), [v["voter"] for v in raised["votes"]]) == (2, [second.name])
    assert first.answer(approval_id).refusal == (409, "stale_revision")
    first.decide(approval_id, revision=2)
    lowered = legal.decide(approval_id, "modify", revision=2, arguments={"amount": 1})
    assert (lowered["status"], lowered["stage"], len(lowered["stages"])) == ("pending", 0, 2)
    assert lowered["votes"] == []


def test_the_owner_can_be_excluded(admin, run):
    require(admin, [{"exclude_owner": True}])
    approval_id = run.propose("refund", {"amount": 500})["approval_id"]
    assert "owner" in admin.answer(approval_id).error["message"]
    assert "Stage 1" in admin.get(f"/approvals/{approval_id}")["unanswerable"]
    other = admin.new_person("approver")
    assert admin.get(f"/approvals/{approval_id}")["unanswerable"] is None
    assert other.decide(approval_id)["status"] == "approved"


def test_a_request_that_nobody_can_answer_says_so(signed_in, admin, run, people):
    require(admin, [{"group": "finance", "quorum": 3}, {"group": "legal", "quorum": 2}])
    approval_id = run.propose("refund", {"amount": 500})["approval_id"]
    assert "Stage 2 needs 2 from the group legal" in signed_in.get(f"/inbox/{approval_id}").text


def test_someone_in_two_groups_is_kept_for_where_they_are_needed():
    assert stages.first_unfillable([(1, ["both", "one"]), (1, ["both"])]) is None
    assert stages.first_unfillable([(2, ["both", "one"]), (1, ["both"])]) == 1


def test_a_rules_escalation_group_steps_in_when_it_is_late(admin, run, people):
    require(admin, CHAIN[1:], escalation_group="on-call")
    on_call = admin.new_person("approver", groups=["on-call"])
    approval_id = run.propose("refund", {"amount": 500}, priority="urgent")["approval_id"]
    assert on_call.answer(approval_id).status == 403
    with later(minutes=16):
        decisions.enforce_deadlines()
    assert admin.new_person("operator", groups=["on-call"]).answer(approval_id).status == 403
    assert on_call.decide(approval_id)["status"] == "approved"
