import pytest

from apps.approvals import decisions
from apps.verification.answers import tally
from tests.support.clock import later
from tests.support.reviewing import PIPED, written
from tests.support.units import document

HTML = "<img src=x onerror=alert(1)>"


@pytest.mark.parametrize(
    ("votes", "wanted", "share", "outcome"),
    [
        ("yyyy", 5, 0.7, None),
        ("ynyyy", 5, 0.7, True),
        ("nyn", 5, 0.7, False),
        ("nnnyyyyyyy", 10, 0.7, True),
        ("n", 3, 1, False),
    ],
)
def test_tally(votes, wanted, share, outcome):
    assert tally([vote == "y" for vote in votes], wanted, share) is outcome


def test_peers_vote_once_each_and_one_no_does_not_end_it(admin):
    version, peers = written(admin), [admin.new_person("operator") for _ in range(4)]
    first = version.start("L2", min_reviews=4)
    assert version.start("L2", min_reviews=4) == first
    assert version.ask("L2", min_reviews=1).refusal == (400, "VER_003")
    assert "author" in version.answer("L2", admin).error["message"]
    assert version.answer("L2", admin.new_person("viewer")).status == 403
    assert version.answer("L2", peers[0], "reject").data["status"] == "pending"
    assert version.answer("L2", peers[0]).refusal == (409, "already_voted")
    for peer in peers[1:]:
        assert version.review("L2")["status"] == "in_progress"
        version.answer("L2", peer)
    review = version.review("L2")
    assert (review["status"], review["score"], review["verified_by"]) == (
        "passed",
        0.75,
        "community",
    )
    assert admin.get(f"/approvals/{first['approval_ids'][0]}")["status"] == "approved"


def test_a_no_stands_and_cannot_be_cancelled_away(admin):
    author = admin.new_person("operator")
    version = written(author)
    review = version.start("L2")
    version.answer("L2", admin, "reject")
    cancelling = f"/verifications/{review['verification_id']}/cancel"
    assert author.request("POST", cancelling).status == 403
    version.answer("L2", admin.new_person("operator"), "reject")
    assert version.review("L2")["status"] == "rejected"
    assert (
        version.ask("L2").refusal == admin.request("POST", cancelling).refusal == (400, "VER_003")
    )


def test_votes_outlast_a_request_but_a_review_does_not_wait_for_ever(admin):
    version, peer = written(admin), admin.new_person("operator")
    first = version.start("L2")["approval_ids"]
    version.answer("L2", peer)
    with later(days=4):
        decisions.enforce_deadlines()
        assert version.review("L2")["approval_ids"] not in ([], first)
        assert version.answer("L2", peer).refusal == (409, "already_voted")
    with later(days=15):
        decisions.enforce_deadlines()
    assert version.review("L2")["status"] == "cancelled"
    assert version.start("L2")["status"] == "in_progress"


def test_each_named_expert_answers_their_own_request(admin):
    one, two, unnamed = (
        admin.new_person(role, name=name, groups=["experts-legal"])
        for role, name in [("operator", "a"), ("approver", "b"), ("operator", "c")]
    )
    version = written(admin, domain="legal")
    version.start("L3", expert_ids=["b", "a"], domain="legal")
    assert [version.answer("L3", p).status for p in (unnamed, two, one)] == [403, 403, 200]
    assert version.review("L3")["status"] == "in_progress"
    version.answer("L3", two)
    assert version.review("L3")["status"] == "passed"

    version.start("L3", expert_ids=["a", "b"], domain="legal")
    version.answer("L3", one, "reject")
    assert version.review("L3")["status"] == "rejected"
    assert admin.get("/approvals?status=pending")["total"] == 0


def test_who_is_no_expert(admin):
    groups = {"groups": ["experts-legal", "experts-game"]}
    author, expert, viewer = (
        admin.new_person(r, **groups) for r in ("admin", "operator", "viewer")
    )
    version = written(author, domain="legal")
    for name in "nobody", "admin", author.name, viewer.name:
        assert version.ask("L3", expert_ids=[name], domain="legal").refusal == (403, "VER_004")
    assert version.ask("L3", expert_ids=[expert.name], domain="game").refusal == (403, "VER_004")


def test_arbitration_overrules_a_false_alarm_but_a_person_still_publishes(admin, agent):
    draft = written(agent, document(explanation=PIPED), reader=admin)
    assert draft.ask("L4", reason="Ours").refusal == (400, "VER_006")
    draft.start("L1")
    draft.start("L4", reason="The host is ours.", evidence=["See the DNS."])
    assert draft.answer("L4", admin.new_person("operator")).status == 403
    draft.answer("L4", admin.new_person("approver"))
    assert (draft.review("L4")["result"]["overruled"], draft.state) == (["L1"], "draft")
    admin.decide(admin.pending(agent, "unit_version")[0]["approval_id"])
    assert draft.state == "published"


