"""What a namespace requires, on every route that leads to a version being served."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.scheduling import built_in
from tests.support.api import eventually
from tests.support.reviewing import DOUBLE, PIPED, Subject, coded, work_off, written
from tests.support.units import document, publish, skill_md, upload

REFUSED = (409, "not_verified")


@pytest.fixture
def peer(admin):
    return admin.new_person("operator")


def require(admin, *levels):
    admin.patch("/namespaces/n", required_reviews=levels, peer_reviews=1)


@pytest.fixture
def unit(admin):
    """Published twice before its namespace came to need a peer's review."""
    made = publish(admin, "Old", namespace="n")
    admin.put(f"/wisunits/{made}", updates={"tags": ["second"]})
    require(admin, "L1", "L2")
    return made


def change(api, unit, tag="new", **options):
    return Subject(api, api.put(f"/wisunits/{unit}", updates={"tags": [tag]}, **options))


def test_a_persons_version_is_published_once_it_has_passed(admin, agent, peer, unit):
    new = document("New")
    for write in lambda: change(admin, unit), lambda: written(admin, new, namespace="n"):
        draft = write()
        assert draft.saved["clearance"]["waiting"] == ["Its L2 review is under way."]
        assert (draft.state, write().id) == ("draft", draft.id)
        draft.answer("L2", peer)
        assert agent.get(f"/wisunits/{draft.unit}")["version_id"] == draft.id
        assert admin.get(f"/wisunits/{draft.unit}/versions")["items"][0]["published_by"] == "admin"


def test_with_l1_alone_the_reply_has_the_outcome(admin, unit):
    require(admin, "L1")
    assert change(admin, unit).saved["status"] == "published"
    draft = written(admin, document(explanation=PIPED), namespace="n")
    assert (draft.saved["status"], draft.publish().refusal) == ("draft", REFUSED)


def test_peers_are_not_asked_about_what_failed_its_checks(admin, unit):
    written(admin, document(explanation=PIPED), namespace="n")
    assert admin.get("/approvals")["total"] == 0


def test_a_kept_draft_is_not_published_until_someone_asks(admin, peer, unit):
    draft = change(admin, unit, draft=True)
    draft.start("L2", min_reviews=1, threshold_score=0)
    draft.answer("L2", peer, "reject")
    assert (draft.review("L2")["status"], draft.state) == ("passed", "draft")
    assert draft.publish().data["status"] == "draft"
    draft.answer("L2", peer)
    assert draft.state == "published"


def test_a_correction_takes_the_place_of_the_draft_under_review(admin, peer, unit):
    first, second = change(admin, unit, "typo"), change(admin, unit, "right")
    assert (first.review("L2")["status"], first.state) == ("cancelled", "draft")
    second.answer("L2", peer)
    assert second.state == "published"


def test_a_cleared_draft_is_published_only_with_the_rights_of_now(admin, peer, unit, signed_in):
    draft = Subject(admin, change(peer, unit).saved)
    admin.patch("/namespaces/n", writers=["person:admin"])
    draft.answer("L2", admin)
    assert draft.state == "draft"
    assert "You may not write" in signed_in.get(draft.page).text
    assert draft.publish().data["status"] == "published"


def test_an_agents_draft_needs_the_reviews_and_then_a_person(admin, agent, peer, unit):
    draft = Subject(admin, change(agent, unit).saved)
    assert (draft.saved["approval_id"], draft.publish().refusal) == (None, REFUSED)
    draft.answer("L2", peer)
    (request,) = admin.pending(agent, "unit_version")
    require(admin, "L2", "L4.5")
    work_off()
    assert admin.answer(request["approval_id"]).refusal == REFUSED
    draft.answer("L4.5", peer)
    assert draft.state == "draft"
    assert admin.decide(request["approval_id"])["status"] == "approved"


def test_required_experts_and_arbitration_come_in_their_turn(admin, unit):
    expert = admin.new_person("operator", "approver", groups=["experts-game"])
    require(admin, "L4", "L3", "L1")
    draft = written(admin, namespace="n", domain="game")
    assert [each["level"] for each in draft.reviews()["items"]] == ["L3", "L1"]
    assert draft.answer("L3", admin.new_person("operator")).status == 403
    draft.answer("L3", expert)
    draft.answer("L4", expert)
    assert draft.state == "published"
    for levels in ["L1", "L4"], ["L9"]:
        assert admin.request("PATCH", "/namespaces/n", {"required_reviews": levels}).status == 400


def test_an_import_makes_drafts_and_a_repeat_makes_no_more(admin, agent, peer):
    upload(admin, {"old/SKILL.md": skill_md("old")}, "n")
    require(admin, "L2")
    files = {"old/SKILL.md": skill_md("old", "Newer."), "new/SKILL.md": skill_md("new", "Other.")}
    results, again = upload(admin, files, "n"), upload(admin, files, "n")
    assert [(r["draft_id"], "unchanged") for r in results] == [
        (r["draft_id"], r["status"]) for r in again
    ]
    assert [(u["name"], u["version"]) for u in agent.get("/wisunits")["items"]] == [
        ("old", "1.0.0")
    ]
    for result in results:
        draft = Subject(admin, result | {"version_id": result["draft_id"]})
        draft.answer("L2", peer)
        assert draft.state == "published"


