from datetime import timedelta

import pytest
from django.utils import timezone

from apps.core.access import Caller
from apps.economy.models import Miss
from apps.economy.services import bounties, suggestions
from tests.economy.test_earning import publish_proposal
from tests.support.clock import later
from tests.support.everything import TOKEN
from tests.support.units import publish

WANTED = {"bounty_id": "b", "title": "Parse invoices", "description": "From PDF.", "reward": "40"}


@pytest.fixture
def lead(bank):
    lead = bank.person("100")
    lead.post("/bounties", **WANTED)
    return lead


def ask(caller, what, **body):
    return caller.request("POST", f"/bounties/b/{what}", body)


def claim(author, title="Invoices"):
    return {"claim_id": ask(author, "claim", wisunit_id=publish(author, title)).data["claim_id"]}


def test_a_reward_is_held_and_paid_once(bank, admin, lead):
    assert lead.post("/bounties", **WANTED)["status"] == "open"
    assert (bank.balance(lead.name), admin.get("/credits")["in_escrow"]) == ("60", "40")
    ann, bob = bank.person(), bank.person()
    unit = publish(ann)
    assert ask(bob, "claim", wisunit_id=unit).status == 403
    seen = {"claim_id": ask(ann, "claim", wisunit_id=unit).data["claim_id"]}
    assert ask(ann, "claim", wisunit_id=unit).data["claim_id"] == seen["claim_id"]
    assert ask(bob, "claim", wisunit_id=publish(bob, "Late")).refusal == (409, "BOU_002")
    assert ask(lead, "cancel").refusal == (409, "BOU_002")
    assert (
        ask(ann, "accept", **seen).status == ask(bob, "reject", **seen, comment="c").status == 403
    )

    paid = ask(lead, "accept", **seen).data
    assert (paid["status"], paid["wisunit_id"]) == ("completed", unit)
    assert ask(lead, "accept", **seen).data == paid
    assert ask(lead, "cancel").status == ask(lead, "reject", **seen, comment="c").status == 409
    with later(days=99):
        bounties.expire_due()
    assert (bank.balance(lead.name), bank.balance(ann.name)) == ("60", "40")
    assert bank.is_sound()


def test_a_bounty_that_is_refused_leaves_nothing(bank, lead):
    def post(**change):
        return lead.request("POST", "/bounties", WANTED | {"bounty_id": "c"} | change).refusal

    assert post(reward="60.01") == (402, "BOU_004")
    assert post(bounty_id="b", reward="1") == (409, "key_reused")
    assert post(deadline="2020-01-01T00:00:00Z")[0] == post(deadline="2999-01-01T00:00Z")[0] == 400
    assert lead.request("GET", "/bounties/c").refusal == (404, "BOU_001")
    assert bank.balance(lead.name) == "60"


def test_an_answer_covers_only_the_claim_that_was_seen(bank, admin, lead):
    ann = bank.person()
    first = claim(ann)
    assert ask(ann, "reject", **first, comment="Not ready").data["status"] == "open"
    second = claim(admin, "Another")
    assert ask(lead, "accept", **first).refusal == (409, "stale_claim")
    assert ask(admin, "accept", **second).status == 403
    admin.delete(f"/wisunits/{admin.get('/bounties/b')['wisunit_id']}")
    assert ask(lead, "accept", **second).refusal == (409, "not_published")
    assert ask(lead, "reject", **second, comment="Gone").data["comment"] == f"{lead.name}: Gone"

    assert ask(ann, "cancel").status == 403
    assert ask(lead, "cancel").data == ask(lead, "cancel").data
    assert bank.balance(lead.name) == "100"


def test_a_claim_needs_a_unit_that_the_poster_can_use(bank, admin, lead, agent):
    admin.post("/namespaces", name="closed", readers=["person:admin"])
    hidden = publish(admin, namespace="closed")
    assert ask(admin, "claim", wisunit_id=hidden).refusal == (409, "not_readable")
    unit = publish(agent, "An agent's")
    assert ask(agent, "claim", wisunit_id=unit).refusal == (409, "not_published")

    publish_proposal(admin)
    seen = ask(agent, "claim", wisunit_id=unit).data["claim_id"]
    ask(lead, "accept", claim_id=seen)
    assert bank.balance(f"agent:{agent.name}") == "40"


def test_expiry_refunds_and_the_clock_decides(bank, lead):
    ann = bank.person()
    with later(days=31):
        assert ask(ann, "claim", wisunit_id=publish(ann)).refusal == (409, "bounty_closed")
        bounties.expire_due()
        bounties.expire_due()
    assert (lead.get("/bounties/b")["status"], bank.balance(lead.name)) == ("expired", "100")


@pytest.mark.parametrize(
    ("days", "answer", "left"), [(35, "accept", "60"), (35, "reject", "100"), (37, "accept", "100")]
)
def test_a_late_claim_gets_a_week_for_its_answer(bank, lead, days, answer, left):
    with later(days=29):
        seen = claim(bank.person())
    with later(days=days):
        bounties.expire_due()
        ask(lead, answer, **seen | ({"comment": "c"} if answer == "reject" else {}))
    assert bank.balance(lead.name) == left
    assert bank.is_sound()


def test_searches_that_found_nothing_suggest_bounties(bank, admin, agent):
    def suggested():
        return [(x["query"], x["searchers"]) for x in admin.get("/bounty-suggestions")["items"]]

    for caller, query in [
        (admin, "Parse%20%20invoices"),
        (agent, "parse invoices"),
        (agent, "parse invoices"),
        (agent, "filtered&kind=skill"),
        (agent, f"{'x' * 170} {TOKEN}"),
        (agent, "furlongs"),
        (agent, "dull"),
    ]:
        caller.get(f"/wisunits/search?query={query}")
    assert suggested()[0] == ("parse invoices", 2)
    assert len(suggested()) == 4
    assert TOKEN[4:12].lower() not in str(suggested())

    bank.issue("admin", "40")
    admin.post("/bounties", **WANTED, suggestion="parse invoices")
    assert admin.post("/bounty-suggestions/dismiss", query="dull") == {"dismissed": True}
    publish(admin, "Furlongs")
    agent.get("/wisunits/search?query=Furlongs")
    assert [query[:3] for query, _count in suggested()] == ["xxx"]


def test_suggestions_are_bounded_and_pruned(bank, monkeypatch):
    monkeypatch.setattr(suggestions, "_FOR_EACH_SEARCHER", 3)
    monkeypatch.setattr(suggestions, "_IN_ALL", 2)

    def kept():
        return sorted(Miss.objects.values_list("query", flat=True))

    suggestions.note_search(Caller("person", "quiet"), "a", False)
    for query in "bcdef":
        suggestions.note_search(Caller("agent", "noisy"), query, False)
    assert kept() == list("adef")
    suggestions.prune()
    assert kept() == list("ef")
    Miss.objects.filter(query="e").update(searched_at=timezone.now() - timedelta(days=31))
    suggestions.prune()
    assert kept() == ["f"]
