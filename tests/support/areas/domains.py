import uuid

from tests.support.areas import AGENTS, PEOPLE
from tests.support.units import publish

API = [
    (PEOPLE, "domains.list domains.get"),
    (PEOPLE | AGENTS, "domains.path"),
    ({"admin"}, "domains.add domains.replace domains.remove domains.enable domains.disable"),
    ({"admin"}, "domains.names domains.set_list domains.clear_list domains.report"),
    # No role is enough. They are for the pack's group, which has only the world's admin.
    (set(), "domains.open_access domains.unmask"),
]
PAGES = [
    (PEOPLE, "GET", "packs pack pack-file pack-path"),
    ({"admin"}, "GET", "pack-report"),
    ({"admin"}, "POST", "packs pack"),
    (set(), "GET", "pack-unmask"),
]
GROUP = "pack-readers"


def source(name):
    """It concerns no other test's calls or units, since on a shared hub it stays on."""
    rules = f"[{{name: R, tool: {name}, listed: true}}]"
    units = f"{{tag: {name}, prerequisites: first}}"
    return f"{{name: {name}, title: T, access_minutes: 480, rules: {rules}, units: {units}}}"


def build(world, admin, agent):
    name, spare, new = (f"pack-{uuid.uuid4().hex[:8]}" for _ in range(3))
    for each in name, spare:
        admin.post("/domains", yaml=source(each))
    admin.post(f"/domains/{name}/enable", group=GROUP)
    groups = admin.get(f"/people/{admin.name}")["groups"]
    admin.patch(f"/people/{admin.name}", groups=sorted({*groups, GROUP}))
    wish = {"action_id": world.ids["action_id"], "reason": "r"}
    access_id = admin.post(f"/domains/{name}/access", **wish)["access_id"]
    world.ids |= {"pack": name, "access_id": access_id}
    world.ids_for["domains.remove"] = {"pack": spare}
    if "ref" not in world.ids:
        world.ids_for["domains.path"] = {"ref": publish(admin)}
    world.bodies |= {
        "domains.add": {"yaml": source(new), "file": "f.yaml"},
        "domains.replace": {"yaml": source(name), "file": "f.yaml"},
        "domains.enable": {"group": GROUP, "retention_days": 9},
        "domains.set_list": b"name\nIvan Petrov\n",
        "domains.open_access": wish,
    }
