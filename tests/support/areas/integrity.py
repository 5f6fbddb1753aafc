import uuid

from tests.support.areas import AGENTS, PEOPLE
from tests.support.units import publish

API = [
    (PEOPLE | AGENTS, "integrity.verify integrity.public_key integrity.signature"),
    ({"admin"}, "integrity.sign"),
]
PAGES = [(PEOPLE, "POST", "unit-integrity")]


def build(world, admin, agent):
    unit = publish(admin, f"signed-{uuid.uuid4().hex[:8]}")
    for each in "integrity.signature", "unit-integrity":
        world.ids_for[each] = {"ref": unit}
    check = {"wisunit_id": unit, "version": "1.0.0", "verify_types": ["content", "integrity"]}
    world.bodies |= {"integrity.verify": check, "integrity.sign": {"earlier_key": "0" * 64}}
