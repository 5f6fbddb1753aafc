import base64

from apps.approvals.models import Approval
from tests.support.units import document, publish, skill_md


def propose(agent, unit, tag):
    return agent.put(f"/wisunits/{unit}", updates={"tags": [tag]})


def test_an_agents_change_is_served_only_once_a_person_approves(admin, agent):
    unit, other = publish(admin), admin.new_agent()
    draft = propose(agent, unit, "new")
    assert propose(agent, unit, "new")["approval_id"] == draft["approval_id"]
    own = f"/wisunits/{unit}?version={draft['version_id']}"
    assert agent.get(own)["status"] == "draft"
    assert other.request("GET", own).status == 404
    assert other.request("GET", f"/wisunits/{unit}?version=1.0.1").status == 404
    assert agent.get(f"/wisunits/{unit}")["version"] == "1.0.0"
    publishing = f"/wisunits/{unit}/drafts/{draft['version_id']}/publish"
    assert agent.request("POST", publishing).refusal == (403, "CRUD_002")

    admin.decide(draft["approval_id"])

    served = other.get(f"/wisunits/{unit}")
    assert (served["version"], served["tags"]) == ("1.0.1", ["new"])


def test_a_draft_that_was_overtaken_cannot_undo_the_later_change(admin, agent):
    unit = publish(admin)
    draft = propose(agent, unit, "agent")
    admin.put(f"/wisunits/{unit}", updates={"tags": ["person"]})
    assert admin.answer(draft["approval_id"]).refusal == (409, "CRUD_003")
    admin.decide(draft["approval_id"], "reject", comment="Out of date")
    versions = agent.get(f"/wisunits/{unit}/versions")["items"]
    assert [each["status"] for each in versions] == ["published", "discarded", "published"]
    assert versions[1]["comment"] == "Out of date"


def test_an_agents_new_unit_is_hidden_and_a_rejection_frees_its_name(admin, agent):
    draft = agent.post("/wisunits", **document(name="idea", created_by="admin"))
    other = admin.new_agent()
    assert other.request("GET", "/wisunits/idea").status == 404
    assert other.get("/wisunits?status=draft")["total"] == admin.get("/wisunits")["total"] == 0
    assert admin.get("/wisunits/idea")["created_by"] == agent.name

    second = propose(agent, "idea", "better")
    assert admin.get(f"/approvals/{draft['approval_id']}")["status"] == "cancelled"
    admin.decide(second["approval_id"], "reject", comment="No")
    assert publish(admin, name="idea") != draft["wisunit_id"]


def test_only_a_writer_of_the_namespace_settles_a_proposal(admin, agent):
    admin.post("/namespaces", name="core", writers=["person:admin"])
    draft = propose(agent, publish(admin, namespace="core"), "new")
    for decision in "approve", "reject":
        reply = admin.new_person("operator").answer(draft["approval_id"], decision, comment="c")
        assert reply.refusal == (403, "CRUD_002")
    admin.post(f"/wisunits/{draft['wisunit_id']}/drafts/{draft['version_id']}/publish")
    assert admin.get(f"/approvals/{draft['approval_id']}")["status"] == "approved"


def test_a_person_keeps_a_draft_until_they_publish_it(admin, agent):
    draft = admin.post("/wisunits", **document(), draft=True)
    path = f"/wisunits/{draft['wisunit_id']}"
    assert (draft["approval_id"], agent.request("GET", path).status) == (None, 404)
    admin.post(f"{path}/drafts/{draft['version_id']}/publish")
    assert agent.get(path)["version"] == "1.0.0"
    again = admin.request("DELETE", f"{path}/drafts/{draft['version_id']}")
    assert again.refusal == (409, "not_a_draft")


def test_deleting_a_unit_cancels_the_proposals_for_it(admin, agent):
    unit = publish(admin)
    draft = propose(agent, unit, "new")
    admin.delete(f"/wisunits/{unit}")
    assert admin.get(f"/approvals/{draft['approval_id']}")["status"] == "cancelled"


