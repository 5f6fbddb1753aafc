import uuid

from tests.support import proofs
from tests.support.areas import AGENTS, PEOPLE

API = [
    (PEOPLE | AGENTS, "issuer.get credentials.list proofs.list"),
    (PEOPLE, "issuer_pins.list"),
    ({"admin"}, "issuer.create issuer.delete issuer_pins.add issuer_pins.remove"),
    (AGENTS, "credentials.offer credentials.issue proofs.challenge"),
    ({"own"}, "proofs.verify"),
]
PAGES = [
    (PEOPLE, "GET", "proofs"),
    ({"admin"}, "POST", "issuer-create issuer-delete issuer-pin issuer-unpin"),
]
# What a caller who is let in gets, where success takes an issuer key or a real proof.
REFUSED = {"credentials.offer": 409, "credentials.issue": 409, "proofs.verify": 400}


def build(world, admin, agent):
    def new_key():
        name = uuid.uuid4()
        return {"name": name.hex, "public_key": proofs.OTHER_KEY | {"z": str(name.int)}}

    pin = admin.post("/proofs/pins", **new_key())
    claim = {"issuer_id": pin["issuer_id"], "type": "range", "threshold": 0.75}
    asked = agent.post("/proofs/challenges", **claim)
    world.ids["offer_id"] = str(uuid.uuid4())
    world.ids_for |= {
        "issuer_pins.remove": {"pin_id": pin["pin_id"]},
        "issuer-unpin": {"pin_id": pin["pin_id"]},
        "proofs.verify": {"challenge_id": asked["challenge_id"]},
    }
    world.bodies |= {
        "issuer_pins.add": new_key(),
        "credentials.offer": {"task_type": "general"},
        "credentials.issue": {"request": {}},
        "proofs.challenge": claim,
        "proofs.verify": {"proof": {}},
    }


def rows(world):
    from apps.core.access import Caller
    from apps.proofs.services import issuing

    proofs.start_issuing()
    issuing.offer(actor=Caller("agent", world.ids["agent_id"]), task_type="general")
