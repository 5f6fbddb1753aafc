from decimal import Decimal

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.audit import chain
from apps.core.access import SYSTEM
from apps.economy import quality, tiers
from apps.economy.models import Bookmark
from apps.economy.services import earning
from apps.verification import course
from apps.wisunits.models import Namespace, Version
from tests.support.reviewing import Subject, coded, work_off, written
from tests.support.syncing import PaperHub
from tests.support.units import document, publish


def publish_proposal(admin):
    work_off()
    (request,) = admin.get("/approvals?status=pending&kind=unit_version")["items"]
    admin.decide(request["approval_id"])


def load(agent, unit, **run):
    agent.post(f"/runs/{agent.start_run(**run).id}/units", unit=unit)


def test_use_pays_once_for_each_other_person(bank, admin):
    ann, bob = bank.person(), bank.person()
    unit = written(ann, coded()).unit

    def execute(caller, **inputs):
        caller.request("POST", f"/wisunits/{unit}/execute", {"inputs": inputs})

    execute(ann, n=1)
    load(ann.new_agent(), unit)
    shared = admin.new_agent()
    admin.patch(f"/agents/{shared.name}", may_name_owner=True)
    load(shared, unit, owner=ann.name)
    execute(bob)
    assert bank.earned(ann.name) == "0"

    execute(bob, n=1)
    assert bank.earned(ann.name) == "1"
    admin.put(f"/wisunits/{unit}", updates={"layer_3": coded()["layer_3"]})
    execute(bob, n=2)
    load(bob.new_agent(), unit)
    assert bank.earned(ann.name) == "1"
    load(shared, unit)
    Bookmark.objects.update(position=0)
    assert (bank.earned(ann.name), bank.balance("admin")) == ("2", "0")
    assert bank.is_sound()


def test_a_unit_that_is_made_again_earns_nothing_new(bank, admin, agent):
    ann, same = bank.person(), document()
    for _ in range(2):
        unit = ann.post("/wisunits", **same)["wisunit_id"]
        load(agent, unit)
        assert bank.earned(ann.name) == "1"
        ann.delete(f"/wisunits/{unit}")


def test_a_copy_neither_earns_nor_takes_the_authors_turn(bank, admin, agent):
    ann, bob, same = bank.person(), bank.person(), document()
    unit = ann.post("/wisunits", **same)["wisunit_id"]
    copy = bob.post("/wisunits", **same | {"name": "copy"})["wisunit_id"]
    load(agent, copy)
    load(agent, unit)
    assert (bank.earned(ann.name), bank.balance(bob.name)) == ("1", "0")


def test_a_synced_unit_pays_no_namesake_and_claims_no_bounty(bank, admin, agent):
    ann, peer = bank.person("5"), PaperHub(admin)
    peer.give(peer.change("a", metadata={"created_by": ann.name, "author": ann.name}))
    load(agent, "team:a")
    assert bank.earned(ann.name) == "5"
    bounty = ann.post("/bounties", title="T", description="D", reward="5")["bounty_id"]
    assert ann.request("POST", f"/bounties/{bounty}/claim", {"wisunit_id": "team:a"}).status == 403


def test_settling_a_conflict_makes_no_admin_the_author_of_a_peers_unit(bank, admin):
    peer = PaperHub(admin)
    peer.give(first := peer.change("a"))
    admin.put("/wisunits/team:a", updates={"name": "b"})
    peer.give(peer.change("a", first, number="1.1.0"), after=1, upto=2)
    (conflict,) = admin.get("/sync/conflicts")["items"]
    admin.post(f"/sync/conflicts/{conflict['conflict_id']}/settle", keep="theirs")
    load(bank.person().new_agent(), "team:a")
    assert bank.earned("admin") == "0"


def test_a_review_on_another_hub_earns_nothing(bank, admin):
    peer = PaperHub(admin, trusts_reviews=True)
    admin.post("/wisunits", **document(name="a"), namespace="team")
    (ours,) = peer.export()["changes"]
    Namespace.objects.filter(name="team").update(required_reviews=["L4.5"])
    peer.give(peer.change("a", ours, number="1.1.0", reviews={"L4.5": 1}))
    assert admin.get("/wisunits/team:a")["version"] == "1.1.0"
    assert bank.earned("admin") == "0"


