"""Twenty at once, each on a connection of its own."""

from functools import partial

import pytest
from django.utils import timezone

from apps.accounts import services as accounts
from apps.audit import chain
from apps.core.access import SYSTEM
from apps.economy import selectors
from apps.economy.amounts import ONE
from apps.economy.models import Account, Bounty, Entry, Transfer
from apps.economy.services import bounties, earning, transfers
from apps.wisunits import services as units
from tests.support.racing import at_once
from tests.support.units import document


@pytest.mark.django_db(transaction=True)
def test_twenty_spenders_and_claimants(bank, admin):
    people = [
        accounts.add_person(actor=SYSTEM, name=f"p{n}", roles=["operator"]).as_caller()
        for n in range(20)
    ]
    lead = people[0]

    def issue(person, credits, key=None):
        transfers.issue(actor=SYSTEM, key=key or person.name, account=person.name, amount=credits)

    def give(giver, taker, key):
        transfers.transfer(actor=giver, key=key, target=taker.name, amount=ONE)

    def post(name):
        bounties.post(actor=lead, bounty_id=name, title="T", description="D", reward=ONE)

    # One request twenty times, and then one balance for twenty.
    assert at_once([partial(issue, lead, 7 * ONE)] * 20) == {"done": 20}
    spending = [partial(give, lead, p, p.name) for p in people[1:11]]
    ends = at_once(spending + [partial(post, f"x{n}") for n in range(10)])
    assert (ends["done"], ends["INC_002"] + ends["BOU_004"]) == (7, 13)
    assert selectors.account(SYSTEM, lead.name).balance == 0

    # Pairs pay each other, which deadlocks unless locks have one order.
    for person in people:
        issue(person, 5 * ONE, f"more {person.name}")
    swaps = [partial(give, people[n % 4], people[n % 4 ^ 1], f"s{n}") for n in range(20)]
    assert at_once(swaps) == {"done": 20}
    # One key for transfers that share no account.
    pairs = [partial(transfers.transfer, actor=lead, key="one", amount=1) for _ in range(20)]
    agents = [admin.new_agent(owner=lead.name).name for _ in range(2)]
    for name in agents:
        bank.issue(f"agent:{name}", "1")
    jobs = [
        partial(job, source=f"agent:{agents[n % 2]}", target=f"p{n % 2 + 1}")
        for n, job in enumerate(pairs)
    ]
    assert at_once(jobs) == {"done": 10, "key_reused": 10}

    post("won")
    written = {p: units.create(actor=p, given=document(p.name)).unit.pk for p in people}
    claims = [
        partial(bounties.claim, actor=p, bounty_id="won", wisunit_id=written[p]) for p in people
    ]
    assert at_once(claims) == {"done": 1, "BOU_002": 19}
    answer = {"actor": lead, "bounty_id": "won", "claim_id": Bounty.objects.get(pk="won").claim_id}
    assert at_once([partial(bounties.accept, **answer)] * 20) == {"done": 20}
    assert Transfer.objects.filter(kind="reward").count() == 1

    # Every way to end one, at once.
    post("torn")
    claim = bounties.claim(actor=people[1], bounty_id="torn", wisunit_id=written[people[1]])
    answer = {"actor": lead, "bounty_id": "torn", "claim_id": claim.claim_id}

    def expire():
        Bounty.objects.filter(pk="torn", closed_at=None).update(due_at=timezone.now())
        bounties.expire_due()

    ways = [partial(bounties.accept, **answer), partial(bounties.reject, **answer, comment="c")]
    at_once([*ways, partial(bounties.cancel, actor=lead, bounty_id="torn"), expire] * 5)
    bounties.expire_due()
    assert Entry.objects.filter(account="bounty:torn", amount__lt=0).count() == 1

    # Every server pays authors.
    run = admin.new_agent().start_run()
    run.agent.post(f"/runs/{run.id}/units", unit=written[lead])
    chain.seal()
    assert at_once([earning.step] * 20) == {"done": 20}
    assert Transfer.objects.filter(kind="use").count() == 1

    assert bank.is_sound()
    assert not Entry.objects.filter(balance__lt=0).exclude(account="hub").exists()
    assert sum(Account.objects.values_list("balance", flat=True)) == 0
