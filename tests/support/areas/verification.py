import uuid

from tests.support.areas import AGENTS, OPERATORS, PEOPLE
from tests.support.units import publish

API = [
    (OPERATORS | {"own"}, "verifications.l1 verifications.assess"),
    (OPERATORS, "verifications.l2 verifications.l3 verifications.l4 verifications.l4_5"),
    (OPERATORS, "verifications.cancel"),
    ({"admin"}, "verifications.override"),
    (PEOPLE | AGENTS, "verifications.list verifications.of_version"),
    (PEOPLE | {"own"}, "verifications.get"),
]
PAGES = [(PEOPLE, "GET", "unit-reviews"), (OPERATORS, "POST", "unit-review")]


def build(world, admin, agent):
    name = f"reviewed-{uuid.uuid4().hex[:8]}"
    unit = publish(admin, name, namespace=name)
    admin.patch(f"/namespaces/{name}", required_reviews=["L1", "L4.5"])
    draft = agent.put(f"/wisunits/{unit}", updates={"tags": ["a"]})["version_id"]
    which = {"wisunit_id": unit, "version": draft}
    admin.post("/verify/l1", **which)
    # The namespace has opened it, so asking again needs no model.
    (waiting,) = admin.get(f"/verify/{unit}?level=L4.5")["items"]
    expert = admin.new_person("approver", groups=["experts-legal"]).name
    world.ids["verification_id"] = waiting["verification_id"]
    for each in "verifications.of_version", "unit-reviews", "unit-review":
        world.ids_for[each] = {"ref": unit}
    world.queries["verifications.l4_5"] = {"wait": 0}
    world.bodies |= {
        "verifications.l1": which | {"checks": ["format_check"]},
        "verifications.l2": which | {"min_reviews": 2, "threshold_score": 0.5},
        "verifications.l3": which | {"expert_ids": [expert], "domain": "legal"},
        "verifications.l4": which | {"reason": "r", "evidence": ["e"]},
        "verifications.l4_5": which | {"confidence_threshold": 0.7},
        "verifications.override": which | {"reason": "r"},
        "verifications.assess": {
            "wisdom_core_id": unit,
            "version": draft,
            "verification_types": ["quality"],
        },
    }