def test_nobody_publishes_a_draft_that_they_have_not_read(admin, agent):
    read = agent.post("/wisunits", **document(name="idea"))
    swapped = agent.put("/wisunits/idea", updates={"files": {"run.sh": "unread"}})
    for base in None, "1.0.0", read["version_id"]:
        for updates in {}, {"tags": ["fine"]}:
            reply = admin.request(
                "PUT", "/wisunits/idea", {"updates": updates, "base_version": base}
            )
            assert reply.refusal == (409, "CRUD_003")
    made = admin.put("/wisunits/idea", updates={"tags": ["a"]}, base_version=swapped["version_id"])
    assert made["status"] == "published"


def test_discarding_an_edit_of_a_proposal_leaves_the_proposal(admin, agent):
    idea = agent.post("/wisunits", **document(name="idea"))
    change = {"updates": {"tags": ["a"]}, "base_version": idea["version_id"], "draft": True}
    admin.delete(f"/wisunits/idea/drafts/{admin.put('/wisunits/idea', **change)['version_id']}")
    assert agent.get("/wisunits/idea")["version_id"] == idea["version_id"]
    assert admin.decide(idea["approval_id"])["status"] == "approved"


def test_a_name_tells_an_agent_nothing_of_drafts_and_deleted_units(admin, agent):
    for namespace in "a", "b":
        admin.post("/wisunits", **document(name="plan", namespace=namespace), draft=True)
        admin.delete(f"/wisunits/{publish(admin, name='gone', namespace=namespace)}")
    for caller, name in (agent, "plan"), (agent, "gone"), (admin, "gone"):
        assert caller.request("GET", f"/wisunits/{name}").refusal == (404, "CRUD_001")


def test_a_proposal_does_not_follow_a_merge(admin, agent):
    old = publish(admin)
    admin.post(f"/wisunits/{old}/merge", into=publish(admin))
    reply = agent.request("PUT", f"/wisunits/{old}", {"updates": {"tags": ["a"]}})
    assert reply.refusal == (409, "unit_merged")


def test_a_repeat_returns_the_draft_and_asks_again_once_its_request_has_expired(admin, agent):
    unit, new = publish(admin), document("New")
    change = {"updates": {"tags": ["a"]}, "draft": True}

    def write(caller):
        return [
            caller.put(f"/wisunits/{unit}", **change),
            caller.post("/wisunits", **new, draft=True),
        ]

    assert [d["version_id"] for d in write(admin)] == [d["version_id"] for d in write(admin)]
    first = write(agent)
    Approval.objects.update(status="expired")
    for before, after in zip(first, write(agent), strict=True):
        assert after["version_id"] == before["version_id"]
        assert admin.decide(after["approval_id"])["status"] == "approved"


def test_the_diff_hides_no_change(admin, agent):
    admin.post("/wisunits", skill_md=skill_md(name="s"), files={"was-binary": {"base64": "AA=="}})
    admin.put("/wisunits/s", updates={"layer_2": {"metadata": {"strict": "false"}}})
    files = {"was-binary": "now text"}
    files["stray.sh"] = {"base64": base64.b64encode(b"rm -r data # \xe9\0").decode()}
    updates = {"files": files, "layer_2": {"metadata": {"strict": False}}}
    draft = agent.put("/wisunits/s", updates=updates)
    changes = admin.get(f"/wisunits/s/compare?new={draft['version_id']}")["changes"]
    diffs = {change["part"]: change["diff"] for change in changes}
    assert '"strict": false' in diffs["document"]
    assert "+rm -r data" in diffs["stray.sh"]
    assert "+now text" in diffs["was-binary"]


def test_an_agent_reads_why_its_new_unit_was_rejected(admin, agent):
    draft = agent.post("/wisunits", **document())
    admin.decide(draft["approval_id"], "reject", comment="We have one")
    path = f"/wisunits/{draft['wisunit_id']}/versions"
    assert [each["comment"] for each in agent.get(path)["items"]] == ["We have one"]
    assert admin.new_agent().request("GET", path).status == 404
