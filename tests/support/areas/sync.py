import uuid

from tests.support.syncing import PaperHub
from tests.support.units import publish

API = [
    ({"admin"}, "sync.list sync.start sync.get sync.key sync.replace_key sync.export sync.import"),
    ({"admin"}, "sync.conflicts sync.conflict sync.settle"),
    ({"admin"}, "peers.list peers.pin peers.change peers.remove"),
]
PAGES = [
    ({"admin"}, "GET", "sync sync-peer-new sync-peer sync-conflict"),
    ({"admin"}, "POST", "sync-peer-new sync-peer sync-manage sync-conflict sync-key sync-import"),
]


def build(world, admin, agent):
    peer = PaperHub(admin, f"synced-{uuid.uuid4().hex[:8]}")
    publish(admin, name="disputed", namespace=peer.namespace)
    bundle = peer.bundle(peer.change("disputed"))
    world.ids |= {"peer": peer.name, "sync_id": peer.offer(bundle).data["sync_id"]}
    world.ids["conflict_id"] = admin.get("/sync/conflicts?limit=100")["items"][-1]["conflict_id"]
    terms = {"mode": "pull", "namespaces": [peer.namespace], "trusts_reviews": True}
    world.bodies |= {
        "sync.start": {"target_node": peer.name, "sync_mode": "pull", "full": True},
        "sync.export": {"full": True},
        "sync.import": bundle,
        "sync.settle": {"keep": "theirs"},
        "peers.pin": terms | {"name": "new", "public_key": uuid.uuid4().hex * 2},
        "peers.change": terms | {"every_minutes": 0},
    }