def test_the_hubs_own_skill_is_reviewed_like_any_other(admin):
    admin.post("/namespaces", name=built_in.NAMESPACE, required_reviews=["L1"])
    built_in.publish()
    assert admin.get("/wisunits")["total"] == 0
    work_off()
    assert admin.get(f"/wisunits/{built_in.NAME}")["status"] == "published"


def test_an_import_that_needs_no_review_reads_none(admin):
    files = {f"s{n}/SKILL.md": skill_md(f"s{n}", f"About {n}.") for n in range(3)}
    with CaptureQueriesContext(connection) as queries:
        assert [each["status"] for each in upload(admin, files)] == ["imported"] * 3
    assert not [query for query in queries if "verification_" in query["sql"]]


def test_no_other_route_serves_an_unreviewed_version(admin, unit):
    outside = publish(admin, "Outside")
    gone = publish(admin, "Gone", namespace="m")
    admin.delete(f"/wisunits/{gone}")
    admin.patch("/namespaces/m", required_reviews=["L1"])
    for method, path, body in [
        ("POST", f"{unit}/rollback", {"version": "1.0.0"}),
        ("POST", f"{unit}/merge", {"into": outside}),
        ("PUT", outside, {"updates": {"namespace": "n"}}),
        ("POST", f"{gone}/restore", {}),
    ]:
        assert admin.request(method, f"/wisunits/{path}", body).refusal == REFUSED, path
    patch = [{"op": "add", "path": "/layer_2/metadata/x", "value": 1}]
    for kind, direction, more in [
        ("data", "upgrade", {"patch": patch}),
        ("version", "upgrade", {}),
        ("version", "downgrade", {}),
    ]:
        body = {"wisunit_id": unit, "migration_type": kind, "direction": direction} | more
        refusal = admin.request("POST", "/migrations", body).error
        assert refusal["details"]["cause_code"] == "not_verified"
    assert admin.get(f"/wisunits/{unit}")["version"] == "1.0.1"

    admin.post("/verifications/override", wisunit_id=unit, version="1.0.0", reason="An outage.")
    assert admin.post(f"/wisunits/{unit}/rollback", version="1.0.0")["version"] == "1.0.0"
    admin.post("/verify/l1", wisunit_id=outside)
    assert admin.put(f"/wisunits/{outside}", updates={"namespace": "m"})["namespace"] == "m"


def test_a_draft_that_moves_in_is_reviewed(admin, unit):
    draft = written(admin, draft=True)
    assert admin.put(f"/wisunits/{draft.unit}", updates={"namespace": "n"})["status"] == "draft"
    assert draft.review("L2")["status"] == "in_progress"


def test_taking_a_duplicates_text_makes_a_draft(admin):
    words = "Multiply the inches by 25.4 to get millimetres, and round the result to one place."
    older = publish(admin, "Same", words, namespace="n", name="a")
    newer = admin.post("/wisunits", **document("Same", words, namespace="n", name="b", tags=["t"]))
    require(admin, "L2")
    admin.post(
        f"/duplicates/{newer['duplicates'][0]['pair_id']}/resolve", resolution="revise_older"
    )
    versions = admin.get(f"/wisunits/{older}/versions")["items"]
    assert [each["status"] for each in versions] == ["draft", "published"]


def test_the_namespaces_page_sets_and_lifts_a_requirement(admin, signed_in, unit):
    draft = change(admin, unit)
    signed_in.post("/namespaces", {"name": "n", "peer_reviews": 3, "required_reviews": ["L1"]})
    place = admin.get("/namespaces/n")
    assert (place["required_reviews"], place["peer_reviews"]) == (["L1"], 3)
    assert draft.state == "published"


def test_a_live_hub_works_in_the_background_and_counts_rival_votes_once(hub):
    admin, agent = hub.admin, hub.admin.new_agent()
    admin.post("/namespaces", name=agent.name, required_reviews=["L2"], peer_reviews=2)
    # Too large to check while its author waits.
    unit = coded(DOUBLE, namespace=agent.name, files={"table.txt": "1 2\n" * 80_000})
    saved = agent.post("/wisunits", **unit)
    reviews = f"/verify/{saved['wisunit_id']}"
    (first,) = agent.get(f"{reviews}?level=L1")["items"]
    assert agent.get(f"/verifications/{first['verification_id']}?wait=60")["status"] == "passed"
    (request,) = admin.get(f"{reviews}?level=L2")["items"][0]["approval_ids"]
    peers = [admin.new_person("operator") for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        statuses = sorted(pool.map(lambda peer: peer.answer(request).status, peers))
    assert statuses == [200, 200, 409, 409]
    assert len(eventually(lambda: admin.pending(agent, "unit_version"))) == 1
