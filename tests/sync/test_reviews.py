"""What becomes of a peer's change while it waits for this hub's reviews."""

import pytest

from apps.sync import tasks
from apps.sync.models import Conflict
from apps.wisunits.models import Unit, Version
from tests.support.reviewing import PIPED, Subject, work_off
from tests.support.syncing import PaperHub


@pytest.fixture
def peer(admin):
    peer = PaperHub(admin)
    admin.patch("/namespaces/team", required_reviews=["L1", "L2"], peer_reviews=1)
    return peer


def waiting(admin):
    return {each["name"]: each["reason"] for each in admin.get("/sync/conflicts")["items"]}


def draft_of(admin, name):
    draft = Conflict.objects.get(entry__name=name).draft
    return Subject(admin, {"wisunit_id": draft.unit_id, "version_id": str(draft.pk)})


def test_a_draft_that_fails_is_blocked_and_not_tried_again(admin, peer, signed_in):
    assert peer.give(peer.change("a", description=PIPED)) == {"in_review": 1}
    draft = draft_of(admin, "a")
    tasks.send_due()
    assert Conflict.objects.get().reason == "blocked"
    assert "Open its reviews" in signed_in.get(f"/sync/conflicts/{Conflict.objects.get().pk}").text
    assert "did not pass its L1" in admin.get("/sync/conflicts")["items"][0]["error"]
    assert (peer.give(), Version.objects.filter(unit=draft.unit).count()) == ({}, 1)

    admin.post("/verifications/override", **draft.which, reason="Known to be harmless")
    assert (waiting(admin), draft.state) == ({}, "published")


def test_a_discarded_draft_is_blocked_until_an_admin_takes_it_again(admin, peer):
    peer.give(peer.change("a"))
    draft = draft_of(admin, "a")
    admin.delete(f"/wisunits/{draft.unit}/drafts/{draft.id}")
    assert (waiting(admin), peer.give()) == ({"a": "blocked"}, {})
    admin.post(f"/sync/conflicts/{Conflict.objects.get().pk}/settle", keep="theirs")
    assert waiting(admin) == {"a": "in_review"}


def test_counting_a_peers_reviews_releases_what_waited_for_them(admin, peer):
    passed = {"L1": 1, "L2": 1}
    changes = [peer.change(name, reviews=passed, description=name) for name in ("good", "refused")]
    peer.give(*changes, peer.change("unreviewed"))
    good = draft_of(admin, "good")
    (request,) = good.review("L2")["approval_ids"]
    draft_of(admin, "refused").answer("L2", admin, "reject")
    peer.give(peer.change("unchecked", reviews=passed, description=PIPED))

    admin.patch(f"/sync/peers/{peer.name}", trusts_reviews=True)
    work_off()

    assert [unit.name for unit in Unit.objects.filter(status="published")] == ["good"]
    assert good.review("L2")["verified_by"] == f"hub:{peer.name}"
    assert admin.get(f"/approvals/{request}")["status"] == "cancelled"
    left = {"refused": "blocked", "unreviewed": "in_review", "unchecked": "blocked"}
    assert waiting(admin) == left
