import csv
import io
import random
from collections import Counter
from decimal import Decimal

import pytest
from django.db import IntegrityError, transaction
from django.db.models import F

from apps.core.access import SYSTEM
from apps.economy import amounts, errors, ledger, selectors, tasks
from apps.economy.models import HUB, Account, Entry, Transfer
from apps.economy.services import bounties, suggestions
from tests.support.clock import later
from tests.support.everything import TOKEN


def test_while_off_nothing_is_done_and_the_way_on_is_named(admin, django_assert_num_queries):
    for verb, path, body in [
        ("GET", "/credits", None),
        ("GET", "/bounties", None),
        ("GET", "/agents/a/quality", None),
        ("GET", "/exchange-rates", None),
        ("POST", "/credits/issue", {"key": "k", "account": "admin", "amount": "1"}),
    ]:
        reply = admin.request(verb, path, body)
        assert reply.refusal == (409, "credits_off")
        assert "/settings/credits" in reply.error["message"]
    with django_assert_num_queries(0):
        tasks.send_due()
        bounties.expire_due()
        suggestions.prune()
        suggestions.note_search(SYSTEM, "anything", False)


def test_amounts_are_exact_and_nobody_is_overdrawn(bank, admin):
    ann, bob = bank.person("0.3"), bank.person()
    for key, amount in ("a", 0.1), ("b", "0.2"):
        ann.post("/credits/transfer", key=key, to_account=bob.name, amount=amount)
    assert (bank.balance(ann.name), bank.balance(bob.name)) == ("0", "0.3")

    more = {"key": "c", "amount": "0.300001"}
    refused = admin.request("POST", "/credits/withdraw", more | {"account": bob.name})
    assert refused.refusal == (402, "INC_002")
    assert "holds 0.3 credits" in refused.error["message"]
    admin.post("/credits/withdraw", key="c", account=bob.name, amount="0.000001")
    assert admin.get("/credits") == {"in_circulation": "0.299999", "in_escrow": "0"}
    with pytest.raises(IntegrityError), transaction.atomic():
        Account.objects.filter(name=f"person:{ann.name}").update(balance=-1)
    most = {"key": "d", "account": "admin", "amount": 10**9}
    assert admin.request("POST", "/credits/issue", most).refusal == (409, "too_many_credits")
    assert bank.is_sound()


def test_a_key_moves_credits_once_and_is_its_senders_own(bank, admin):
    ann, bob = bank.person("5"), bank.person()
    body = {"key": "k", "to_account": bob.name, "amount": "5", "reason": f"For {TOKEN}"}
    first = ann.post("/credits/transfer", **body)
    assert TOKEN not in first["reason"]
    assert ann.post("/credits/transfer", **body | {"amount": "5.00"}) == first
    for change in {"amount": "4"}, {"to_account": "admin"}, {"reason": "Other"}:
        assert ann.request("POST", "/credits/transfer", body | change).refusal[1] == "key_reused"
    bob.post("/credits/transfer", key="k", to_account=ann.name, amount="1")

    admin.patch(f"/people/{bob.name}", is_active=False)
    assert ann.post("/credits/transfer", **body) == first
    new = body | {"key": "new", "amount": "1"}
    assert ann.request("POST", "/credits/transfer", new).refusal == (409, "deactivated")
    assert bank.balance(bob.name) == "4"


def test_only_a_holder_or_an_agents_owner_spends(bank, admin):
    ann, bob = bank.person("5"), bank.person()
    agent = ann.new_agent()
    account = f"agent:{agent.name}"
    bank.issue(account, "2")

    def give(caller, source, target=bob.name):
        body = {"key": "k", "from_account": source, "to_account": target, "amount": "1"}
        return caller.request("POST", "/credits/transfer", body)

    assert [give(each, account).status for each in (bob, admin, agent, ann)] == [403, 403, 403, 200]
    assert give(bob, ann.name, "admin").status == 403
    assert give(bob, bob.name).status == 400
    for name in HUB, "bounty:b", "nobody":
        assert give(bob, name, "admin").refusal == give(bob, bob.name, name).refusal
        assert give(bob, bob.name, name).refusal == (404, "CRED_001")
    assert agent.get(f"/credits/accounts/{account}")["balance"] == "1"
    assert agent.request("GET", f"/credits/accounts/{ann.name}").status == 404