def test_an_arbitrators_no_overrules_passes(admin, agent):
    draft = written(agent, reader=admin)
    draft.start("L1")
    draft.start("L4", reason="It is wrong.")
    draft.answer("L4", admin, "reject")
    assert admin.answer(draft.saved["approval_id"]).refusal == (409, "not_verified")
    assert draft.ask("L4", reason="Again").refusal == (400, "VER_003")
    admin.post("/verifications/override", **draft.which, reason="I was mistaken.")
    assert admin.decide(draft.saved["approval_id"])["status"] == "approved"


def test_an_override_needs_a_reason_and_an_obstacle_and_is_recorded(admin, agent):
    def override(version, **body):
        return admin.request("POST", "/verifications/override", version.which | body)

    draft = written(agent, document(explanation=PIPED), reader=admin)
    assert override(draft, reason=" ").status == 400
    assert override(written(admin), reason="r").refusal == (400, "VER_003")
    review = override(draft, reason="Ours.").data
    assert (review["verified_by"], review["terms"]["reason"]) == ("admin", "Ours.")
    (event,) = admin.get("/audit?kind=verification.overridden")["items"]
    assert (event["actor"], event["data"]["overruled"]) == ("admin", ["L1"])
    assert len(admin.pending(agent, "unit_version")) == 1


def test_an_override_does_not_cover_a_later_no(admin, agent):
    admin.post("/namespaces", name="strict", required_reviews=["L2"], peer_reviews=1)
    draft = written(agent, reader=admin, namespace="strict")
    admin.post("/verifications/override", **draft.which, reason="Nobody is in today.")
    draft.start("L2")
    draft.answer("L2", admin.new_person("operator"), "reject")
    assert draft.publish().refusal == (409, "not_verified")
    admin.post("/verifications/override", **draft.which, reason="I have read the objection.")
    assert draft.publish().status == 200


def test_a_hidden_units_reviews_are_hidden(admin, client, django_user_model):
    member, outsider = admin.new_person("operator"), admin.new_person("operator")
    admin.post("/namespaces", name="secret", readers=[f"person:{member.name}"])
    version = written(admin, document("Takeover"), namespace="secret")
    review = version.start("L2", min_reviews=1)
    assert version.answer("L2", outsider).status == 403
    version.answer("L2", member, "reject")
    for path in f"/verify/{version.unit}", f"/verifications/{review['verification_id']}":
        assert outsider.request("GET", path).refusal == (404, "VER_001")
    assert outsider.get("/verifications")["total"] == 0
    client.force_login(django_user_model.objects.get(username=outsider.name))
    card = client.get(f"/inbox/{review['approval_ids'][0]}").content
    seen = f"{outsider.get('/approvals')} {outsider.get('/audit?limit=100')} {card}".lower()
    assert "takeover" not in seen
    assert "i reject" not in seen


def test_discarding_a_draft_ends_its_reviews(admin):
    draft = written(admin, draft=True)
    (request,) = draft.start("L2")["approval_ids"]
    admin.delete(f"/wisunits/{draft.unit}/drafts/{draft.id}")
    assert admin.get(f"/approvals/{request}")["status"] == "cancelled"
    assert admin.get("/verifications")["items"][0]["status"] == "cancelled"


def test_the_page_offers_to_publish_only_what_may_be(admin, agent, signed_in):
    for text, is_offered in ("Fine.", True), (PIPED, False):
        page = signed_in.get(f"/units/{written(agent, document(explanation=text)).unit}").text
        assert ('value="publish"' in page) is is_offered


def test_the_pages_start_each_review_and_keep_text_as_text(admin, signed_in):
    peer = admin.new_person("operator", "approver", groups=["experts-game"])
    version = written(admin, document(HTML, explanation=f"{PIPED} {HTML}"))

    def post(command, **form):
        form |= {"command": command, "version": version.id}
        assert signed_in.post(f"/units/{version.unit}/review", form).url == version.page

    post("L1")
    post("L2", min_reviews=1)
    peer.decide(version.review("L2")["approval_ids"][0], "reject", comment=HTML)
    post("L3", domain="game", expert_ids=[peer.name])
    post("L4", reason=HTML, evidence=f"{HTML}\nb")
    card = signed_in.get(f"/inbox/{version.review('L4')['approval_ids'][0]}").text
    assert "download_to_shell" in card
    post("cancel", review_id=version.review("L3")["verification_id"])
    post("override", reason=HTML)
    for page in card, signed_in.get(version.page).text:
        assert "&lt;img" in page
        assert HTML not in page
    assert version.review("L3")["status"] == "cancelled"
    for path in f"/units/{version.unit}", f"/units/{version.unit}/compare":
        assert "L1 · Overruled" in signed_in.get(path).text
