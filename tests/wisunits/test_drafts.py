from tests.support.units import document, publish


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
