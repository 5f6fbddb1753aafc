import uuid

from apps.configuration import in_force
from tests.support.areas import AGENTS, OPERATORS, PEOPLE
from tests.support.units import publish

API = [
    (PEOPLE, "credits.summary credits.accounts"),
    (PEOPLE | {"own"}, "credits.balance credits.statement credits.export agents.quality"),
    (PEOPLE | AGENTS, "bounties.list bounties.get rates.list rates.convert"),
    (OPERATORS, "bounties.suggestions bounties.dismiss"),
    ({"admin"}, "credits.check credits.issue credits.withdraw rates.set rates.remove"),
    # Any operator may, with an account, a bounty or a unit of their own.
    ({"admin"}, "credits.transfer bounties.claim bounties.accept bounties.reject bounties.cancel"),
    (OPERATORS, "bounties.post"),
]
PAGES = [
    (PEOPLE, "GET", "credits credit-account credit-export tiers rates bounties bounty"),
    (PEOPLE, "POST", "rate-convert"),
    (OPERATORS, "POST", "credits-transfer bounty-post bounty-act bounty-dismiss"),
    ({"admin"}, "POST", "credits-adjust credits-check rate-set rate-remove"),
]


def build(world, admin, agent):
    admin.put("/settings/credits", value=True)
    account = f"agent:{agent.name}"
    movement = {"amount": "1", "reason": "r", "key": "k"}
    if admin.request("GET", "/credits").status != 200:
        # Within a test's transaction, no commit puts the setting in force.
        in_force.refresh()
    admin.post("/credits/issue", key=uuid.uuid4().hex, account=admin.name, amount="100")
    admin.post("/credits/transfer", key=uuid.uuid4().hex, to_account=account, amount="5")
    wanted = {"title": "Wanted", "description": "D", "reward": "1"}
    unclaimed, claimed = (admin.post("/bounties", **wanted)["bounty_id"] for _ in range(2))
    unit = {"wisunit_id": publish(admin, f"For a bounty {claimed}")}
    claim = {"claim_id": admin.post(f"/bounties/{claimed}/claim", **unit)["claim_id"]}
    rate = {"currency": "USD", "per_credit": "0.1", "effective_on": "2020-01-01"}
    rate_id = admin.post("/exchange-rates", **rate)["rate_id"]
    world.ids |= {"account": account, "bounty_id": unclaimed, "rate_id": rate_id}
    world.ids_for |= {f"bounties.{do}": {"bounty_id": claimed} for do in ("accept", "reject")}
    world.queries["rates.convert"] = {"from_currency": "CREDIT", "to_currency": "USD", "amount": 1}
    world.bodies |= {
        "credits.issue": movement | {"account": account},
        "credits.withdraw": movement | {"account": account},
        "credits.transfer": movement | {"from_account": account, "to_account": admin.name},
        "bounties.post": wanted | {"bounty_id": "new", "suggestion": "q"},
        "bounties.claim": unit,
        "bounties.accept": claim,
        "bounties.reject": claim | {"comment": "c"},
        "bounties.dismiss": {"query": "q"},
        "rates.set": rate,
    }