def test_a_review_by_others_pays_once(bank, admin):
    ann = bank.person()
    subject = written(ann)
    assert subject.start("L1")["status"] == "passed"
    assert bank.earned(ann.name) == "0"
    for _ in range(2):
        subject.start("L2", min_reviews=1)
        subject.answer("L2", admin)
        assert subject.review("L2")["status"] == "passed"
        assert bank.earned(ann.name) == "10"
        edit = {"layer_3": document()["layer_3"]}
        subject = Subject(ann, ann.put(f"/wisunits/{subject.unit}", updates=edit))


def test_a_review_by_models_pays_and_an_override_does_not(bank, admin):
    version = Version.objects.get(unit=publish(admin))
    for level, balance in ("L4", "0"), ("L4.5", "10"):
        course.end(version.reviews.create(level=level), "passed", SYSTEM)
        assert bank.earned("admin") == balance


def test_an_agent_earns_by_its_tier_and_never_from_its_owner(bank, admin, agent, monkeypatch):
    def rate(stars):
        record = tiers.Record(10, 10 if stars == 5 else 1, 10, 1, 3, stars)
        report = quality.Report(None, record, 1, tiers.assess(record, target_seconds=1))
        monkeypatch.setattr(quality, "of", lambda agent: report)

    subject, account = written(agent, reader=admin), f"agent:{agent.name}"
    publish_proposal(admin)
    subject.start("L2", min_reviews=1)
    subject.answer("L2", admin)
    assert subject.review("L2")["status"] == "passed"
    load(admin.new_agent(), subject.unit)
    assert bank.earned(account) == "0"

    other = bank.person().new_agent()
    for stars, balance in (1, "0"), (5, "2"):
        rate(stars)
        load(other, subject.unit)
        assert bank.earned(account) == balance


def test_what_happens_while_credits_are_off_earns_nothing(bank, admin, monkeypatch):
    monkeypatch.setattr(earning, "_BATCH", 2)
    unit = publish(admin)
    for is_on in True, False, True:
        bank.turn(is_on)
        load(bank.person().new_agent(), unit)
    assert bank.earned("admin") == "2"


def test_an_erased_run_holds_up_no_payment(bank, admin, agent):
    ann = bank.person()
    unit, run = publish(ann), agent.start_run()
    agent.post(f"/runs/{run.id}/units", unit=unit)
    run.finish()
    chain.seal()
    assert admin.post("/erasures", scope="run", target=run.id, reason="r")["finished_at"]
    assert bank.earned(ann.name) == "1"


def test_the_past_earns_nothing(admin, request):
    load(admin.new_person("operator").new_agent(), publish(admin))
    assert request.getfixturevalue("bank").earned("admin") == "0"


def test_the_gate_makes_the_same_queries_with_credits_on(admin, run, request, monkeypatch):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            run.report(run.propose("read_file", {"path": "/a"}))
        return len(captured)

    monkeypatch.setattr("apps.configuration.in_force._FRESH_SECONDS", 1e9)
    queries()
    without = queries()
    request.getfixturevalue("bank")
    assert queries() == without


@pytest.mark.parametrize(
    ("succeeded", "seconds", "stars", "score", "tier", "multiplier"),
    [
        (100, 10, 5, 100, "S", "2"),
        (75, 300, 5, 90, "S", "2"),
        (74, 300, 5, 89.6, "A", "1.5"),
        (80, 300, 3, 80, "A", "1.5"),
        (100, 1500, 4, 70, "B", "1"),
        (90, 1500, 3, 60, "C", "0.5"),
        (89, 1500, 3, 59.6, "D", "0"),
    ],
)
def test_tiers_at_their_edges(succeeded, seconds, stars, score, tier, multiplier):
    got = tiers.assess(tiers.Record(100, succeeded, 3, seconds, 3, stars), target_seconds=300)
    assert (got.score, got.tier, got.multiplier) == (score, tier, Decimal(multiplier))


@pytest.mark.parametrize(
    ("record", "multiplier"),
    [
        (tiers.Record(), "1"),
        (tiers.Record(9, 9, 9, 1, 9, 5), "1"),
        (tiers.Record(10, 10, 10, 1, 2, 5), "1"),
        (tiers.Record(10, 0), "0.5"),
        (tiers.Record(10, 0, ratings=3, mean_stars=1), "0"),
    ],
)
def test_too_little_evidence_gives_no_bonus_and_hides_no_bad_record(record, multiplier):
    got = tiers.assess(record, target_seconds=300)
    assert (got.tier, got.score, got.multiplier) == ("unrated", None, Decimal(multiplier))