def test_a_statement_and_its_csv(bank, admin, monkeypatch):
    monkeypatch.setattr("apps.core.downloads._BATCH", 1)
    bank.issue("admin", "10")
    with later(days=2) as clock:
        admin.post("/credits/withdraw", key="k", account="admin", amount="2.5", reason="=1+1,\n界")
    Transfer.objects.filter(kind="withdrawal").update(created_at=clock())
    path = "/credits/accounts/admin"
    lines = admin.get(f"{path}/statement")["items"]
    assert [(x["amount"], x["balance"], x["counterparty"]) for x in lines] == [
        ("-2.5", "7.5", "hub"),
        ("10", "10", "hub"),
    ]
    moment = lines[0]["created_at"]
    assert admin.get(f"{path}/statement?since={moment}")["items"] == lines[:1]
    assert admin.get(f"{path}/statement?until={moment}")["items"] == lines[1:]

    text = admin.request("GET", f"{path}/export").content.decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [(x["amount"], x["reason"]) for x in rows] == [("10", ""), ("-2.5", "'=1+1,\n界")]


def test_the_check_names_what_was_tampered_with(bank, admin):
    bank.issue("admin", "10")
    admin.post("/bounties", bounty_id="b", title="T", description="D", reward="4")
    assert bank.is_sound()
    Account.objects.filter(name="bounty:b").update(balance=F("balance") + amounts.ONE)
    entry = Entry.objects.get(account=HUB)
    entry.delete()

    check = admin.get("/credits/check")
    assert (check["ok"], check["total"]) == (False, "1")
    assert check["problems"] == [
        "The balance of bounty:b is not the sum of its entries.",
        "The balance of hub is not the sum of its entries.",
        f"The entries of transfer {entry.transfer_id} do not match it.",
        "The escrow of bounty b does not hold what is owed.",
    ]


@pytest.mark.parametrize("seed", [1, 2])
def test_random_transfers_leave_the_books_as_a_plain_model_has_them(bank, seed):
    chance, names = random.Random(seed), [HUB, "person:a", "person:b", "agent:c"]
    balances, booked, seen = Counter(), {}, Counter()
    for _ in range(120):
        key, (source, target) = str(chance.randrange(90)), chance.sample(names, 2)
        held = abs(balances[source])
        amount = chance.choice([1, held or 1, held + 1, chance.randrange(1, 10**9)])
        terms = {"source": source, "target": target, "amount": amount}
        if key in booked and chance.random() < 0.5:
            terms = booked[key]
        if key in booked:
            expected = "repeat" if terms == booked[key] else "key_reused"
        elif source != HUB and amount > held:
            expected = "INC_002"
        else:
            expected, booked[key] = "booked", terms
            balances.update({source: -amount, target: amount})
        try:
            ledger.move(actor=SYSTEM, key=key, kind="transfer", **terms)
            assert expected in ("booked", "repeat")
        except (errors.KeyReused, errors.LowBalance) as error:
            assert error.code == expected  # noqa: PT017
        seen[expected] += 1
        assert Counter(dict(Account.objects.values_list())) == balances

    assert len(seen) == 4
    assert selectors.check(SYSTEM).ok
    running = Counter()
    for entry in Entry.objects.order_by("id"):
        running[entry.account_id] += entry.amount
        assert entry.balance == running[entry.account_id]


@pytest.mark.parametrize(
    "given",
    ["0", "-1", "1e3", "1,5", "0.0000001", "NaN", "١", "1000000000.1", 0.1 + 0.2, True, [1]],
)
def test_an_amount_is_refused_rather_than_rounded(given):
    with pytest.raises(ValueError):  # noqa: PT011
        amounts.parse(given)


def test_any_text_is_read_exactly_or_refused():
    chance, read = random.Random(9), 0
    for _ in range(3000):
        text = "".join(chance.choices("0011223459..-e, \n_٣", k=chance.randrange(12)))
        try:
            amount = amounts.parse(text)
        except ValueError:
            continue
        read += 1
        assert Decimal(amounts.text(amount)) == Decimal(text)
        assert amounts.parse(float(text)) == amount
    assert read > 100
